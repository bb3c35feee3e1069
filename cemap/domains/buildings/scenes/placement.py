"""Where each feature may stand, and the search for places that keep all of them in view."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from random import Random

from cemap.domains.buildings.scenes.models.roofs import SPAN
from cemap.domains.buildings.scenes.scene import Item, Scene
from cemap.domains.buildings.scenes.visibility import Lot, extent

YARD = 11.0  # How far the yard reaches from the two walls in view.
_BAYS = 3
_STOREY = 3.75
_MOST_OBLIQUE = 62  # Degrees between the camera's azimuth and the way that something flat faces.
_TRIES = 30


def _facing(scene: Scene, turns: Sequence[int]) -> list[int]:
    return [turn for turn in turns if abs(turn - scene.camera.azimuth) <= _MOST_OBLIQUE]


def _on_wall(item: Item, turn: int, along: float, z: float) -> Item:
    """`along` counts from the corner between the two walls."""
    along = round(along, 2)
    return replace(item, turn=turn, position=(0.0, along, z) if turn else (-along, 0.0, z))


def _wall_length(scene: Scene, turn: int) -> float:
    return scene.building.depth if turn else scene.building.width


def _in_bay(item: Item, scene: Scene, lot: Lot, random: Random) -> Item:
    openings = [other for other in lot.items if other.kind in ("Door", "Window")]
    if item.kind == "Awning" and openings and random.random() < 0.9:
        opening = random.choice(openings)
        return replace(item, position=opening.position, turn=opening.turn)
    turn = random.choice(_facing(scene, (0, 90)))
    storey = 0 if item.kind == "Door" else random.randrange(2)
    return _on_wall(item, turn, (random.randrange(_BAYS) + 0.5) * _wall_length(scene, turn) / _BAYS, storey * _STOREY)


def _along_wall(item: Item, scene: Scene, lot: Lot, random: Random) -> Item:
    flat = item.kind == "WallSign"
    turn = random.choice(_facing(scene, (0, 90)) if flat else (0, 90))
    low, high = extent(item.kind, item.model, 0)
    margin = max(-low[0], high[0])
    return _on_wall(item, turn, random.uniform(margin, _wall_length(scene, turn) - margin), _STOREY if flat else 0.0)


def _within(item: Item, turn: int, x: tuple[float, float], y: tuple[float, float], z: float, random: Random) -> Item:
    """Anywhere that keeps the whole item inside a rectangle."""
    low, high = extent(item.kind, item.model, turn)
    across = random.uniform(x[0] - low[0], x[1] - high[0])
    back = random.uniform(y[0] - low[1], y[1] - high[1])
    return replace(item, turn=turn, position=(round(across, 2), round(back, 2), z))


def _on_roof(item: Item, scene: Scene, lot: Lot, random: Random) -> Item:
    building = scene.building
    turn = random.choice(_facing(scene, (0, 45, 90)))
    return _within(item, turn, (0.5 - building.width, -0.5), (0.5, building.depth - 0.5), building.height, random)


def _over_roof(item: Item, scene: Scene, lot: Lot, random: Random) -> Item:
    building = scene.building
    return replace(
        item,
        position=(-building.width / 2, building.depth / 2, building.height),
        turn=random.choice((0, 90)),
        scale=(round(building.width / SPAN, 3), round(building.depth / SPAN, 3), 1.0),
    )


def _in_yard(item: Item, scene: Scene, lot: Lot, random: Random) -> Item:
    has_front = item.kind in ("Sign", "VendingMachine")
    turn = random.choice(_facing(scene, (0, 45, 90)) if has_front else (0, 90, 180, 270))
    if random.random() < 0.5:
        return _within(item, turn, (-scene.building.width - 3, YARD), (-YARD, -0.6), 0.0, random)
    return _within(item, turn, (0.6, YARD), (-YARD, scene.building.depth + 3), 0.0, random)


# In the order of placing: what has the fewest places to choose from comes first.
_SITES: dict[str, Callable[[Item, Scene, Lot, Random], Item]] = {
    "TiledRoof": _over_roof,
    "Billboard": _on_roof,
    "Statue": _on_roof,
    "Chimney": _on_roof,
    "WallSign": _along_wall,
    "Porch": _along_wall,
    "Door": _in_bay,
    "Pipe": _along_wall,
    "Window": _in_bay,
    "Awning": _in_bay,
    "Truck": _in_yard,
    "Machine": _in_yard,
    "Car": _in_yard,
    "Table": _in_yard,
    "VendingMachine": _in_yard,
    "Sign": _in_yard,
}


def arrange(
    scene: Scene, needed: Sequence[Item], extras: Sequence[Item], share: float, random: Random
) -> tuple[Item, ...] | None:
    """Places for all of `needed` and for the `extras` that still fit, or None if this attempt runs out of room."""
    lot = Lot(scene, share)

    def place(item: Item, tries: int) -> bool:
        return any(lot.add(_SITES[item.kind](item, scene, lot, random)) for _ in range(tries))

    order = list(_SITES)
    if not all(place(item, _TRIES) for item in sorted(needed, key=lambda item: order.index(item.kind))):
        return None
    for item in extras:
        place(item, 4)
    return tuple(lot.items)
