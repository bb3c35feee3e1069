"""What is built on to a wall from the ground up: porches and pipes."""

import math

import numpy as np

from cemap.rendering.mesh import (
    ACCENT,
    DARK,
    LIGHT,
    MAIN,
    METAL,
    SHADE,
    Mesh,
    Paint,
    box,
    circle,
    decal,
    join,
    lathe,
    loft,
    prism,
    taper,
    tube,
)

_EAVES = 3.3


def _deck() -> Mesh:
    steps = box(SHADE, 1.0, (-3.0, -2.6), (0, 0.4)) + box(SHADE, 1.0, (-3.4, -3.0), (0, 0.2))
    return box(SHADE, 2.7, (-2.6, 0), (0, 0.6)) + steps


def _posts(*xs: float, half: float = 0.17) -> Mesh:
    return join(*(box(LIGHT, half, half, (0.6, _EAVES)).moved(x, -2.3) for x in xs)).paired("x")


def _railing() -> Mesh:
    front = box(LIGHT, (1.0, 2.4), (-2.38, -2.22), (1.5, 1.68))
    side = box(LIGHT, (2.32, 2.48), (-2.2, 0), (1.5, 1.68))
    places = [(1.07, -2.3), (1.5, -2.3), (1.93, -2.3), (2.4, -1.6), (2.4, -0.8)]
    return join(front, side, *(box(LIGHT, 0.07, 0.07, (0.6, 1.5)).moved(x, y) for x, y in places)).paired("x")


def veranda() -> Mesh:
    profile = [(-2.7, _EAVES), (0, _EAVES), (0, 4.3), (-2.7, 3.5)]
    roof = loft(MAIN, [[(x, y, z) for y, z in profile] for x in (-2.85, 2.85)])
    return join(_deck(), _posts(2.4, 1.0), _railing(), roof)


def gabled_porch() -> Mesh:
    roof = prism(MAIN, [(-2.9, _EAVES), (2.9, _EAVES), (0, 4.9)], (-2.7, 0))
    return join(_deck(), _posts(2.4), _railing(), roof, decal(LIGHT, [(-2, 3.5), (2, 3.5), (0, 4.6)], -2.72))


def portico() -> Mesh:
    column = lathe(LIGHT, (0.36, 0.6), (0.25, 0.9), (0.22, 3.05), (0.36, _EAVES), sides=6)
    columns = (column.moved(2.3, -2.2) + column.moved(0.95, -2.2)).paired("x")
    roof = box(LIGHT, 2.7, (-2.6, 0), (_EAVES, 3.6)) + box(MAIN, 2.9, (-2.75, 0), (3.6, 3.95))
    return join(_deck(), columns, roof)


def hipped_porch() -> Mesh:
    roof = taper(MAIN, (2.9, (-2.75, 0), _EAVES), (2.9, (-2.75, 0), 3.45), (1.2, (-0.4, 0), 4.6))
    return join(_deck(), _posts(2.4, half=0.24), box(ACCENT, (1.0, 2.2), (-2.45, -2.15), (0.6, 1.5)).paired("x"), roof)


def round_porch() -> Mesh:
    def half_disc(paint: Paint, *profile: tuple[float, float]) -> Mesh:
        angles = np.linspace(0, math.pi, 7)
        return loft(paint, [[(r * math.cos(a), -r * math.sin(a), z) for a in angles] for r, z in profile])

    column = lathe(LIGHT, (0.22, 0.6), (0.22, _EAVES), sides=6).moved(0, -2.3)
    return join(
        half_disc(SHADE, (3.0, 0), (3.0, 0.3), (2.65, 0.3), (2.65, 0.6)),
        *(column.turned(angle) for angle in (-75, -27, 27, 75)),
        half_disc(MAIN, (2.85, _EAVES), (2.85, 3.6), (0.4, 4.6)),
    )


def _duct(radius: float, *path: tuple[float, float, float]) -> Mesh:
    """A pipe with a flange in the middle of every long run."""
    parts = [tube(MAIN, radius, *path, sides=8)]
    for start, end in zip(np.array(path[:-1]), np.array(path[1:]), strict=True):
        length = np.linalg.norm(end - start)
        if length > 1.7:
            middle, step = (start + end) / 2, (end - start) / length * 0.16
            parts.append(tube(LIGHT, radius + 0.16, tuple(middle - step), tuple(middle + step), sides=8))
    return join(*parts)


def riser_pipe() -> Mesh:
    return _duct(0.62, (0, -1.3, 0), (0, -1.3, 3), (0, -1.3, 5.8), (0, -0.7, 6.5), (0, 0, 6.5))


def twin_pipes() -> Mesh:
    def riser(x: float, top: float) -> Mesh:
        return _duct(0.42, (x, -1.1, 0), (x, -1.1, top - 0.5), (x, -0.6, top), (x, 0, top))

    return riser(-0.65, 6.8) + riser(0.65, 5.2)


def stepped_pipe() -> Mesh:
    run = [(-1.1, 0), (-1.1, 2.6), (-0.6, 3.2), (0.6, 3.2), (1.1, 3.8), (1.1, 6.1)]
    return _duct(0.52, *((x, -1.0, z) for x, z in run), (1.1, -0.55, 6.6), (1.1, 0, 6.6))


def valve_pipe() -> Mesh:
    run = [(-2.4, 0), (-2.4, 2.2), (-1.9, 2.8), (-1.4, 2.8), (-0.9, 3.4), (-0.9, 5.7), (-0.5, 6.2), (0, 6.2)]
    wheel = prism(ACCENT, circle(0, 1.7, 0.75, 8), (-3.4, -3.25)) + decal(DARK, circle(0, 1.7, 0.35, 8), -3.42)
    return _duct(0.52, *((0, y, z) for y, z in run)) + wheel + tube(METAL, 0.15, (0, -2.4, 1.7), (0, -3.3, 1.7))


def looped_pipe() -> Mesh:
    run = [(-1.0, 0), (-1.0, 5.4), (-0.5, 6.1), (0.5, 6.1), (1.0, 5.4), (1.0, 2.0)]
    return _duct(0.5, *((x, -1.0, z) for x, z in run), (1.0, -0.55, 1.5), (1.0, 0, 1.5))


PORCHES = (veranda, gabled_porch, portico, hipped_porch, round_porch)
PIPES = (riser_pipe, twin_pipes, stepped_pipe, valve_pipe, looped_pipe)
