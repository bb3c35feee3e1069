"""A soft tree as an SVG picture, with each node's filter as a heat map, after Coppens et al. (2019).

Branches that no training input took are left out, unless they are on the path that is shown.
"""

from collections.abc import Sequence
from html import escape

import numpy as np
from PIL import Image

from cemap.inputs.images import data_uri, png_bytes
from cemap.surrogates.models.features import Features
from cemap.surrogates.models.soft_tree import SoftTree

TILE, GAP, ROW, LETTER, LINE, TERMS, LONGEST = 64, 10, 100, 6.6, 14, 3, 22
INK, PATH = "#566074", "#1a56b0"
RIGHT, LEFT = np.array([200, 40, 30]), np.array([25, 85, 185])


def draw_tree(tree: SoftTree, features: Features, classes: Sequence[str], path: Sequence[int] = ()) -> str:
    inner, shapes, lines = len(tree.biases), [], []
    shown = [leaf + inner for leaf, share in enumerate(tree.shares) if share or leaf + inner in path]
    longest = max(len(_short(name)) for name in (*classes, *features.names))
    width = max(TILE, LETTER * (longest + (0 if features.grid else 9)))
    middles = {node: GAP + (width + GAP) * number + width / 2 for number, node in enumerate(shown)}
    for node in reversed(range(inner)):
        if children := [child for child in (2 * node + 1, 2 * node + 2) if child in middles]:
            middles[node] = sum(middles[child] for child in children) / len(children)
        for child in children:
            ends = f"M{middles[node]} {_top(node) + TILE}L{middles[child]} {_top(child)}"
            lines.append(f'<path d="{ends}" {_stroke(child in path)}/>')
            if len(children) == 1:
                lines.append(_text(middles[node] + 18, _top(child) - 14, "left" if child % 2 else "right"))
    for node, middle in middles.items():
        side = TILE if features.grid and node < inner else width
        box = f'x="{middle - side / 2}" y="{_top(node)}" width="{side}" height="{TILE if node < inner else 2.6 * LINE}"'
        shapes.append(f'<rect {box} fill="#fff" {_stroke(node in path)}/>')
        if node < inner and features.grid:
            shapes.append(f'<image {box} href="{_filter(tree.weights[node], features.grid)}"/>')
            continue
        words = _terms(tree, features, node) if node < inner else _leaf(tree.leaves[node - inner], classes)
        shapes += [_text(middle, _top(node) + LINE * row, text) for row, text in enumerate(words, 1)]
    key = "Red sends an input right, and blue left." if features.grid else "A positive sum sends an input right."
    across, down = max(260, GAP + (width + GAP) * len(shown)), _top(2 * inner) + 5 * LINE
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{across:.0f}" height="{down}" font-family="sans-serif" '
        f'viewBox="0 0 {across:.0f} {down}" font-size="11" text-anchor="middle" style="background:#fff">'
        f"{''.join(lines + shapes)}{_text(across / 2, down - 8, key)}</svg>"
    )


def _top(node: int) -> int:
    return GAP + ROW * ((node + 1).bit_length() - 1)


def _stroke(on_path: bool) -> str:
    return f'stroke="{PATH if on_path else INK}" stroke-width="{5 if on_path else 1}"'


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x}" y="{y}">{escape(text)}</text>'


def _short(name: str) -> str:
    name = "".join(filter(str.isprintable, name))
    return name if len(name) <= LONGEST else f"{name[: LONGEST - 1]}…"


def _filter(weights: np.ndarray, grid: tuple[int, ...]) -> str:
    """Summed over the channels, so it shows the answer to brightness."""
    plane = weights.reshape(grid).sum(axis=0)
    strength = (plane / (np.quantile(np.abs(plane), 0.98) or 1)).clip(-1, 1)[..., None]
    colours = 255 + np.abs(strength) * (np.where(strength > 0, RIGHT, LEFT) - 255)
    image = Image.fromarray(colours.astype(np.uint8)).resize((TILE, TILE), Image.Resampling.NEAREST)
    return data_uri("image/png", png_bytes(image))


def _terms(tree: SoftTree, features: Features, node: int) -> list[str]:
    weights = tree.weights[node]
    order = np.argsort(-np.abs(weights * tree.spread))
    rest = "+ others" if len(order) > TERMS else f"{tree.biases[node] - weights @ tree.centre:+.3g}"
    return [*(f"{weights[n]:+.3g} {_short(features.name(n))}" for n in order[:TERMS]), rest]


def _leaf(probabilities: np.ndarray, classes: Sequence[str]) -> list[str]:
    return [_short(classes[int(probabilities.argmax())]), f"{probabilities.max():.2f}"]
