"""The background: trees, bushes and rocks. Nothing is man-made, so nothing passes for a feature."""

from cemap.rendering.mesh import ACCENT, MAIN, Mesh, ball, join, lathe


def _trunk(height: float) -> Mesh:
    return lathe(ACCENT, (0.5, 0), (0.35, height), sides=5)


def fir() -> Mesh:
    tiers = [lathe(MAIN, (radius, z), (0, z + 3.4), sides=7) for radius, z in ((2.6, 1.2), (2.1, 3.0), (1.5, 4.8))]
    return join(_trunk(1.3), *tiers)


def oak() -> Mesh:
    return join(
        _trunk(3), ball(MAIN, (0, 0, 4.9), 2.5), ball(MAIN, (1.5, 0.5, 3.6), 1.7), ball(MAIN, (-1.4, -0.6, 3.7), 1.7)
    )


def poplar() -> Mesh:
    return _trunk(1.5) + lathe(MAIN, (0.7, 1.2), (1.7, 3.2), (1.4, 6), (0, 9), sides=7)


def shrub() -> Mesh:
    return ball(MAIN, (0, 0, 0.6), 1.3) + ball(MAIN, (1.2, 0.4, 0.4), 0.9)


def hedge() -> Mesh:
    return join(*(ball(MAIN, (x, 0, 0.5), 1.1) for x in (-1.4, 0, 1.4)))


def boulder() -> Mesh:
    return lathe(MAIN, (1.4, 0), (1.2, 0.8), (0.5, 1.3), sides=5).scaled(1.2, 0.9, 1)


def stones() -> Mesh:
    return boulder().scaled(0.6, 0.6, 0.6).moved(-0.7) + boulder().turned(50).scaled(0.45, 0.45, 0.5).moved(0.9, 0.6)


TREES = (fir, oak, poplar)
BUSHES = (shrub, hedge)
ROCKS = (boulder, stones)
