"""Construction machinery, working towards +x."""

from cemap.domains.buildings.scenes.models.vehicles import wheels
from cemap.rendering.mesh import (
    ACCENT,
    DARK,
    GLASS,
    LIGHT,
    MAIN,
    METAL,
    SHADE,
    Mesh,
    ball,
    box,
    circle,
    decal,
    join,
    prism,
    taper,
    tube,
)


def _tracks(x: float) -> Mesh:
    outline = [(-1.7, 0), (1.7, 0), (2.2, 0.6), (1.8, 1.2), (-1.8, 1.2), (-2.2, 0.6)]
    rollers = [decal(LIGHT, circle(at, 0.6, 0.3, 6), -1.62) for at in (-1.4, -0.47, 0.47, 1.4)]
    return join(prism(DARK, outline, (-1.6, -0.7)), *rollers).paired("y").moved(x)


def _cab(x: float, floor: float) -> Mesh:
    posts = box(MAIN, (0.7, 0.9), (0.75, 0.95), (0, 1.5)).paired("x").paired("y")
    return join(box(GLASS, 0.84, 0.89, (0, 1.5)), posts, box(MAIN, 1.0, 1.05, (1.5, 1.72))).moved(x, z=floor)


def _turret() -> Mesh:
    """A tracked base with a body that swivels."""
    body = box(MAIN, (-3.2, 0.3), 1.25, (1.25, 2.2)) + box(SHADE, (-3.5, -2.3), 1.3, (1.4, 2.7))
    return join(_tracks(-1.4), body, _cab(-1.2, 2.2))


def _exhaust(x: float, z: float) -> Mesh:
    return tube(DARK, 0.15, (x, 0.4, z), (x, 0.4, z + 1.4))


def excavator() -> Mesh:
    boom = tube(MAIN, 0.52, (-0.1, 0, 1.9), (0.7, 0, 4.2), (2.2, 0, 5.0), sides=4)
    stick = tube(MAIN, 0.4, (2.0, 0, 5.4), (3.3, 0, 2.0), sides=4)
    ram = tube(METAL, 0.14, (0.4, 0, 4.6), (1.9, 0, 5.5), sides=4)
    bucket = prism(DARK, [(1.9, 0.9), (3.1, 0.6), (3.8, 1.2), (3.6, 2.1), (3.0, 2.1)], 0.75)
    return join(_turret(), boom, stick, ram, bucket)


def bulldozer() -> Mesh:
    blade = prism(ACCENT, [(2.3, 0.1), (3.3, 0.1), (2.75, 0.8), (2.75, 1.6), (3.05, 2.3), (2.3, 2.1)], 1.9)
    return join(
        _tracks(-0.8),
        box(MAIN, (-2.8, 1.5), 1.0, (0.9, 2.4)),
        _cab(-1.6, 2.4),
        _exhaust(0.6, 2.4),
        tube(MAIN, 0.22, (0, 1.7, 0.9), (2.4, 1.7, 0.8), sides=4).paired("y"),
        blade,
        prism(DARK, [(-3.5, 0.2), (-2.8, 1.5), (-3.5, 1.7)], 0.3),
    )


def crawler_crane() -> Mesh:
    jib = tube(MAIN, 0.2, (0, 0.6, 2.0), (2.9, 0.15, 6.4), sides=4).paired("y")
    spine = tube(MAIN, 0.17, (-0.2, 0, 3.1), (2.9, 0, 6.5), sides=4)
    ties = [box(MAIN, 0.14, 0.5, 0.4).moved(2.9 * t, z=2.3 + 4.2 * t) for t in (0.25, 0.5, 0.75)]
    cables = tube(DARK, 0.09, (-2.0, 0, 3.9), (2.9, 0, 6.6), (2.9, 0, 3.0), sides=4)
    return join(_turret(), jib, spine, *ties, cables, ball(DARK, (2.9, 0, 2.4), 0.85))


def road_roller() -> Mesh:
    return join(
        prism(ACCENT, circle(2.0, 1.3, 1.3), 1.4),
        tube(MAIN, 0.3, (2.0, 1.55, 1.3), (0.3, 1.55, 1.9), sides=4).paired("y"),
        box(MAIN, (0.1, 0.65), 1.6, (1.4, 2.2)),
        prism(MAIN, [(-3.2, 0.9), (0.3, 0.9), (0.3, 2.45), (-2.5, 2.45), (-3.2, 2.0)], 1.0),
        wheels(1.15, 1.55, -1.7),
        _cab(-0.7, 2.45),
        _exhaust(-2.3, 2.4),
    )


def wheel_loader() -> Mesh:
    bucket = prism(ACCENT, [(2.2, 3.0), (3.0, 2.7), (3.9, 3.5), (2.3, 4.3)], 1.6)
    soil = taper(DARK, ((2.5, 3.5), 1.4, 3.6), ((2.7, 3.0), 0.8, 4.4))
    return join(
        prism(MAIN, [(-3.6, 1.0), (1.0, 1.0), (0.6, 2.4), (-3.6, 2.4)], 1.0),
        wheels(1.1, 1.55, -2.3, 0.4),
        _cab(-1.0, 2.4),
        _exhaust(-2.8, 2.4),
        tube(MAIN, 0.3, (0.2, 0.75, 2.2), (1.3, 0.75, 3.3), (2.5, 0.75, 3.3), sides=4).paired("y"),
        bucket,
        soil,
    )


MACHINES = (excavator, bulldozer, crawler_crane, road_roller, wheel_loader)
