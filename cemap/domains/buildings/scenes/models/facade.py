"""Doors, windows and awnings. Each fits one bay of a wall, and an awning fits above the other two."""

import math
from itertools import pairwise

import numpy as np

from cemap.rendering.mesh import (
    ACCENT,
    DARK,
    GLASS,
    LIGHT,
    MAIN,
    METAL,
    SHADE,
    Mesh,
    Polygon,
    arch,
    ball,
    box,
    circle,
    decal,
    join,
    loft,
    panel,
    prism,
)


def _doorway(half_width: float) -> Mesh:
    """A frame and a step: the step is what shows of a door from above."""
    return box(LIGHT, half_width, (-0.2, 0), (0, 3.0)) + box(SHADE, half_width + 0.05, (-1.1, -0.01), (0, 0.25))


def panelled_door() -> Mesh:
    panels = panel(SHADE, (0.15, 0.65), -0.32, (0.55, 1.3)) + panel(SHADE, (0.15, 0.65), -0.32, (1.7, 2.6))
    leaf = box(MAIN, 0.95, (-0.3, 0), (0.2, 2.85))
    return join(_doorway(1.2), leaf, panels.paired("x"), ball(LIGHT, (0.72, -0.4, 1.5), 0.17))


def double_door() -> Mesh:
    leaf = box(MAIN, (0.05, 1.15), (-0.3, 0), (0.2, 2.85)) + panel(GLASS, (0.35, 0.85), -0.32, (1.9, 2.6))
    handle = box(DARK, (0.15, 0.3), (-0.42, -0.3), (1.0, 1.7))
    return _doorway(1.33) + (leaf + handle).paired("x")


def arched_door() -> Mesh:
    return join(
        prism(LIGHT, arch(1.3, 0, 3.0), (-0.2, 0)),
        prism(MAIN, arch(1.05, 0.2, 2.8), (-0.3, 0)),
        *(panel(SHADE, (x - 0.04, x + 0.04), -0.32, (0.25, 2.6)) for x in (-0.4, 0.4)),
        *(panel(DARK, (-1.05, 0.2), -0.34, (z, z + 0.16)) for z in (0.7, 1.9)),
        ball(DARK, (0.7, -0.38, 1.4), 0.17),
        box(SHADE, 1.35, (-1.1, -0.01), (0, 0.25)),
    )


def porthole_door() -> Mesh:
    return join(
        _doorway(0.98),
        box(MAIN, 0.82, (-0.3, 0), (0.2, 2.85)),
        decal(LIGHT, circle(0, 2.2, 0.48), -0.32),
        decal(GLASS, circle(0, 2.2, 0.34), -0.34),
        box(DARK, (0.25, 0.72), (-0.42, -0.3), (1.3, 1.46)),
        panel(METAL, 0.72, -0.32, (0.3, 0.65)),
    )


def braced_door() -> Mesh:
    brace = decal(SHADE, [(-1.1, 0.3), (-0.8, 0.3), (1.1, 2.25), (0.8, 2.25)], -0.32)
    return join(
        prism(LIGHT, [(-1.35, 0), (1.35, 0), (1.35, 2.3), (0.8, 3.0), (-0.8, 3.0), (-1.35, 2.3)], (-0.2, 0)),
        prism(MAIN, [(-1.15, 0.1), (1.15, 0.1), (1.15, 2.25), (0.7, 2.82), (-0.7, 2.82), (-1.15, 2.25)], (-0.3, 0)),
        brace.paired("x"),
        prism(SHADE, [(0, 0), (1.7, 0), (0, 0.3)], 1.2).turned(-90),
        ball(LIGHT, (0.85, -0.4, 1.5), 0.17),
    )


def _glazing(half_width: float, z: tuple[float, float], columns: int, rows: int, y: float = -0.25) -> Mesh:
    """A frame that ends at `y`, with a grid of panes."""
    xs = np.linspace(-half_width + 0.14, half_width - 0.14, columns + 1)
    zs = np.linspace(z[0] + 0.14, z[1] - 0.14, rows + 1)
    panes = [
        panel(GLASS, (left + 0.08, right - 0.08), y - 0.02, (low + 0.08, high - 0.08))
        for left, right in pairwise(xs)
        for low, high in pairwise(zs)
    ]
    return join(box(MAIN, half_width, (y, 0), z), *panes)


