"""Billboards on the roof, lettered signs on a wall, and signs on a pole."""

from cemap.domains.buildings.scenes.lettering import word
from cemap.domains.buildings.scenes.models.roofs import PARAPET, RIDGE
from cemap.rendering.mesh import (
    ACCENT,
    DARK,
    LIGHT,
    MAIN,
    SHADE,
    Mesh,
    Polygon,
    box,
    circle,
    decal,
    join,
    lathe,
    panel,
    prism,
    star,
    tube,
)

_LEAN = 0.25  # Every board leans back, so that a camera high above sees its face and not only its edge.


def _hoarding(half_width: float, height: float, poster: Mesh, legs: tuple[float, ...]) -> Mesh:
    """A framed board on legs. The poster's z counts from the board's lower edge."""
    inside = panel(LIGHT, half_width - 0.3, -0.22, (0.3, height - 0.3))
    board = join(box(MAIN, half_width, (-0.2, 0.25), (0, height)), inside, poster.moved(y=-0.24))
    catwalk = box(DARK, half_width, (-0.7, 0.2), (-0.12, 0))
    posts = [box(DARK, 0.2, 0.2, (-PARAPET, RIDGE)).moved(x) for x in legs]
    return join((board.leaning(_LEAN, 0) + catwalk).moved(z=RIDGE + 0.12), *posts)


def sale_billboard() -> Mesh:
    return _hoarding(3.9, 3.5, word(ACCENT, "SALE", 3.1, 0, (0.8, 2.7)), (-2.8, 2.8))


def landscape_billboard() -> Mesh:
    hills = decal(SHADE, [(-3.2, 0.5), (1.0, 0.5), (-1.2, 3.1)], 0)
    hills += decal(MAIN, [(-1, 0.5), (2.6, 0.5), (0.8, 2.3)], -0.02)
    return _hoarding(3.7, 3.9, hills + decal(ACCENT, circle(2.3, 2.6, 0.75), 0), (-2.8, 0, 2.8))


def column_billboard() -> Mesh:
    lines = [panel(DARK, (-0.3, right), 0, (z, z + 0.4)) for right, z in ((3.0, 2.5), (2.2, 1.65), (2.7, 0.8))]
    column = lathe(DARK, (0.55, -PARAPET), (0.55, RIDGE), sides=8)
    return _hoarding(3.7, 3.7, join(decal(ACCENT, circle(-1.9, 1.85, 1.2), 0), *lines), ()) + column


def floodlit_billboard() -> Mesh:
    arrow = panel(ACCENT, (-3.1, 0.8), 0, (1.2, 2.1)) + decal(ACCENT, [(0.8, 0.45), (3.3, 1.65), (0.8, 2.85)], 0)
    lamp = tube(DARK, 0.08, (0, 0, 3.3), (0, 0, 3.8), (0, -0.6, 3.8), sides=4)
    lamp += box(DARK, 0.35, (-0.8, -0.4), (3.6, 3.9))
    lamps = join(*(lamp.leaning(_LEAN, 0).moved(x, z=RIDGE + 0.12) for x in (-2.7, 0, 2.7)))
    return _hoarding(4.0, 3.3, arrow, (-3.3, -1.1, 1.1, 3.3)) + lamps


def trestle_billboard() -> Mesh:
    stars = [decal(ACCENT, star(x, 1.2, 0.85), 0) for x in (-1.9, 0, 1.9)]
    poster = join(word(DARK, "SHOP", 2.5, 0, (2.3, 3.5)), *stars)
    brace = tube(DARK, 0.12, (-2.4, 0, 0), (2.4, 0, RIDGE), sides=4).paired("x")
    return _hoarding(3.3, 4.2, poster, (-2.5, 2.5)) + brace


def _mounted(sign: Mesh) -> Mesh:
    return sign.leaning(_LEAN, 3.5) + box(DARK, 2.0, (-0.5, 0), (1.8, 2.2))


def box_sign() -> Mesh:
    return _mounted(box(MAIN, 2.85, (-0.7, 0), (0.8, 3.3)) + word(LIGHT, "HOTEL", 2.5, -0.72, (1.35, 2.75)))


