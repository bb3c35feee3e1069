"""Heat maps laid over their images."""

import base64
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from cemap.explain.explanation import Explanation
from cemap.networks.inputs import Input


def overlay(pixels: np.ndarray, heat: Sequence[Sequence[float]], least: int = 256) -> Image.Image:
    """The image (height, width, channels), dimmed and grey except where the concept is seen.

    The square root shows the whole of a thing, where the map itself would show only its strongest point.
    """
    image = Image.fromarray(pixels[..., 0] if pixels.shape[2:] == (1,) else pixels).convert("RGB")
    scale = max(1, -(-least // max(image.size)))
    image = image.resize((image.width * scale, image.height * scale), Image.Resampling.BICUBIC)
    mask = Image.fromarray((255 * np.sqrt(heat)).astype(np.uint8)).resize(image.size, Image.Resampling.BICUBIC)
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
    if not explanation.heat_maps or (pixels := spec.picture(spec.prepare(x))) is None:
        return paths
    for number, (concept, heat) in enumerate(explanation.heat_maps.items(), 1):
        folder.mkdir(parents=True, exist_ok=True)
        paths.append(folder / f"{stem}-{number}-{'-'.join(re.findall(r'[A-Za-z0-9]+', concept))[:80]}.png")
        overlay(pixels, heat).save(paths[-1])
    return paths
