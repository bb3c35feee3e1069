"""What stands in the yard for customers: eating areas and vending machines."""

from itertools import product

from cemap.rendering.mesh import (
    ACCENT,
    DARK,
    GLASS,
    LIGHT,
    MAIN,
    METAL,
    SHADE,
    Mesh,
    box,
    circle,
    decal,
    face,
    join,
    lathe,
    panel,
    prism,
    tube,
)


def _chair() -> Mesh:
    """A chair to the right of a table, facing it."""
    legs = box(DARK, (0.3, 0.42), (0.3, 0.42), (0, 0.8)).paired("x").paired("y")
    return join(legs, box(MAIN, 0.48, 0.48, (0.8, 0.98)), box(MAIN, (0.32, 0.5), 0.5, (0.9, 2.0)))


def _plates(*places: tuple[float, float]) -> Mesh:
    plate = face(LIGHT, [(x, y, 1.63) for x, y in circle(0, 0, 0.33, 8)])
    return join(*(plate.moved(x, y) for x, y in places))


def _round_top(radius: float) -> Mesh:
    return lathe(DARK, (0.55, 0), (0.15, 0.2), (0.15, 1.4), sides=6) + lathe(MAIN, (radius, 1.4), (radius, 1.6))


def _square_top(half_width: float, half_depth: float) -> Mesh:
    leg = box(DARK, 0.1, 0.1, (0, 1.4)).moved(half_width - 0.2, half_depth - 0.2)
    return box(MAIN, half_width, half_depth, (1.4, 1.6)) + leg.paired("x").paired("y")


def parasol_table() -> Mesh:
    rim = [(x, y, 3.5) for x, y in circle(0, 0, 1.75, 8)]
    cloth = [face(MAIN if i % 2 else SHADE, [rim[i - 1], rim[i], (0, 0, 4.3)]) for i in range(8)]
    mast = tube(DARK, 0.09, (0, 0, 1.6), (0, 0, 4.2), sides=4)
    return join(_round_top(1.25), _chair().moved(1.9).paired("x"), _plates((-0.7, 0), (0.7, 0)), mast, *cloth)


def picnic_table() -> Mesh:
    bench = box(MAIN, 2.1, (1.35, 2.0), (0.75, 0.95))
    legs = tube(DARK, 0.14, (1.5, 1.5, 0.1), (1.5, 0.4, 1.4), sides=4) + box(DARK, (1.4, 1.6), (0, 1.9), (0.55, 0.75))
    plates = _plates(*product((-1.2, 0, 1.2), (-0.42, 0.42)))
    return join(box(MAIN, 2.1, 0.9, (1.4, 1.6)), (bench + legs.paired("x")).paired("y"), plates)


def round_table() -> Mesh:
    setting = _chair().moved(1.95) + _plates((0.8, 0))
    return join(_round_top(1.35), *(setting.turned(turn) for turn in (0, 90, 180, 270)))


def dining_table() -> Mesh:
    setting = (_chair().moved(1.55) + _plates((0.5, 0))).turned(90)
    return _square_top(2.0, 1.0) + setting.moved(0.95).paired("x").paired("y")


def bistro_tables() -> Mesh:
    stool = lathe(DARK, (0.12, 0), (0.12, 0.8), sides=4) + lathe(MAIN, (0.48, 0.8), (0.48, 1.0), sides=8)
    table = join(_square_top(0.9, 0.9), stool.moved(y=1.6).paired("y"), _plates((0, -0.42), (0, 0.42)))
    return table.moved(1.35).paired("x")


def _goods(x: tuple[float, float], z: tuple[float, float], columns: int, rows: int) -> Mesh:
    """A lit display with rows of goods, on a front at y = -0.9."""
    width, height = (x[1] - x[0]) / columns, (z[1] - z[0]) / rows
    goods = [
        panel((ACCENT, DARK, SHADE)[(column + row) % 3], width * 0.3, -0.94, height * 0.32).moved(
            x[0] + (column + 0.5) * width, z=z[0] + (row + 0.5) * height
        )
        for column, row in product(range(columns), range(rows))
    ]
    return join(panel(LIGHT, x, -0.92, z), *goods)


def _controls(x: float) -> Mesh:
    """A keypad to the right of `x`, and the hatch."""
    keypad = panel(DARK, (x, x + 0.5), -0.92, (1.6, 3.1)) + panel(GLASS, (x + 0.08, x + 0.42), -0.94, (2.6, 2.95))
    return keypad + panel(DARK, (-0.9, 0.6), -0.92, (0.45, 0.95))


def _cabinet(half_width: float, height: float) -> Mesh:
    return box(DARK, half_width - 0.1, 0.8, (0, 0.2)) + box(MAIN, half_width, 0.9, (0.2, height))


def snack_machine() -> Mesh:
    return join(_cabinet(1.5, 3.7), _goods((-1.25, 0.6), (1.25, 3.45), 3, 4), _controls(0.8))


def drinks_machine() -> Mesh:
    bottle = decal(ACCENT, [(-0.7, 1.45), (0.1, 1.45), (0.1, 2.6), (-0.18, 3.45), (-0.42, 3.45), (-0.7, 2.6)], -0.94)
    body = prism(MAIN, [(-1.3, 0), (1.3, 0), (1.3, 3.7), (0.8, 4.3), (-0.8, 4.3), (-1.3, 3.7)], 0.9)
    return join(body, panel(LIGHT, (-1.05, 0.45), -0.92, (1.25, 3.65)), bottle, _controls(0.62))


def double_machine() -> Mesh:
    displays = _goods((-1.65, -0.35), (1.25, 3.4), 2, 3) + _goods((0.35, 1.65), (1.25, 3.4), 2, 3)
    hatches = panel(DARK, (0.4, 1.6), -0.92, (0.45, 0.95)).paired("x")
    return join(_cabinet(1.85, 3.7), displays, hatches, panel(DARK, 0.2, -0.92, (1.7, 3.0)))


def hooded_machine() -> Mesh:
    hood = box(ACCENT, 1.55, (-1.4, 0.95), (3.7, 4.4)) + panel(LIGHT, 1.1, -1.42, (3.9, 4.2))
    return join(_cabinet(1.3, 3.7), _goods((-1.05, 0.45), (1.25, 3.4), 3, 3), _controls(0.62), hood)


def ticket_machine() -> Mesh:
    counter = box(METAL, 1.25, (-1.4, -0.9), (1.15, 1.45))
    peak = prism(MAIN, [(-1.2, 3.5), (1.2, 3.5), (0, 4.3)], 0.9)
    return join(_cabinet(1.2, 3.5), _goods((-1, 0.4), (1.6, 3.3), 2, 3), _controls(0.55), counter, peak)


TABLES = (parasol_table, picnic_table, round_table, dining_table, bistro_tables)
VENDING_MACHINES = (snack_machine, drinks_machine, double_machine, hooded_machine, ticket_machine)