def _sill(half_width: float) -> Mesh:
    return box(LIGHT, half_width, (-0.55, 0), (0.5, 0.7))


def cross_window() -> Mesh:
    return _glazing(1.1, (0.7, 2.95), 2, 2) + _sill(1.25)


def shuttered_window() -> Mesh:
    return _glazing(0.85, (0.7, 2.95), 1, 2) + box(ACCENT, (0.87, 1.38), (-0.18, 0), (0.75, 2.9)).paired("x") + _sill(1)


def arched_window() -> Mesh:
    return join(
        prism(MAIN, arch(1.1, 0.7, 2.98), (-0.25, 0)),
        decal(GLASS, arch(0.88, 0.9, 2.76), -0.27),
        panel(MAIN, 0.08, -0.29, (0.9, 2.8)),
        panel(MAIN, 0.9, -0.3, (1.75, 1.93)),
        _sill(1.25),
    )


def round_window() -> Mesh:
    return join(
        prism(MAIN, circle(0, 1.75, 1.26), (-0.45, 0)),
        decal(GLASS, circle(0, 1.75, 0.98), -0.47),
        panel(MAIN, 0.08, -0.49, (0.75, 2.75)),
        panel(MAIN, 1.0, -0.5, (1.66, 1.84)),
    ).scaled(0.85, 1, 1)


def bay_window() -> Mesh:
    return _glazing(1.3, (0.7, 2.8), 3, 1, y=-0.5) + box(LIGHT, 1.38, (-0.6, 0), (2.8, 2.98)) + _sill(1.38)


def _canopy(profile: Polygon, stripes: int, scallops: bool = False) -> Mesh:
    """Striped cloth over a profile of (distance from the wall, z) whose second corner is the lower front edge."""
    reach, hem = profile[1]
    parts = []
    for index, (left, right) in enumerate(pairwise(np.linspace(-1.4, 1.4, stripes + 1))):
        paint = LIGHT if index % 2 else MAIN
        parts.append(loft(paint, [[(x, -out, z) for out, z in profile] for x in (left, right)]))
        if scallops:
            parts.append(decal(paint, [(left, hem), ((left + right) / 2, hem - 0.4), (right, hem)], -reach))
    return join(*parts)


def sloped_awning() -> Mesh:
    return _canopy([(0, 3.15), (2.1, 3.15), (2.1, 3.25), (0, 4.3)], 5)


def scalloped_awning() -> Mesh:
    return _canopy([(0, 4.1), (1.9, 3.3), (1.9, 3.4), (0, 4.3)], 5, scallops=True)


def barrel_awning() -> Mesh:
    curve = [(1.5 * math.cos(a), 3.15 + 1.15 * math.sin(a)) for a in np.linspace(0, math.pi / 2, 4)]
    return _canopy([(0, 3.15), *curve], 3).scaled(0.88, 1.15, 1)


def dome_awning() -> Mesh:
    def rib(angle: float) -> list[tuple[float, float, float]]:
        reaches = [(0, 3.15), (1, 3.15), (0.9, 3.7), (0.55, 4.15), (0, 4.3)]
        return [(1.4 * r * math.cos(angle), -1.8 * r * math.sin(angle), z) for r, z in reaches]

    gores = enumerate(pairwise(np.linspace(0, math.pi, 6)))
    return join(*(loft(LIGHT if index % 2 else MAIN, [rib(a), rib(b)]) for index, (a, b) in gores))


def peaked_awning() -> Mesh:
    edge = [(-1.4, 3.45), (-0.84, 3.88), (-0.28, 4.3), (0.28, 4.3), (0.84, 3.88), (1.4, 3.45)]
    stripes = [[(left[0], 3.15), (right[0], 3.15), right, left] for left, right in pairwise(edge)]
    return join(*(prism(LIGHT if index % 2 else MAIN, outline, (-1.7, 0)) for index, outline in enumerate(stripes)))


DOORS = (panelled_door, double_door, arched_door, porthole_door, braced_door)
WINDOWS = (cross_window, shuttered_window, arched_window, round_window, bay_window)
AWNINGS = (sloped_awning, scalloped_awning, barrel_awning, dome_awning, peaked_awning)
