"""Statues on a plinth, for the roof. Each figure is of one colour, like a casting."""

from cemap.domains.buildings.scenes.models.roofs import PARAPET, RIDGE
from cemap.rendering.mesh import (
    DARK,
    LIGHT,
    MAIN,
    SHADE,
    Mesh,
    ball,
    box,
    circle,
    join,
    lathe,
    prism,
    taper,
    tube,
)


def _on_plinth(*parts: Mesh, half_width: float = 1.1) -> Mesh:
    plinth = box(LIGHT, half_width - 0.25, 0.8, (-PARAPET, RIDGE - 0.3))
    slab = box(DARK, half_width, 1.05, (RIDGE - 0.3, RIDGE))
    return join(plinth, slab, join(*parts).moved(z=RIDGE))


def _bust() -> Mesh:
    return taper(MAIN, (0.52, 0.36, 1.9), (0.82, 0.42, 3.3), (0.2, 0.2, 3.55)) + ball(MAIN, (0, 0, 4.05), 0.62)


def _robe() -> Mesh:
    return lathe(MAIN, (0.95, 0), (0.52, 2.1), sides=8)


def cheering_statue() -> Mesh:
    leg = tube(MAIN, 0.36, (0.72, 0, 0), (0.28, 0, 2.1))
    arm = tube(MAIN, 0.3, (0.6, 0, 3.1), (1.5, 0, 3.4), (1.85, 0, 4.5))
    return _on_plinth(_bust(), (leg + arm).paired("x"))


def torch_statue() -> Mesh:
    raised = tube(MAIN, 0.3, (0.6, 0, 3.1), (1.4, 0, 3.5), (1.55, 0, 4.3))
    torch = lathe(MAIN, (0.15, 4.2), (0.55, 4.6), (0.3, 4.65), (0, 5.3), sides=6).moved(1.55)
    lowered = tube(MAIN, 0.3, (-0.6, 0, 3.1), (-1.5, 0, 2.5), (-0.6, -0.2, 1.9))
    return _on_plinth(_robe(), _bust(), raised, torch, lowered)


def angel_statue() -> Mesh:
    wing = prism(MAIN, [(0.4, 2.4), (1.5, 2.2), (2.2, 3.2), (2.4, 4.6), (1.3, 3.9), (0.5, 3.2)], (0.2, 0.55))
    return _on_plinth(_robe(), _bust(), wing.paired("x"))


def horse_statue() -> Mesh:
    legs = tube(MAIN, 0.25, (-1.3, 0.35, 0), (-1.1, 0.35, 2.0)) + tube(MAIN, 0.25, (1.1, 0.35, 0), (0.9, 0.35, 2.0))
    return _on_plinth(
        legs.paired("y"),
        tube(MAIN, 0.72, (-1.5, 0, 2.25), (1.2, 0, 2.35), sides=8),
        prism(MAIN, [(0.4, 2.6), (1.4, 2.2), (1.8, 3.9), (1.2, 4.4)], 0.35),
        prism(MAIN, [(1.2, 3.7), (2.35, 3.2), (2.6, 3.65), (1.35, 4.6)], 0.38),
        tube(MAIN, 0.2, (-1.4, 0, 2.7), (-2.0, 0, 2.5), (-2.2, 0, 1.2)),
        half_width=1.7,
    )


def knight_statue() -> Mesh:
    leg = tube(MAIN, 0.36, (0.55, 0, 0), (0.3, 0, 2.1))
    arm = tube(MAIN, 0.3, (0.6, 0, 3.1), (1.6, -0.2, 2.6))
    sword = prism(MAIN, [(1.5, 2.2), (1.85, 2.2), (1.9, 4.6), (1.68, 5.1), (1.45, 4.6)], (-0.35, -0.1))
    guard = box(MAIN, (1.15, 2.2), (-0.4, -0.05), (2.95, 3.2))
    shield = prism(SHADE, circle(-1.35, 2.4, 0.85, 8), (-0.7, -0.45))
    return _on_plinth(_bust(), (leg + arm).paired("x"), sword, guard, shield)


STATUES = (cheering_statue, torch_statue, angel_statue, horse_statue, knight_statue)
