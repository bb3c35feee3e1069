"""Decoding images, however they are given, at their full depth; and encoding them for people to see."""

import base64
import io
import math
import re
import struct
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from cemap.errors import CemapError
from cemap.inputs.files import NPY, TooLargeError, from_file

T = TypeVar("T")

MAX_PIXELS = 50_000_000
FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TIFF")
_DEEP_COLOUR = re.compile(r"RGBA?;16[BLN]")  # Pillow's names for the layouts


def opened(image: Any, use: Callable[[Image.Image], T]) -> T:
    """What `use` makes of the upright image, from a path, a file's bytes, a Pillow image, an array or a tensor."""
    if isinstance(image, str | PathLike | bytes):
        return from_file(image, lambda content: opened(_lazily(content), use), "an image file")
    with _decoding():
        return use(_upright(image if isinstance(image, Image.Image) else _from_levels(_levels(image))))


def planes(image: Any, use: Callable[[list[Image.Image]], T]) -> T:
    """As `opened`, for a list of one opaque 8-bit image, or of the channels of a deeper one as floats from 0 to 255."""
    if isinstance(image, str | PathLike | bytes):
        return from_file(image, lambda content: planes(_with_low_bytes(content), use), "an image file")
    with _decoding():
        levels = _deep_grey(_upright(image)) if isinstance(image, Image.Image) else _levels(image)
        if isinstance(levels, Image.Image) or levels.dtype == np.uint8:
            return use([_opaque(levels if isinstance(levels, Image.Image) else _from_levels(levels))])
        if levels.shape[2] == 4:
            levels = 255 + (levels[..., :3] - 255) * levels[..., 3:] / 255
        return use([Image.fromarray(channel) for channel in levels.transpose(2, 0, 1)])


def in_colour(image: Image.Image) -> Image.Image:
    """In 8-bit RGB, on white where it is transparent."""
    levels = _deep_grey(image)
    return _opaque(levels if isinstance(levels, Image.Image) else _from_levels(levels)).convert("RGB")


def eight_bits(levels: np.ndarray) -> np.ndarray:
    """For showing. A deep image is stretched, since its values may fill any part of their range."""
    if levels.dtype == np.uint8:
        return levels
    return np.rint(255 * (levels - levels.min()) / (np.ptp(levels) or 1)).astype(np.uint8)


def size_of(content: bytes) -> tuple[int, int]:
    """From a file's header alone. Zeros for what is not an image."""
    with suppress(CemapError), _decoding():
        return Image.open(io.BytesIO(content), formats=FORMATS).size
    return 0, 0


def pixel_count(content: bytes) -> int:
    return math.prod(size_of(content))


def suffix_of(content: bytes) -> str:
    with suppress(CemapError):  # reading it as an input will say what is wrong
        return ".npy" if content.startswith(NPY) else f".{_lazily(content).format}".lower()
    return ".png"


def data_uri(media_type: str, content: bytes) -> str:
    return f"data:{media_type};base64,{base64.b64encode(content).decode()}"


def png_bytes(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def picture_uri(image: Image.Image) -> str:
    file = io.BytesIO()
    image.save(file, "WEBP", quality=92)
    return data_uri("image/webp", file.getvalue())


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


def _lazily(content: bytes) -> Any:
    with _decoding():
        if content.startswith(NPY):
            return np.load(io.BytesIO(content), allow_pickle=False)
        return Image.open(io.BytesIO(content), formats=FORMATS)


def _with_low_bytes(content: bytes) -> Any:
    """Pillow keeps the high bytes of 16-bit colours. Told that they lie in the other order, it gives the low ones."""
    high = _lazily(content)
    settings = high.tile[0].args if getattr(high, "format", None) in ("PNG", "TIFF") and high.tile else ""
    layout, *others = [settings] if isinstance(settings, str) else settings
    if not _DEEP_COLOUR.fullmatch(layout):
        return high
    low, swapped = _lazily(content), layout[:-1] + ("L" if layout[-1] == "B" else "B")
    low.tile = [tile._replace(args=(swapped, *others) if others else swapped) for tile in low.tile]
    with _decoding():
        return np.asarray(_upright(high)).astype(np.uint16) << 8 | np.asarray(_upright(low))


def _deep_grey(image: Image.Image) -> Any:
    """The levels of an image that has more than 8 bits, or else the image."""
    if not image.mode.startswith(("I", "F")):
        return image
    levels = np.asarray(image, np.float32)[..., None]
    if not np.isfinite(levels).all():
        raise CemapError("The image holds NaN or infinity. Fill those pixels.")
    return levels * 255 if image.mode == "F" else levels / 257


def _levels(values: Any) -> np.ndarray:
    """(height, width, channels) from 0 to 255: uint8 if that loses nothing, and else float32."""
    if hasattr(values, "detach"):  # a tensor, which may be of a type that NumPy lacks
        values = (values.float() if values.is_floating_point() else values).detach().cpu()
    try:
        array = np.asarray(values)
    except ValueError:
        raise CemapError("The input's rows differ in length, or it is nested too deeply to be an image.") from None
    if array.ndim == 3 and array.shape[0] in (1, 3) and array.shape[2] != 3:
        array = array.transpose(1, 2, 0)
    if not array.size or not (array.ndim == 2 or (array.ndim == 3 and array.shape[2] in (1, 3, 4))):
        raise CemapError(f"An image's shape is (height, width, 3) or (3, height, width), not {array.shape}.")
    array, white = np.atleast_3d(array), 65535 if array.dtype == np.uint16 else 1 if array.dtype.kind == "f" else 255
    if array.dtype.kind not in "fiu" or not np.all((array >= 0) & (array <= white)):
        raise CemapError("Pixels must be integers from 0 to 255, uint16, or floats from 0 to 1.")
    if white == 255:
        return array.astype(np.uint8)
    levels = array.astype(np.float32) * np.float32(255 / white)
    return np.rint(levels).astype(np.uint8) if np.abs(levels - np.rint(levels)).max() < 1e-4 else levels


def _from_levels(levels: np.ndarray) -> Image.Image:
    pixels = levels if levels.dtype == np.uint8 else np.rint(levels.clip(0, 255)).astype(np.uint8)
    return Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels)


def _upright(image: Image.Image) -> Image.Image:
    if image.width * image.height > MAX_PIXELS:
        raise TooLargeError(f"The image has {image.width * image.height:,} pixels; the limit is {MAX_PIXELS:,}.")
    return ImageOps.exif_transpose(image)


def _opaque(image: Image.Image) -> Image.Image:
    if not image.has_transparency_data:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
