"""An image. Its preprocessing is stored as settings where those give the same pixels as the user's own."""

import warnings
from collections import Counter
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.inputs.files import IMAGE_SUFFIXES, VALUE_SUFFIXES, encoded_values, from_file
from cemap.inputs.images import (
    MAX_PIXELS,
    eight_bits,
    opened,
    picture_uri,
    pixel_count,
    planes,
    png_bytes,
    size_of,
    suffix_of,
)
from cemap.inputs.kinds import array, values
from cemap.inputs.kinds.coded import Coded, Raw, held_by, holding, on_disk, workable
from cemap.inputs.preprocessing import Preprocessing, is_code, read_preprocessing
from cemap.networks.inputs import Input, Preview, stacked

PROBES = ((427, 640), (640, 427), (333, 500), (37, 54))  # heights and widths at which crops round differently
EXACT, NEARLY = 0.01, 3.0  # the largest difference in a pixel, of 255
GREY = np.array([0.299, 0.587, 0.114], np.float32)  # as Pillow weighs the colours
CPU = torch.device("cpu")


class _Image(Input):
    form = "image"

    @property
    def axes(self) -> int:
        return 4

    def preview(self, prepared: Any, most: int = 448) -> Preview:
        pixels: Any = self.picture(prepared)
        image = Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels).convert("RGB")
        image.thumbnail((most, most))
        return Preview(picture_uri(image), None)

    def stored(self, x: Any) -> tuple[bytes, str]:
        if isinstance(x, bytes):
            return x, suffix_of(x)
        if isinstance(x, Image.Image):
            return opened(x, png_bytes), ".png"
        return encoded_values(array.as_array(x, "The input"))