def oval_sign() -> Mesh:
    oval = prism(MAIN, circle(0, 0, 1, 14), (-0.7, 0)).scaled(2.9, 1, 1.45).moved(z=2.0)
    return _mounted(oval + word(LIGHT, "INN", 1.8, -0.72, (1.3, 2.7)))


def crested_sign() -> Mesh:
    outline = [(-2.8, 0.7), (2.8, 0.7), (2.8, 2.6), (0, 3.5), (-2.8, 2.6)]
    lettering = word(LIGHT, "HOTEL", 2.45, -0.72, (1.0, 2.25)) + decal(LIGHT, star(0, 2.85, 0.48), -0.72)
    return _mounted(prism(MAIN, outline, (-0.7, 0)) + lettering)


def arrow_sign() -> Mesh:
    arrow = box(MAIN, (-2.85, 1.4), (-0.7, 0), (1.0, 3.0)) + prism(MAIN, [(1.4, 0.5), (2.9, 2), (1.4, 3.5)], (-0.7, 0))
    return _mounted(arrow + word(LIGHT, "OPEN", 2.1, -0.72, (1.35, 2.65)).moved(-0.4))


def block_sign() -> Mesh:
    blocks = [
        (box(MAIN, 0.88, (-0.7, 0), 1.1) + word(LIGHT, letter, 0.55, -0.72, (-0.75, 0.75))).moved(x, z=z)
        for letter, x, z in zip("SPA", (-1.9, 0, 1.9), (1.8, 2.3, 1.8), strict=True)
    ]
    return _mounted(join(*blocks))


def _on_pole(*head: Mesh) -> Mesh:
    return lathe(DARK, (0.6, 0), (0.6, 0.25), (0.24, 0.4), (0.24, 4.5), sides=6) + join(*head).leaning(_LEAN, 4.2)


def disc_sign() -> Mesh:
    cutlery = join(
        panel(DARK, (-0.52, -0.3), -0.36, (4.5, 5.6)),
        panel(DARK, (-0.7, -0.12), -0.36, (5.5, 6.3)),
        decal(DARK, [(0.25, 4.5), (0.5, 4.5), (0.65, 5.8), (0.25, 6.35)], -0.36),
    )
    return _on_pole(prism(MAIN, circle(0, 5.4, 1.75), 0.32), decal(LIGHT, circle(0, 5.4, 1.25), -0.34), cutlery)


def diner_sign() -> Mesh:
    board = box(MAIN, 1.8, 0.32, (4.4, 6.7)) + panel(LIGHT, 1.5, -0.34, (4.7, 6.4))
    return _on_pole(board, word(DARK, "EAT", 1.3, -0.36, (4.95, 6.15)), box(ACCENT, 1.2, 0.3, (3.5, 4.15)))


def diamond_sign() -> Mesh:
    def diamond(reach: float) -> Polygon:
        return [(0, 5.4 - reach), (reach, 5.4), (0, 5.4 + reach), (-reach, 5.4)]

    emblem = decal(LIGHT, diamond(1.4), -0.34) + decal(DARK, circle(0, 5.4, 0.55), -0.36)
    return _on_pole(prism(MAIN, diamond(1.95), 0.32), emblem)


def star_sign() -> Mesh:
    return _on_pole(prism(MAIN, star(0, 5.3, 2.15), 0.32), decal(LIGHT, circle(0, 5.3, 0.8), -0.34))


def shield_sign() -> Mesh:
    def shield(size: float) -> Polygon:
        return [(size * x, 5.4 + size * z) for x, z in ((0, -1.1), (1, -0.3), (1, 0.9), (-1, 0.9), (-1, -0.3))]

    emblem = decal(LIGHT, shield(1.2), -0.34) + decal(DARK, star(0, 5.5, 0.8), -0.36)
    return _on_pole(prism(MAIN, shield(1.65), 0.32), emblem)


BILLBOARDS = (sale_billboard, landscape_billboard, column_billboard, floodlit_billboard, trestle_billboard)
WALL_SIGNS = (box_sign, oval_sign, crested_sign, arrow_sign, block_sign)
POLE_SIGNS = (disc_sign, diner_sign, diamond_sign, star_sign, shield_sign)
