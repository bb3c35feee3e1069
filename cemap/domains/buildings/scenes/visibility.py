"""Which objects fit into a scene: none may touch another, or hide too much of one.

An object is stood in for twice. As an obstacle it is a few stacked boxes that enclose it, so what it hides is
overestimated. As something to see it is a fixed set of points spread over its surface.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise, product

import numpy as np

from cemap.domains.buildings.scenes.camera import pose, project
from cemap.domains.buildings.scenes.models import model_mesh
from cemap.domains.buildings.scenes.models.roofs import PARAPET, RIDGE
from cemap.domains.buildings.scenes.scene import Item, Scene
from cemap.rendering.mesh import area_normals

_POINTS = 160
_LAYERS = 5
_FRAME = 0.98  # Points keep this far inside the picture, whose edge is at 1.
LEAST_SHARE = 0.6  # Of an object's area in the picture, at least this much is hidden by nothing.
# An object covers at least this many pixels of a picture 96 px wide from 60 m, and a quarter of them from 120 m.
_PIXELS = 24
# These pass through a tiled roof, as a real chimney does. Only what rises above its ridge counts.
ON_ROOF = frozenset({"Billboard", "Statue", "Chimney"})


# The search calls this module dozens of times a scene. Arrays have xyz first, where NumPy reduces small ones fastest.
@dataclass(frozen=True, eq=False)
class _Proxy:
    boxes: np.ndarray  # (low and high, xyz, layers)
    corners: np.ndarray  # (xyz, 8 * layers), of the boxes
    points: np.ndarray  # (xyz, n)
    normals: np.ndarray  # (xyz, n), of length 1


@cache
def _proxy(kind: str, model: str, turn: int) -> _Proxy:
    triangles = model_mesh(kind, model, turn).triangles
    low, high = triangles.min(axis=1), triangles.max(axis=1)
    boxes = []
    for bottom, top in pairwise(np.linspace(low[:, 2].min(), high[:, 2].max(), _LAYERS + 1)):
        inside = (low[:, 2] <= top) & (high[:, 2] >= bottom)
        boxes.append([[*low[inside, :2].min(axis=0), bottom], [*high[inside, :2].max(axis=0), top]])
    corners = [corner for box in boxes for corner in product(*zip(*box, strict=True))]

    floor = RIDGE + 0.01 if kind in ON_ROOF else -np.inf
    triangles = triangles[high[:, 2] > floor]
    normals = area_normals(triangles)
    areas = np.linalg.norm(normals, axis=1)
    steps = np.arange(_POINTS) + 0.5
    chosen = np.searchsorted(np.cumsum(areas), steps / _POINTS * areas.sum())
    # Multiples of irrational numbers spread the points evenly within the triangles.
    out, along = np.sqrt(steps * 0.7548776662 % 1), steps * 0.5698402910 % 1
    points = np.einsum("nc,ncx->nx", np.stack([1 - out, out * (1 - along), out * along], axis=1), triangles[chosen])
    kept = points[:, 2] > floor
    arrays = boxes, corners, points[kept], (normals[chosen] / areas[chosen, None])[kept]
    return _Proxy(*(np.moveaxis(np.array(array), 0, -1).copy() for array in arrays))


@cache
def extent(kind: str, model: str, turn: int) -> tuple[list[float], list[float]]:
    """The low and high corners of the box around a model."""
    corners = _proxy(kind, model, turn).corners
    return corners.min(axis=1).tolist(), corners.max(axis=1).tolist()


def _placed(points: np.ndarray, item: Item) -> np.ndarray:
    scale, position = np.array((item.scale, item.position))[:, :, None]
    return points * scale + position


def _blocked(eye: np.ndarray, points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each point, whether a box lies between it and the eye: the slab test."""
    low, high = (boxes - eye)[..., None] / (points - eye + 1e-12)[:, None]
    enter, leave = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
    return (enter < np.minimum(leave, 1 - 1e-6)).any(axis=0)


def _touch(boxes: np.ndarray, others: np.ndarray) -> bool:
    low, high = boxes[..., None]
    return bool(((low < others[1, :, None]) & (high > others[0, :, None])).all(axis=0).any())


