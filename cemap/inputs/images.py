"""Turning an image, however it is given, into the pixels that a main network was trained on."""

import io
import math
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cemap.errors import CemapError
from cemap.networks.inputs import ImageInput

T = TypeVar("T")

MAX_BYTES = 20 * 2**20
MAX_PIXELS = 50_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")


class TooLargeError(CemapError):
    """The input is past a limit of size."""


def to_pixels(image: Any, spec: ImageInput) -> np.ndarray:
    """uint8 (height, width, channels) from a path, a file's bytes, a Pillow image, an array or a tensor."""
    fits = isinstance(image, np.ndarray) and (image.dtype, image.shape) == (np.uint8, (*spec.shape, spec.channels))
    if fits and spec.resize is None and min(spec.shape) > 3:  # a side of three may be the channels
        return image
    return opened(image, lambda upright: _fitted(upright, spec))


def opened(image: Any, use: Callable[[Image.Image], T]) -> T:
    """What `use` makes of the upright image."""
    if isinstance(image, str | PathLike):
        return _from_file(Path(image), use)
    if isinstance(image, bytes):
        return _from_bytes(image, use)
    with _decoding():
        return use(_upright(image if isinstance(image, Image.Image) else _from_array(image)))


def pixel_count(content: bytes) -> int:
    """From a file's header alone. 0 for what is not an image."""
    with suppress(CemapError), _decoding():
        return math.prod(Image.open(io.BytesIO(content), formats=FORMATS).size)
    return 0


def _from_file(path: Path, use: Callable[[Image.Image], T]) -> T:
    try:
        with path.open("rb") as file:
            return _from_bytes(file.read(MAX_BYTES + 1), use)
    except OSError as error:
        raise CemapError(f"Cannot read {path}: {error.strerror}. Give the path of an image file.") from None
    except CemapError as error:
        raise type(error)(f"{path}: {error}") from None


def _from_bytes(content: bytes, use: Callable[[Image.Image], T]) -> T:
    if len(content) > MAX_BYTES:
        raise TooLargeError(f"The file is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    with _decoding():
        if content.startswith(np.lib.format.MAGIC_PREFIX):
            return use(_upright(_from_array(np.load(io.BytesIO(content), allow_pickle=False))))
        return use(_upright(Image.open(io.BytesIO(content), formats=FORMATS)))


@contextmanager
def _decoding() -> Iterator[None]:
    """Pillow decodes lazily, and damage comes out as many kinds of error."""
    try:
        yield
    except UnidentifiedImageError:
        raise CemapError(f"This is not an image in one of these formats: {', '.join(FORMATS)}.") from None
    except Image.DecompressionBombError:
        raise TooLargeError(f"The image has more than the limit of {MAX_PIXELS:,} pixels.") from None
    except (OSError, SyntaxError, ValueError, TypeError, EOFError, MemoryError, struct.error) as error:
        raise CemapError(f"The image is damaged: {error}.") from None


def _from_array(values: Any) -> Image.Image:
    if hasattr(values, "detach"):  # a tensor, which may be of a type that NumPy lacks
        values = (values.float() if values.is_floating_point() else values).detach().cpu()
    try:
        array = np.asarray(values)
    except ValueError:
        raise CemapError("The input's rows differ in length, or it is nested too deeply to be an image.") from None
    if array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] != 3:
        array = array.transpose(1, 2, 0)
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[:, :, 0]
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (3, 4))):
        raise CemapError(f"An image's shape is (height, width, 3) or (3, height, width), not {array.shape}.")
    if array.dtype.kind not in "fiu" or not np.all((array >= 0) & (array <= (1 if array.dtype.kind == "f" else 255))):
        raise CemapError("Pixels must be integers from 0 to 255, or floats from 0 to 1.")
    return Image.fromarray((np.rint(array * 255) if array.dtype.kind == "f" else array).astype(np.uint8))


def _upright(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise TooLargeError(f"The image has {image.width * image.height:,} pixels; the limit is {MAX_PIXELS:,}.")
    return ImageOps.exif_transpose(image)


def _fitted(image: Image.Image, spec: ImageInput) -> np.ndarray:
    if image.mode.startswith("I;16"):  # Pillow's own conversion clips these at 255
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    image = image.convert("RGB" if spec.channels == 3 else "L")
    height, width = spec.shape
    resampling = Image.Resampling[spec.interpolation.upper()]
    if spec.resize is None:
        image = image.resize((width, height), resampling)
    else:  # scaled and cropped in one step, so that a long thin image is never enlarged whole
        scaled = [spec.resize * side // min(image.size) for side in image.size]
        left, top = (max(0, round((full - kept) / 2)) for full, kept in zip(scaled, (width, height), strict=True))
        corners = [left, top, min(left + width, scaled[0]), min(top + height, scaled[1])]
        x0, y0, x1, y1 = (edge * image.size[n % 2] / scaled[n % 2] for n, edge in enumerate(corners))
        image = image.resize((width, height), resampling, (x0, y0, x1, y1))
    return np.asarray(image).reshape(height, width, spec.channels)
