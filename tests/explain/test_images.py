import io

import numpy as np
import pytest
import torch
from PIL import Image

from cemap import CemapError
from cemap.inputs.files import MAX_BYTES, TooLargeError
from cemap.inputs.kinds import ImageInput

PIXELS = np.random.default_rng(0).integers(0, 256, (8, 8, 3), dtype=np.uint8)


def to_pixels(image, spec):
    return spec.prepare(image)


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(Image.fromarray(np.rot90(PIXELS)), exif=exif)


@pytest.mark.parametrize(
    "image",
    [
        PIXELS,
        PIXELS.tolist(),
        PIXELS / 255,
        torch.from_numpy(PIXELS).permute(2, 0, 1) / 255,
        Image.fromarray(PIXELS),
        encoded(Image.fromarray(PIXELS).convert("RGBA")),
        encoded(Image.fromarray(PIXELS).convert("CMYK"), "TIFF"),
        encoded(Image.fromarray(PIXELS), "WEBP", lossless=True),
        turned(),
    ],
    ids=["array", "lists", "floats", "tensor", "pillow", "alpha", "cmyk", "webp", "exif"],
)
def test_every_form_of_an_image_gives_the_same_pixels(image):
    np.testing.assert_array_equal(to_pixels(image, ImageInput(8)), PIXELS)


def test_sixteen_bit_grey_is_scaled_and_any_size_is_fitted():
    deep = encoded(Image.fromarray(np.full((30, 50), 100 * 257, np.uint16)))
    np.testing.assert_array_equal(to_pixels(deep, ImageInput(8)), np.full((8, 8, 3), 100))


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (b"hello", "not an image"),
        (encoded(Image.fromarray(PIXELS))[:-60], "damaged"),
        (Image.open(io.BytesIO(encoded(Image.fromarray(PIXELS))[:-60])), "damaged"),
        ("nowhere.png", "Cannot read nowhere.png"),
        ([[1, 2], [3]], "differ in length"),
        ([1, 2, 3], "shape"),
        ([[]], "shape"),
        ([[float("nan")]], "floats from 0 to 1"),
        ([[300]], "integers from 0 to 255"),
        ([["a"]], "integers"),
        ([[None]], "integers"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_image_is_refused_with_its_cause(image, cause):
    with pytest.raises(CemapError, match=cause):
        to_pixels(image, ImageInput(8))


def test_limits_of_size():
    with pytest.raises(TooLargeError, match="20 MiB"):
        to_pixels(bytes(MAX_BYTES + 1), ImageInput(8))
    with pytest.raises(TooLargeError, match="pixels"):
        to_pixels(encoded(Image.new("1", (8000, 8000))), ImageInput(8))


def test_an_array_of_the_right_size_gives_the_pixels_that_its_file_does():
    pixels = np.random.default_rng(0).integers(256, size=(8, 8, 3), dtype=np.uint8)
    for spec in (ImageInput(8), ImageInput(8, resize=12), ImageInput(8, channels=1)):
        np.testing.assert_array_equal(to_pixels(pixels, spec), to_pixels(encoded(Image.fromarray(pixels)), spec))
