"""A scene as plain data: every choice that was made, and no geometry.

Lengths are in metres, angles in degrees and colours are sRGB `#rrggbb`. The origin is the foot of the building's
nearest corner. Its front wall runs along -x and faces -y, its side wall runs along +y and faces +x, and z is up.
"""

import json
from dataclasses import asdict, dataclass, replace
from typing import Any

from cemap.domains.buildings.scenes.models import check_features
from cemap.errors import CemapError

# Part of cache keys. Raise it whenever the same arguments would give other pixels than in the last release.
SCENES_VERSION = 1

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Camera:
    """Azimuth 0 faces the front wall and 90 the side wall. Polar 0 looks straight down."""

    azimuth: float
    polar: float
    distance: float


@dataclass(frozen=True)
class Surface:
    texture: str
    colour: str


@dataclass(frozen=True)
class Building:
    width: float
    depth: float
    height: float


@dataclass(frozen=True)
class Item:
    """One object: its model is turned about z, scaled along the scene's axes and moved to `position`."""

    kind: str
    model: str
    colour: str
    accent: str
    position: Vector = (0.0, 0.0, 0.0)
    turn: int = 0
    scale: Vector = (1.0, 1.0, 1.0)


@dataclass(frozen=True)
class Scene:
    building: Building
    walls: Surface
    ground: Surface
    camera: Camera
    items: tuple[Item, ...] = ()
    background: tuple[Item, ...] = ()
    contrast: float = 1.0
    brightness: float = 1.0

    @property
    def features(self) -> frozenset[str]:
        return frozenset(item.kind for item in self.items)

    def without(self, feature: str) -> "Scene":
        """The same scene with every object of one feature taken away. Nothing else moves."""
        check_features([feature])
        return replace(self, items=tuple(item for item in self.items if item.kind != feature))

    def to_json(self) -> str:
        return json.dumps({"version": SCENES_VERSION, **asdict(self)}, separators=(",", ":"))

    @classmethod
    def from_json(cls, text: str) -> "Scene":
        try:
            data = json.loads(text)
            if data["version"] != SCENES_VERSION:
                raise CemapError(
                    f"This scene has version {data['version']}, and this cemap draws version {SCENES_VERSION}. "
                    "Render the data set again."
                )
            return cls(
                building=Building(**data["building"]),
                walls=Surface(**data["walls"]),
                ground=Surface(**data["ground"]),
                camera=Camera(**data["camera"]),
                items=tuple(map(_item, data["items"])),
                background=tuple(map(_item, data["background"])),
                contrast=data["contrast"],
                brightness=data["brightness"],
            )
        except (ValueError, KeyError, TypeError) as error:
            raise CemapError(f"This is not the JSON of a scene ({error!r}).") from error


def _item(data: dict[str, Any]) -> Item:
    return Item(**{**data, "position": tuple(data["position"]), "scale": tuple(data["scale"])})
