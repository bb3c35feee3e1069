"""Draw a scene that has the given features.

The setting and each feature's look come from random streams of their own, so none depends on which features there are.
"""

import colorsys
import math
from collections.abc import Collection
from dataclasses import replace
from random import Random

from cemap.domains.buildings.scenes.models import FEATURES, MODELS, check_features
from cemap.domains.buildings.scenes.placement import YARD, arrange
from cemap.domains.buildings.scenes.scene import Building, Camera, Item, Scene, Surface
from cemap.domains.buildings.scenes.visibility import LEAST_SHARE, ON_ROOF
from cemap.errors import CemapError
from cemap.rendering.textures import GROUND_TEXTURES, PLAIN, WALL_TEXTURES

Range = tuple[float, float]

_FIXED_CAMERA = ((45, 45), (60, 60), (60, 60))
_SMALL_MOVES = ((35, 55), (40, 70), (60, 80))
_LARGE_MOVES = ((10, 80), (15, 80), (60, 120))
# By complexity: the ranges of azimuth, polar angle and distance.
_CAMERAS = {1: _FIXED_CAMERA, 2: _FIXED_CAMERA, 3: _SMALL_MOVES, 4: _SMALL_MOVES, 5: _LARGE_MOVES, 6: _LARGE_MOVES}

# All features draw from one vivid palette.
PALETTE = (
    *("#dc3d32", "#f07f24", "#f2bc1f", "#8fc422", "#22a845", "#10aea0"),
    *("#1ea6e6", "#2c6bdb", "#6650d4", "#a347c9", "#e64b96", "#b92a4e"),
)
# All else is muted, within ranges of hue, saturation and value.
_WALL_COLOURS = ((0, 1), (0.03, 0.16), (0.72, 0.88))
_GROUND_COLOURS = {
    "grass": ((0.2, 0.32), (0.22, 0.34), (0.54, 0.66)),
    "sand": ((0.08, 0.13), (0.18, 0.3), (0.62, 0.76)),
    "asphalt": ((0.55, 0.68), (0.02, 0.12), (0.46, 0.58)),
    "paving": ((0, 1), (0.02, 0.1), (0.56, 0.72)),
    "cobbles": ((0.02, 0.12), (0.08, 0.22), (0.52, 0.66)),
}
_LEAF_COLOURS = ((0.17, 0.4), (0.35, 0.55), (0.38, 0.6))
_ROCK_COLOURS = ((0.05, 0.15), (0.03, 0.15), (0.45, 0.65))
_BARK_COLOURS = ((0.05, 0.09), (0.35, 0.5), (0.3, 0.42))

_MOST_EXTRAS = {"Window": 5, "Awning": 3}
# The share of each object that must be in view, attempt by attempt. After the last, the camera is drawn again.
_SHARES = (0.85, 0.8, 0.75, 0.7, 0.65, *[LEAST_SHARE] * 20)


def describe(features: Collection[str], complexity: int, seed: int) -> Scene:
    """A scene that shows exactly `features`, each in plain view. The same arguments give the same scene."""
    check_features(features)
    if complexity not in _CAMERAS:
        raise CemapError(f"Complexity is a whole number from 1 to 6, not {complexity!r}.")

    def stream(name: str) -> Random:
        return Random(f"{seed} {name}")

    colours = _feature_colours(stream("colours"))
    needed, extras = [], []
    for feature in (feature for feature in FEATURES if feature in features):
        random = stream(feature)
        colour = colours[feature]
        accent = random.choice([other for other in PALETTE if other != colour])
        needed.append(Item(feature, random.choice(list(MODELS[feature])), colour, accent))
        extras += needed[-1:] * random.randint(0, _MOST_EXTRAS.get(feature, 0))

    cameras, places = stream("camera"), stream("places")
    scene = _setting(complexity, _camera(complexity, cameras), stream("setting"))
    while True:
        for share in _SHARES:
            if (items := arrange(scene, needed, extras, share, places)) is not None:
                return replace(scene, items=items)
        scene = replace(scene, camera=_camera(complexity, cameras))


def _feature_colours(random: Random) -> dict[str, str]:
    """Any colour for any feature, but not the same twice up on the roof or twice below, where things overlap."""
    above = [feature for feature in FEATURES if feature in ON_ROOF or feature == "TiledRoof"]
    below = [feature for feature in FEATURES if feature not in above]
    colours = random.sample(PALETTE, len(above)) + random.sample(PALETTE, len(below))
    return dict(zip(above + below, colours, strict=True))


def _camera(complexity: int, random: Random) -> Camera:
    return Camera(*(round(random.uniform(*limits), 1) for limits in _CAMERAS[complexity]))


def _colour(ranges: tuple[Range, Range, Range], random: Random) -> str:
    channels = colorsys.hsv_to_rgb(*(random.uniform(*limits) for limits in ranges))
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def _setting(complexity: int, camera: Camera, random: Random) -> Scene:
    building = Building(*(round(random.uniform(*limits), 1) for limits in ((12, 13.5), (12, 13.5), (8.1, 8.5))))
    scene = Scene(building, Surface(PLAIN, "#cfc8bc"), Surface(PLAIN, "#8f9690"), camera)
    if complexity >= 2:
        walls, ground = random.choice(list(WALL_TEXTURES)), random.choice(list(GROUND_TEXTURES))
        scene = replace(
            scene,
            walls=Surface(walls, _colour(_WALL_COLOURS, random)),
            ground=Surface(ground, _colour(_GROUND_COLOURS[ground], random)),
        )
    if complexity >= 4:
        scene = replace(scene, background=_background(building, random))
    if complexity >= 6:
        contrast, brightness = (round(random.uniform(0.5, 1.5), 2) for _ in range(2))
        scene = replace(scene, contrast=contrast, brightness=brightness)
    return scene


def _background(building: Building, random: Random) -> tuple[Item, ...]:
    """Things around the lot. Trees grow only behind it, where they hide nothing."""
    items: list[Item] = []
    count = random.randint(10, 18)
    while len(items) < count:
        x, y = (round(random.uniform(*limits), 1) for limits in ((-30, 20), (-20, 30)))
        behind = x < -building.width - 4.5 or y > building.depth + 4.5
        in_front = x > YARD + 3 or y < -YARD - 3
        if not (behind or in_front) or any(math.dist((x, y, 0), item.position) < 6.5 for item in items):
            continue
        kind = random.choice(("Bush", "Rock") if in_front else ("Tree", "Tree", "Tree", "Bush", "Rock"))
        colours = _colour(_ROCK_COLOURS if kind == "Rock" else _LEAF_COLOURS, random), _colour(_BARK_COLOURS, random)
        size = round(random.uniform(0.8, 1.2), 2)
        model = random.choice(list(MODELS[kind]))
        items.append(Item(kind, model, *colours, (x, y, 0.0), random.choice((0, 45, 90)), (size, size, size)))
    return tuple(items)
