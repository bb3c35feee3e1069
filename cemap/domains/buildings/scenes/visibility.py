"""Which objects fit into a scene: none may touch another, or hide too much of one.

An object is stood in for twice. As an obstacle it is a few stacked boxes that enclose it, so what it hides is
overestimated. As something to see it is a fixed set of points spread over its surface.
"""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

import numpy as np

from cemap.domains.buildings.scenes.camera import pose, project
from cemap.domains.buildings.scenes.mesh import area_normals
from cemap.domains.buildings.scenes.models import model_mesh
from cemap.domains.buildings.scenes.models.roofs import RIDGE
from cemap.domains.buildings.scenes.scene import Item, Scene

_POINTS = 160
_LAYERS = 5
_GAP = 0.02
_IN_FRAME = 0.9  # The least share of an object that is inside the picture.
# An object covers at least this many pixels of a picture 96 px wide from 60 m, and a quarter of them from 120 m.
_PIXELS = 24
# These pass through a tiled roof, as a real chimney does. Only what rises above its ridge counts.
ON_ROOF = frozenset({"Billboard", "Statue", "Chimney"})


@dataclass(frozen=True, eq=False)
class _Proxy:
    boxes: np.ndarray  # (layers, low and high, xyz)
    points: np.ndarray  # (n, xyz)
    normals: np.ndarray  # (n, xyz), of length 1


@cache
def _proxy(kind: str, model: str, turn: int) -> _Proxy:
    triangles = model_mesh(kind, model, turn).triangles
    low, high = triangles.min(axis=1), triangles.max(axis=1)
    boxes = []
    for bottom, top in pairwise(np.linspace(low[:, 2].min(), high[:, 2].max(), _LAYERS + 1)):
        inside = (low[:, 2] <= top) & (high[:, 2] >= bottom)
        boxes.append([[*low[inside, :2].min(axis=0), bottom], [*high[inside, :2].max(axis=0), top]])

    if kind in ON_ROOF:
        triangles = triangles[high[:, 2] > RIDGE + 0.01]
    normals = area_normals(triangles)
    areas = np.linalg.norm(normals, axis=1)
    steps = np.arange(_POINTS) + 0.5
    chosen = np.searchsorted(np.cumsum(areas), steps / _POINTS * areas.sum())
    # Multiples of irrational numbers spread the points evenly within the triangles.
    out, along = np.sqrt(steps * 0.7548776662 % 1), steps * 0.5698402910 % 1
    points = np.einsum("nc,ncx->nx", np.stack([1 - out, out * (1 - along), out * along], axis=1), triangles[chosen])
    kept = points[:, 2] > (RIDGE if kind in ON_ROOF else -np.inf)
    return _Proxy(np.array(boxes), points[kept], (normals[chosen] / areas[chosen, None])[kept])


def bounds(item: Item) -> np.ndarray:
    """Boxes (n, low and high, xyz) that enclose the item."""
    return _proxy(item.kind, item.model, item.turn).boxes * item.scale + item.position


def _blocked(eye: np.ndarray, points: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """For each point, whether a box lies between it and the eye: the slab test, with axes (xyz, box, point)."""
    inverse = 1 / (points - eye + 1e-12).T[:, None, :]
    low, high = ((boxes[:, side] - eye).T[:, :, None] * inverse for side in (0, 1))
    enter, leave = np.minimum(low, high).max(axis=0), np.maximum(low, high).min(axis=0)
    return ((enter < leave) & (enter < 1 - 1e-6)).any(axis=0)


@dataclass(frozen=True, eq=False)
class _Sight:
    """The points of one object that the camera still sees."""

    points: np.ndarray
    shares: np.ndarray  # Of the object's side towards the camera, as the camera sees it.
    pixels: np.ndarray

    def only(self, kept: np.ndarray) -> "_Sight":
        return _Sight(self.points[kept], self.shares[kept], self.pixels[kept])


class Lot:
    """A scene being filled, in which at least `share` of every object stays in view."""

    def __init__(self, scene: Scene, share: float) -> None:
        self.items: list[Item] = []
        self._share = share
        self._pose = pose(scene.camera)
        self._eye = self._pose[:3, 3]
        self._least_pixels = _PIXELS * (60 / scene.camera.distance) ** 2
        building = scene.building
        self._walls = np.array([[[-building.width, 0, 0], [0, building.depth, building.height]]])
        self._obstacles = np.concatenate([self._walls, *map(bounds, scene.background)])
        self._solids = self._obstacles[1:]
        self._sights: list[_Sight] = []

    def add(self, item: Item) -> bool:
        """Add the item if it fits, and say whether it did."""
        boxes = bounds(item)
        if self._touches(item, boxes):
            return False
        sight = self._look_at(item)
        if sight.shares.sum() < _IN_FRAME:
            return False
        sights = [sight.only(~_blocked(self._eye, sight.points, self._obstacles))]
        if not self._enough(sights[0]):
            return False
        for other in self._sights:
            hidden = _blocked(self._eye, other.points, boxes)
            sights.append(other.only(~hidden) if hidden.any() else other)
            if sights[-1] is not other and not self._enough(sights[-1]):
                return False
        self.items.append(item)
        self._sights = sights
        self._obstacles = np.concatenate([self._obstacles, boxes])
        if item.kind != "TiledRoof":
            self._solids = np.concatenate([self._solids, boxes])
        return True

    def _touches(self, item: Item, boxes: np.ndarray) -> bool:
        def overlap(others: np.ndarray, gap: float) -> bool:
            near = (boxes[:, None, 0] < others[:, 1] + gap) & (boxes[:, None, 1] > others[:, 0] - gap)
            return bool(near.all(axis=2).any())

        return overlap(self._solids, _GAP) or (item.kind not in ON_ROOF and overlap(self._walls, -_GAP))

    def _look_at(self, item: Item) -> _Sight:
        proxy = _proxy(item.kind, item.model, item.turn)
        points = proxy.points * item.scale + item.position
        facing = np.einsum("nx,nx->n", self._eye - points, proxy.normals).clip(0)
        places = project(points, self._pose)
        sight = _Sight(points, facing / facing.sum(), np.floor(48 * places + 48) @ (1, 96))
        return sight.only((facing > 0) & (np.abs(places).max(axis=1) < 1))

    def _enough(self, sight: _Sight) -> bool:
        return sight.shares.sum() >= self._share and len(set(sight.pixels.tolist())) >= self._least_pixels
