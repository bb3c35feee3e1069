"""Cars and trucks, driving towards +x."""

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
    box,
    circle,
    decal,
    join,
    lathe,
    prism,
    taper,
    tube,
)


def wheels(radius: float, half_track: float, *axles: float) -> Mesh:
    tyre = prism(DARK, circle(0, radius, radius, 10), (-half_track, 0.5 - half_track))
    wheel = tyre + decal(LIGHT, circle(0, radius, radius * 0.45, 6), -half_track - 0.02)
    return join(*(wheel.moved(x) for x in axles)).paired("y")


def _lamps(x: float, z: float) -> Mesh:
    return box(LIGHT, (x - 0.2, x + 0.05), (0.55, 1.05), (z, z + 0.3)).paired("y")


def _car(body: Polygon, belt: float, base: tuple[float, float], roof: tuple[float, float], top: float) -> Mesh:
    """A body, and from its belt line up to `top` a glass cabin that narrows from `base` to `roof`."""
    nose = max(x for x, _ in body)
    pillar = tube(MAIN, 0.11, (sum(base) / 2, 1.1, belt), (sum(roof) / 2, 0.9, top), sides=4)
    return join(
        prism(MAIN, body, 1.2),
        taper(GLASS, (base, 1.1, belt - 0.1), (roof, 0.9, top)),
        box(MAIN, (roof[0] - 0.08, roof[1] + 0.08), 0.97, (top, top + 0.14)),
        pillar.paired("y"),
        wheels(0.6, 1.32, 1.05 - nose, nose - 1.05),
        _lamps(nose, 0.7),
    )


def saloon() -> Mesh:
    body = [(-2.8, 0.4), (2.8, 0.4), (2.8, 1.15), (1.4, 1.4), (-2.7, 1.4)]
    return _car(body, 1.4, (-1.9, 1.4), (-1.2, 0.6), 2.2)


def hatchback() -> Mesh:
    body = [(-2.3, 0.4), (2.3, 0.4), (2.3, 1.1), (1.3, 1.45), (-2.3, 1.45)]
    return _car(body, 1.45, (-2.25, 1.3), (-1.7, 0.4), 2.35)


def estate_car() -> Mesh:
    body = [(-2.9, 0.4), (2.9, 0.4), (2.9, 1.3), (1.5, 1.45), (-2.9, 1.45)]
    rails = box(DARK, (-2.2, 0.4), (0.6, 0.75), (2.39, 2.55)).paired("y")
    return _car(body, 1.45, (-2.85, 1.5), (-2.55, 0.8), 2.25) + rails


def sports_car() -> Mesh:
    body = [(-2.8, 0.35), (2.8, 0.35), (2.8, 1.0), (1.2, 1.3), (-2.8, 1.3)]
    spoiler = box(ACCENT, (-2.95, -2.4), 1.2, (1.7, 1.82))
    spoiler += box(DARK, (-2.75, -2.55), (0.6, 0.8), (1.3, 1.7)).paired("y")
    return _car(body, 1.3, (-1.9, 1.2), (-0.9, 0.1), 1.95) + spoiler


def bubble_car() -> Mesh:
    body = [(-2.4, 0.4), (2.4, 0.4), (2.4, 1.0), (2.0, 1.35), (1.2, 1.55), (-1.5, 1.55), (-2.2, 1.15)]
    wings = join(*(prism(SHADE, arch(0.85, 0.6, 1.45), 1.27).moved(x) for x in (-1.35, 1.35)))
    return _car(body, 1.55, (-1.6, 1.25), (-0.75, 0.45), 2.5) + wings


def _lorry(*load: Mesh, bonnet: bool = False) -> Mesh:
    """A cab on a chassis with three axles. The load lies between x = -3.8 and 1.4, from z = 1.4 up."""
    front = 3.0 if bonnet else 3.75
    cab = [(1.6, 0.9), (front, 0.9), (front, 2.2), (front - 0.35, 3.4), (1.6, 3.4)]
    windscreen = [(front + 0.02, 2.25), (front - 0.27, 3.25), (front - 0.5, 3.25), (front - 0.5, 2.25)]
    side_window = decal(GLASS, [(1.9, 2.25), (front - 0.2, 2.25), (front - 0.5, 3.15), (1.9, 3.15)], -1.37)
    return join(
        box(DARK, (-3.7, 3.6), 0.95, (0.7, 1.4)),
        prism(MAIN, cab, 1.35),
        prism(GLASS, windscreen, 1.15),
        side_window.paired("y"),
        *([box(MAIN, (front, 3.75), 1.1, (0.9, 2.1))] if bonnet else []),
        box(METAL, (3.7, 3.9), 1.35, (0.6, 1.0)),
        box(DARK, (3.7, 3.78), 0.45, (1.1, 1.9)),
        _lamps(3.75, 1.25),
        wheels(0.7, 1.48, -2.85, -1.35, 2.6),
        *load,
    )


def box_truck() -> Mesh:
    return _lorry(box(ACCENT, (-3.8, 1.4), 1.45, (1.4, 4.4)), box(LIGHT, (-3.82, 1.42), 1.47, (2.1, 2.55)))


def tanker() -> Mesh:
    straps = [tube(LIGHT, 1.42, (x, 0, 2.6), (x + 0.3, 0, 2.6), sides=10) for x in (-2.9, 0.2)]
    hatch = lathe(DARK, (0.45, 3.7), (0.45, 4.15), sides=6).moved(-1.2)
    return _lorry(tube(ACCENT, 1.36, (-3.6, 0, 2.6), (1.2, 0, 2.6), sides=10), *straps, hatch)


def tipper() -> Mesh:
    skip = taper(ACCENT, ((-3.3, 1.3), 1.2, 1.4), ((-3.9, 1.4), 1.5, 3.2))
    gravel = taper(METAL, ((-3.6, 1.1), 1.25, 3.2), ((-2.0, -0.5), 0.2, 4.0))
    return _lorry(skip, gravel, box(ACCENT, (1.3, 2.3), 1.4, (3.5, 3.65)), bonnet=True)


def log_truck() -> Mesh:
    places = ((-0.9, 1.95), (0, 1.95), (0.9, 1.95), (-0.45, 2.75), (0.45, 2.75))
    logs = [tube(ACCENT, 0.5, (-3.85, y, z), (1.3, y, z)) for y, z in places]
    stakes = [box(LIGHT, (x, x + 0.2), (1.35, 1.5), (1.4, 3.3)).paired("y") for x in (-3.2, -1.3, 0.6)]
    return _lorry(box(SHADE, (-3.8, 1.4), 1.45, (1.35, 1.55)), *logs, *stakes, bonnet=True)


def flatbed_truck() -> Mesh:
    crates = box(ACCENT, (-0.9, 1.2), 1.15, (1.8, 3.7)) + box(ACCENT, (-3.2, -1.5), 1.1, (1.8, 2.8))
    straps = box(LIGHT, (0, 0.3), 1.18, (1.8, 3.73)) + box(LIGHT, (-2.5, -2.2), 1.13, (1.8, 2.83))
    return _lorry(box(SHADE, (-3.8, 1.4), 1.45, (1.4, 1.8)), crates, straps)


CARS = (saloon, hatchback, estate_car, sports_car, bubble_car)
TRUCKS = (box_truck, tanker, tipper, log_truck, flatbed_truck)