@dataclass(frozen=True, eq=False)
class _Sight:
    """A placed object, and those of its points that the camera still sees."""

    boxes: np.ndarray
    outline: tuple[float, ...]  # Left, bottom, right and top of the boxes in the picture.
    points: np.ndarray
    shares: np.ndarray  # Each point's part of the object's area in the picture.
    pixels: np.ndarray

    def meets(self, other: "_Sight") -> bool:
        a, b = self.outline, other.outline
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]

    def behind(self, boxes: np.ndarray, eye: np.ndarray) -> "_Sight":
        kept = ~_blocked(eye, self.points, boxes)
        if kept.all():
            return self
        return _Sight(self.boxes, self.outline, self.points[:, kept], self.shares[kept], self.pixels[kept])


class Lot:
    """A scene being filled, in which at least `share` of every object stays in view."""

    def __init__(self, scene: Scene, share: float) -> None:
        self.items: list[Item] = []
        self._share = share
        self._pose = pose(scene.camera)
        self._eye = self._pose[:3, 3:]
        self._least_pixels = _PIXELS * (60 / scene.camera.distance) ** 2
        building = scene.building
        walls = np.array([(-building.width, 0, 0), (0, building.depth, building.height)])[..., None]
        background = [_placed(_proxy(item.kind, item.model, item.turn).boxes, item) for item in scene.background]
        self._setting = np.dstack([walls, *background])
        # What no object may enter. The walls give a little, for things are mounted on them and stand on the roof.
        self._solids = self._setting.copy()
        self._solids[:, :, 0] += ((0, 0.01, 0), (-0.01, 0, -0.01 - PARAPET))
        self._sights: list[_Sight] = []

    def add(self, item: Item) -> bool:
        """Add the item if it fits, and say whether it did."""
        proxy = _proxy(item.kind, item.model, item.turn)
        boxes = _placed(proxy.boxes, item)
        if _touch(boxes, self._solids) or (sight := self._look_at(item, proxy, boxes)) is None:
            return False
        # Objects that are apart in the picture cannot hide each other, and most pairs are.
        near = [index for index, other in enumerate(self._sights) if other.meets(sight)]
        obstacles = np.concatenate([self._setting, *(self._sights[index].boxes for index in near)], axis=2)
        sights = [*self._sights, sight.behind(obstacles, self._eye)]
        if not self._enough(sights[-1], self._share):
            return False
        for index in near:
            sights[index] = self._sights[index].behind(boxes, self._eye)
            # A roof is meant to be stood on and an awning to cover an opening, so only the guarantee limits those.
            meant = self.items[index].kind == "TiledRoof" or item.kind == "Awning"
            changed = sights[index] is not self._sights[index]
            if changed and not self._enough(sights[index], LEAST_SHARE if meant else self._share):
                return False
        self.items.append(item)
        self._sights = sights
        if item.kind != "TiledRoof":
            self._solids = np.concatenate([self._solids, boxes], axis=2)
        return True

    def _look_at(self, item: Item, proxy: _Proxy, boxes: np.ndarray) -> _Sight | None:
        """The item on its own, or None if it leaves the picture. Only a roof, which cannot move, may lose a corner."""
        points = _placed(proxy.points, item)
        places = project(points, self._pose)
        inside = np.abs(places).max(axis=0) <= _FRAME
        if item.kind != "TiledRoof" and not inside.all():
            return None
        facing = np.maximum(((self._eye - points) * proxy.normals).sum(axis=0), 0)
        seen = (facing * inside).nonzero()[0]
        corners = project(_placed(proxy.corners, item), self._pose)
        outline = (*corners.min(axis=1).tolist(), *corners.max(axis=1).tolist())
        column, row = np.floor(48 * places)
        return _Sight(boxes, outline, points[:, seen], facing[seen] / facing.sum(), (96 * row + column)[seen])

    def _enough(self, sight: _Sight, share: float) -> bool:
        return sight.shares.sum() >= share and len(set(sight.pixels.tolist())) >= self._least_pixels