@dataclass(frozen=True)
class ImageInput(_Image):
    """A batch is (n, height, width, channels) from 0 to 255: uint8, or float32 for images of more than 8 bits.

    The network gets (pixel / 255 - mean) / std, channels first.
    """

    size: int | tuple[int, int]  # a side, or height and width
    channels: Literal[1, 3] = 3
    mean: tuple[float, ...] = (0.5,)  # for all channels, or for each
    std: tuple[float, ...] = (0.5,)
    resize: int | None = None  # the shorter side is scaled to this, and the centre cropped; else all is scaled to size
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "lanczos"
    crop: Literal["round", "floor"] = field(default="round", metadata={"added": True})  # where a margin is odd
    kind: Literal["image"] = "image"

    @property
    def shape(self) -> tuple[int, int]:
        return (self.size, self.size) if isinstance(self.size, int) else self.size

    @property
    def canvas(self) -> Sequence[int]:
        return self.shape

    def __str__(self) -> str:
        return f"images of the shape {(self.channels, *self.shape)}. Give their size and channels in preprocess."

    def prepare(self, x: Any) -> np.ndarray:
        fits = isinstance(x, np.ndarray) and (x.dtype, x.shape) == (np.uint8, (*self.shape, self.channels))
        if fits and self.resize is None and min(self.shape) > 3:  # a side of three may be the channels
            return x
        return planes(x, self._pixels)

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> Tensor:
        images = torch.tensor(batch, device=device).float()
        mean, std = images.new_tensor(self.mean), images.new_tensor(self.std)
        return images.div_(255 * std).sub_(mean / std).permute(0, 3, 1, 2).to(dtype)

    def picture(self, prepared: np.ndarray) -> np.ndarray:
        return eight_bits(prepared)

    def _pixels(self, found: list[Image.Image]) -> np.ndarray:
        if found[0].mode != "F":
            return np.atleast_3d(self._fitted(found[0].convert("RGB" if self.channels == 3 else "L")))
        levels = np.dstack(list(map(self._fitted, found)))
        return levels.repeat(self.channels // len(found), 2) if self.channels >= len(found) else levels @ GREY[:, None]

    def _fitted(self, image: Image.Image) -> np.ndarray:
        (height, width), resampling = self.shape, Image.Resampling[self.interpolation.upper()]
        if self.resize is None:
            return np.asarray(image.resize((width, height), resampling))
        across, down = (self.resize * side // min(image.size) for side in image.size)
        margins = max(0, across - width), max(0, down - height)
        left, top = (round(margin / 2) if self.crop == "round" else margin // 2 for margin in margins)
        box = left, top, min(left + width, across), min(top + height, down)
        if across * down <= MAX_PIXELS:
            return np.asarray(image.resize((across, down), resampling).crop(box).resize((width, height), resampling))
        # A long thin image is scaled and cropped in one step, so that it is never enlarged whole.
        x0, y0, x1, y1 = (edge * image.size[n % 2] / (across, down)[n % 2] for n, edge in enumerate(box))
        return np.asarray(image.resize((width, height), resampling, (x0, y0, x1, y1)))


@dataclass(frozen=True, kw_only=True)
class CodedImage(_Image, Coded):
    """The code gets upright Pillow images, as they are or in RGB; or else paths. Files stay encoded until then."""

    given: Literal["pillow", "rgb", "paths", "strings"] = "pillow"
    shape: tuple[int, ...] = ()  # the height and width of what it returns, if that is an image
    by_size: bool = False  # whether that depends on the size of the image, so that only like sizes can share a batch
    nearly: ImageInput | None = None  # settings that differ only by rounding, for when the code is not named again
    kind: Literal["coded_image"] = "coded_image"

    @property
    def canvas(self) -> Sequence[int]:
        return self.shape

    def prepare(self, x: Any) -> Raw:
        if isinstance(x, str | PathLike | bytes):
            return Raw(from_file(x, _checked, "an image file"), None if isinstance(x, bytes) else Path(x))
        return Raw(opened(x, png_bytes if self.given in ("paths", "strings") else Image.Image.copy))

    def groups(self, batch: Any) -> list[np.ndarray]:
        """Images are decoded a group at a time, and a group has no more pixels than the largest image may."""
        groups: dict[Any, list[int]] = {}
        pixels = 0
        for row, raw in enumerate(batch):
            width, height = size_of(raw.value) if isinstance(raw.value, bytes) else raw.value.size
            pixels += width * height
            groups.setdefault((pixels // MAX_PIXELS, self.by_size and (width, height)), []).append(row)
        return list(map(np.array, groups.values()))

    def made_up(self) -> Image.Image:
        return Image.merge("RGB", [Image.radial_gradient("L"), *[Image.linear_gradient("L")] * 2]).crop(
            (0, 0, 200, 150)
        )

    def handed(self, raws: Sequence[Raw]) -> AbstractContextManager[Any]:
        if self.given in ("paths", "strings"):
            return on_disk(raws, [suffix_of(raw.value) for raw in raws], self.given == "strings")
        return nullcontext(
            [opened(raw.value, lambda x: x.convert("RGB") if self.given == "rgb" else x) for raw in raws]
        )

    def picture(self, prepared: Raw) -> np.ndarray:
        """What the model gets, if that is still an image, since heat maps lie over it."""
        if (image := self.image(prepared)) is not None:
            return eight_bits(image.permute(1, 2, 0).numpy())
        return planes(prepared.value, lambda found: eight_bits(np.dstack([_shown(each) for each in found])))

    def image(self, prepared: Raw) -> Tensor | None:
        tensors = self.tensors(stacked([prepared]), CPU, torch.float32)
        first = next(iter(tensors.values())) if isinstance(tensors, dict) else tensors
        return first[0] if isinstance(first, Tensor) and first.ndim == 4 and first.shape[1] in (1, 3) else None

    def restored(self, folder: Path, preprocess: Any) -> Input:
        if preprocess is not None or self.nearly is None:
            return super().restored(folder, preprocess)
        warnings.warn(
            f"The inputs of {folder} were prepared by {self.code}. Its saved settings stand in for it, and they "
            "round or crop a little differently. For exactly the model's scores, name that preprocess again.",
            stacklevel=2,
        )
        return self.nearly


def proposals(model: nn.Module, sample: Sequence[Any], preprocess: Any) -> Sequence[Input]:
    first = sample[0]
    suffix = Path(first).suffix.lower() if isinstance(first, str | PathLike) else None
    if is_code(preprocess):
        is_image = isinstance(first, Image.Image | bytes) or suffix in IMAGE_SUFFIXES
        return _for_code(model, sample, preprocess, is_image)
    if (suffix in VALUE_SUFFIXES and not suffix.endswith(".npy")) or isinstance(first, dict):
        return []
    settings = read_preprocessing(preprocess)
    if isinstance(first, Image.Image | bytes) or (suffix != ".npy" and (suffix is not None or settings.for_images)):
        return _from_settings(model, sample, settings)
    if getattr(first, "dtype", None) not in (np.uint8, torch.uint8) and suffix is None:
        return []
    arrays = array.proposals(model, sample, preprocess)
    shape = arrays[0].shape
    if arrays[0].dtype != "uint8" or len(shape) < 2 or not {shape[0], shape[-1]} & {1, 3}:
        return []
    images = _from_settings(model, sample, settings) if len(shape) == 3 else []
    return images or arrays[:1] if settings != Preprocessing() else [arrays[0], *images]


def _from_settings(model: nn.Module, sample: Sequence[Any], settings: Preprocessing) -> list[ImageInput]:
    looks = [
        opened(each, lambda image: ((image.height, image.width), Image.getmodebase(image.mode))) for each in sample
    ]
    sizes = Counter(size for size, _ in looks)
    size = settings.size or settings.resize or sizes.most_common(1)[0][0]
    if len(sizes) > 1 and not (settings.size or settings.resize):
        warnings.warn(
            f"The images differ in size, so all are scaled to the commonest height and width, {size}. "
            'Give the size that the model was trained on, as in preprocess={"size": 224}.',
            stacklevel=2,
        )
    if settings.resize and settings.resize < np.min(size):
        raise CemapError(f"In preprocess, resize ({settings.resize}) must be at least size ({size}), which is a crop.")
    mean, std = settings.mean or (0.0,), settings.std or (1.0,)
    first = next((each.in_channels for each in model.modules() if isinstance(each, nn.Conv2d)), None)
    is_grey = first == 1 or (first != 3 and all(mode == "L" for _, mode in looks))
    options: Any = [settings.channels] if settings.channels else [1, 3] if is_grey else [3, 1]
    if not (options := [channels for channels in options if {len(mean), len(std)} <= {1, channels}]):
        raise CemapError("In preprocess, mean and std take one number, or one for each of the image's channels.")
    interpolation = settings.interpolation or "bilinear"
    return [ImageInput(size, channels, mean, std, settings.resize, interpolation) for channels in options]


def _for_code(model: nn.Module, sample: Sequence[Any], code: Any, is_image: bool) -> Sequence[Input]:
    """Settings that are read from the code, if they give the same pixels. Otherwise the code itself."""
    guesses: list[ImageInput] = []
    with suppress(CemapError, AttributeError, TypeError):  # it has no settings that can be read
        guesses = _from_settings(model, sample, settings := read_preprocessing(code))
    if not (is_image or guesses or type(code).__module__.startswith(("torchvision.", "transformers."))):
        return []
    try:
        coded = _runnable(model, sample, code, is_image)
    except CemapError as error:
        if not guesses:
            raise
        warnings.warn(f"{error} The settings that were read from it are used instead.", stacklevel=2)
        return guesses
    few = list(sample[:: max(1, len(sample) // 4)])
    guesses = [replace(guess, crop=crop) for guess in guesses for crop in ("round", "floor")]
    near = [guess for guess in guesses if _difference(guess, coded[0], few) <= NEARLY]
    if near and settings.size and isinstance(coded[0], CodedImage):  # later images may have other sizes than these
        noise, mode = np.random.default_rng(0), "L" if coded[0].given == "pillow" and near[0].channels == 1 else "RGB"
        few += [Image.fromarray(noise.integers(256, size=(*size, 3), dtype=np.uint8)).convert(mode) for size in PROBES]
    errors = {guess: _difference(guess, coded[0], few) for guess in near}
    best = min(errors, key=errors.__getitem__, default=None)
    exact = [best] if best and errors[best] <= EXACT else []
    if not isinstance(coded[0], CodedImage):
        return [*exact, *coded]
    image = coded[0].image(coded[0].prepare(sample[0]))
    found: Any = {"nearly": best, "shape": () if image is None else tuple(image.shape[1:])}
    with suppress(CemapError):
        other = coded[0].image(coded[0].prepare(coded[0].made_up()))
        found["by_size"] = other is not None and other.shape[1:] != found["shape"]
    return [*exact, *(holding(replace(way, **found), held_by(way)) for way in coded)]


def _runnable(model: nn.Module, sample: Sequence[Any], code: Any, is_image: bool) -> list[Any]:
    """A library's transform is given RGB, as by torchvision's ImageFolder, unless the model takes one channel."""
    first = sample[0]
    channels = next((each.in_channels for each in model.modules() if isinstance(each, nn.Conv2d)), 3)
    is_library = type(code).__module__.startswith(("torchvision.", "transformers."))
    is_deep = is_image and opened(first, lambda image: image.mode.startswith(("I", "F")))
    forms: Any = ["rgb", "pillow"] if is_library and channels != 1 and not is_deep else ["pillow", "rgb"]
    if is_image and isinstance(first, str | PathLike):
        forms.append("strings" if isinstance(first, str) else "paths")
    ways = [*([] if is_image else values.ways_to_hand(first)), *(CodedImage(given=form) for form in forms)]
    return workable(model, ways, sample, code)


def _difference(guess: ImageInput, coded: Coded, images: Sequence[Any]) -> float:
    """The largest between the pixels that each gives the model, of 255."""
    largest = 0.0
    for image in images:
        try:
            ours, theirs = (each.tensors(stacked([each.prepare(image)]), CPU, torch.float32) for each in (guess, coded))
        except CemapError:
            return np.inf
        if isinstance(theirs, dict) and len(theirs) == 1:
            (theirs,) = theirs.values()
        if not isinstance(theirs, Tensor) or theirs.shape != ours.shape:
            return np.inf
        largest = max(largest, 255 * max(guess.std) * float((ours - theirs).abs().max()))
    return largest


def _checked(content: bytes) -> bytes:
    """A header that is sound and within the limit is enough for now."""
    return content if 0 < pixel_count(content) <= MAX_PIXELS else opened(content, lambda _: content)


def _shown(plane: Image.Image) -> np.ndarray:
    return np.asarray(plane if plane.mode == "F" else plane.convert("RGB"))
