"""Tiled roofs and chimneys. On a roof, z = 0 is the top of the walls."""

from itertools import pairwise

import numpy as np

from cemap.rendering.mesh import (
    ACCENT,
    DARK,
    LIGHT,
    MAIN,
    SHADE,
    Mesh,
    box,
    face,
    join,
    lathe,
    prism,
    taper,
)

PARAPET = 0.3  # How far the flat roof lies below the top of the walls.
# No tiled roof is higher. What stands on the roof has legs or a plinth this tall, so it is the same under any roof.
RIDGE = 2.3
SPAN = 12.0  # Tiled roofs are modelled for a square building this wide, and stretched to fit.
_EDGE = SPAN / 2 + 0.4
_TILE = 1.3
_TOP = RIDGE - 0.15


def _slope(low: tuple[float, float, float], high: tuple[float, float, float]) -> Mesh:
    """Staggered rows of tiles facing -y, between two edges given as (half width, y, z)."""
    start, end = np.array(low), np.array(high)
    rows = max(1, round(float(np.linalg.norm((end - start)[1:])) / _TILE))
    tiles = []
    for row in range(rows):
        (half0, y0, z0), (half1, y1, z1) = (start + (end - start) * (row + t) / rows for t in (0, 0.82))
        for x in (np.arange(-6, 6) + row % 2 / 2) * _TILE:
            sides = np.array([x + 0.08, x + _TILE - 0.08])
            (a, b), (d, c) = sides.clip(-half0, half0), sides.clip(-half1, half1)
            if b - a > 0.15:
                lower, upper = (y0 - 0.05, z0 + 0.14), (y1 - 0.02, z1 + 0.04)
                tiles.append(face(MAIN, [(a, *lower), (b, *lower), (c, *upper), (d, *upper)]))
    return join(*tiles)


def _ridged(*profile: tuple[float, float]) -> Mesh:
    """Two gable ends, and between them slopes that climb a profile of (distance from the ridge, z)."""
    outline = [*profile, *((-y, z) for y, z in reversed(profile[:-1]))]
    slopes = [_slope((_EDGE, -y0, z0), (_EDGE, -y1, z1)) for (y0, z0), (y1, z1) in pairwise(profile)]
    return prism(SHADE, outline, _EDGE).turned(90) + join(*slopes).paired("y")


def _hipped(*levels: tuple[float, float, float]) -> Mesh:
    """Slopes on all four sides, through rectangles of (half width, half depth, z)."""
    fronts = [_slope((x0, -y0, z0), (x1, -y1, z1)) for (x0, y0, z0), (x1, y1, z1) in pairwise(levels)]
    sides = [_slope((y0, -x0, z0), (y1, -x1, z1)) for (x0, y0, z0), (x1, y1, z1) in pairwise(levels)]
    return join(taper(SHADE, *levels), join(*fronts).paired("y"), join(*sides).turned(90).paired("x"))


def gable_roof() -> Mesh:
    return _ridged((_EDGE, 0), (0, _TOP))


def hip_roof() -> Mesh:
    return _hipped((_EDGE, _EDGE, 0), (2.2, 0, _TOP))


def mansard_roof() -> Mesh:
    return _hipped((_EDGE, _EDGE, 0), (3.9, 3.9, _TOP - 0.1)) + box(MAIN, 3.9, 3.9, (_TOP - 0.1, _TOP + 0.1))


def gambrel_roof() -> Mesh:
    return _ridged((_EDGE, 0), (4.2, 1.55), (0, _TOP))


def double_gable_roof() -> Mesh:
    return _ridged((_EDGE / 2, 0), (0, _TOP)).moved(y=_EDGE / 2).paired("y")


def _flue(radius: float, top: float) -> Mesh:
    """A rim with a black mouth, ending at `top`."""
    rim = lathe(LIGHT, (radius + 0.16, top - 0.45), (radius + 0.16, top))
    return rim + lathe(DARK, (radius - 0.08, top), (radius - 0.08, top + 0.03))


def banded_chimney() -> Mesh:
    bands = enumerate(pairwise([-PARAPET, 2.6, 3.5, 4.4, 5.3, 6.2]))
    shaft = [lathe(LIGHT if i % 2 else MAIN, *((1.3 - 0.06 * z, z) for z in band)) for i, band in bands]
    return join(*shaft, _flue(0.9, 6.5))


def brick_chimney() -> Mesh:
    courses = [box(SHADE, 1.08, 1.08, (z, z + 0.14)) for z in np.arange(0.6, 5, 0.75)]
    cap = box(LIGHT, 1.35, 1.35, (5.3, 5.9)) + box(DARK, 0.95, 0.95, (5.9, 5.93))
    return join(box(MAIN, 1.05, 1.05, (-PARAPET, 5.3)), *courses, cap)


def twin_chimney() -> Mesh:
    stack = lathe(MAIN, (0.65, 2.6), (0.65, 5.9)) + _flue(0.65, 6.3)
    return box(SHADE, 1.7, 0.9, (-PARAPET, 2.6)) + stack.moved(0.9).paired("x")


def potted_chimney() -> Mesh:
    pot = lathe(ACCENT, (0.55, 4.6), (0.45, 5.6)) + _flue(0.45, 6.0)
    return join(box(MAIN, 1.45, 0.85, (-PARAPET, 4.2)), box(LIGHT, 1.65, 1.05, (4.2, 4.6)), pot.moved(0.75).paired("x"))


def tapered_chimney() -> Mesh:
    return join(
        box(SHADE, 1.45, 1.45, (-PARAPET, 1.4)),
        lathe(MAIN, (1.4, 1.4), (0.9, 5.2), (1.2, 5.6), (1.2, 6.0)),
        _flue(1.05, 6.4),
    )


TILED_ROOFS = (gable_roof, hip_roof, mansard_roof, gambrel_roof, double_gable_roof)
CHIMNEYS = (banded_chimney, brick_chimney, twin_chimney, potted_chimney, tapered_chimney)
