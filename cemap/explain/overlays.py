"""Heat maps laid over their images."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cemap.explain.explanation import Explanation
from cemap.explain.inputs import prepare
from cemap.networks.inputs import ImageInput, Input


def overlay(pixels: np.ndarray, heat: Sequence[Sequence[float]], least: int = 256) -> Image.Image:
    """The image (height, width, channels), dimmed and grey except where the concept is seen."""
    image = Image.fromarray(pixels.squeeze()).convert("RGB")
    scale = max(1, -(-least // max(image.size)))
    image = image.resize((image.width * scale, image.height * scale), Image.Resampling.BICUBIC)
    mask = Image.fromarray((255 * np.asarray(heat)).astype(np.uint8)).resize(image.size, Image.Resampling.BICUBIC)
    dim = image.convert("L").point(lambda level: level * 0.55).convert("RGB")
    return Image.composite(Image.blend(image, Image.new("RGB", image.size, "#ffd21f"), 0.55), dim, mask)


def write_overlays(x: Any, spec: Input, explanation: Explanation, folder: Path, stem: str) -> list[Path]:
    """A picture for each of the explanation's heat maps."""
    paths = []
    for number, (concept, heat) in enumerate((explanation.heat_maps or {}).items(), 1):
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(folder / f"{stem}-{number}-{'-'.join(re.findall(r'[A-Za-z0-9]+', concept))[:80]}.png")
        overlay(_as_pixels(prepare(x, spec), spec), heat).save(paths[-1])
    return paths


def _as_pixels(prepared: Any, spec: Input) -> np.ndarray:
    """An array's channels, which come first, are averaged."""
    if isinstance(spec, ImageInput):
        return prepared
    levels = prepared.reshape(-1, *prepared.shape[-2:]).mean(axis=0)
    return (255 * (levels - levels.min()) / (np.ptp(levels) or 1)).astype(np.uint8)
