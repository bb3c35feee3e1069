"""Inputs as people are shown them, and heat maps laid over their images."""

import base64
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cemap.explain.explanation import Explanation
from cemap.inputs.batches import prepare
from cemap.networks.inputs import ImageInput, Input


@dataclass(frozen=True)
class Preview:
    picture: str | None  # an image, as a data URI
    values: str | None  # the start and end of anything else


def preview(prepared: Any, spec: Input, most: int = 448) -> Preview:
    """The picture's sides are at most `most`."""
    if not isinstance(spec, ImageInput):
        return Preview(None, _values(prepared))
    image = _image(prepared)
    image.thumbnail((most, most))
    return Preview(picture_uri(image), None)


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


def overlay(pixels: np.ndarray, heat: Sequence[Sequence[float]], least: int = 256) -> Image.Image:
    """The image (height, width, channels), dimmed and grey except where the concept is seen."""
    image = _image(pixels)
    scale = max(1, -(-least // max(image.size)))
    image = image.resize((image.width * scale, image.height * scale), Image.Resampling.BICUBIC)
    mask = Image.fromarray((255 * np.asarray(heat)).astype(np.uint8)).resize(image.size, Image.Resampling.BICUBIC)
    dim = image.convert("L").point(lambda level: level * 0.55).convert("RGB")
    return Image.composite(Image.blend(image, Image.new("RGB", image.size, "#ffd21f"), 0.55), dim, mask)


def write_overlays(x: Any, spec: Input, explanation: Any, folder: Path, stem: str) -> list[Path]:
    """A picture for each of the explanation's heat maps, or that of its soft tree."""
    paths = []
    if not isinstance(explanation, Explanation):
        if picture := explanation.evidence.get("picture"):
            folder.mkdir(parents=True, exist_ok=True)
            paths.append(folder / f"{stem}-tree.svg")
            paths[0].write_bytes(base64.b64decode(picture.partition(",")[2]))
        return paths
    for number, (concept, heat) in enumerate((explanation.heat_maps or {}).items(), 1):
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(folder / f"{stem}-{number}-{'-'.join(re.findall(r'[A-Za-z0-9]+', concept))[:80]}.png")
        overlay(_as_pixels(prepare(x, spec), spec), heat).save(paths[-1])
    return paths


def _image(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).convert("RGB")


def _values(prepared: Any) -> str:
    if isinstance(prepared, dict):
        return "; ".join(f"{name}: {_values(values)}" for name, values in prepared.items())
    return np.array2string(prepared.ravel(), precision=3, threshold=12, separator=", ", suppress_small=True)


def _as_pixels(prepared: Any, spec: Input) -> np.ndarray:
    """An array's channels, which come first, are averaged."""
    if isinstance(spec, ImageInput):
        return prepared
    levels = prepared.reshape(-1, *prepared.shape[-2:]).mean(axis=0)
    return (255 * (levels - levels.min()) / (np.ptp(levels) or 1)).astype(np.uint8)
