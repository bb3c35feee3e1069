"""Turn a scene into what a renderer needs: nameless coloured triangles, a camera and a sun."""

from functools import cache, lru_cache

import numpy as np

from cemap.domains.buildings.scenes.camera import pose
from cemap.domains.buildings.scenes.models import model_mesh
from cemap.domains.buildings.scenes.models.roofs import PARAPET
from cemap.domains.buildings.scenes.scene import Item, Scene
from cemap.rendering.mesh import LIGHT, MAIN, METAL, Mesh, area_normals, box, face, join
from cemap.rendering.staged import SUN, StagedScene
from cemap.rendering.textures import REPEAT, TEXTURES

_FIXED_PAINTS = ("#f5f3ee", "#26282e", "#7db8dc", "#9a9da3")  # Light, dark, glass and metal.
_SHADE = 0.42
_HORIZON = 2000.0
_GRID = 48  # Every shadow falls within this many metres of the origin.


def stage(scene: Scene) -> StagedScene:
    building, walls, ground = scene.building, scene.walls, scene.ground
    shell = _shell(building.height).scaled(building.width, building.depth, 1)
    solids = [
        (shell, _palette(walls.colour, walls.colour), walls.texture),
        *((item_mesh(item), _palette(item.colour, item.accent), None) for item in scene.items + scene.background),
    ]
    floor = _ground() + _shadow_catchers([mesh for mesh, _, _ in solids])
    parts = [(floor, _palette(ground.colour, ground.colour), ground.texture), *solids]
    numbers: dict[str | None, int] = {name: number for number, name in enumerate(TEXTURES, start=1)}
    triangles = np.concatenate([mesh.triangles for mesh, _, _ in parts])
    colours = np.concatenate([palette[mesh.paints] for mesh, palette, _ in parts])
    textures = np.concatenate([(mesh.paints == MAIN) * numbers.get(texture, 0) for mesh, _, texture in parts])

    camera = pose(scene.camera)
    normals = area_normals(triangles)
    # A face turned away from both the camera and the sun is not seen and adds nothing to its solid's shadow.
    kept = (np.einsum("nx,nx->n", camera[:3, 3] - triangles[:, 0], normals) > 0) | (normals @ SUN > 0)
    triangles, normals = triangles[kept], normals[kept] / np.linalg.norm(normals[kept], axis=1, keepdims=True)
    x, y, z = triangles.transpose(2, 0, 1) / REPEAT
    level = normals[:, 2:] > 0.5
    uvs = np.stack([np.where(level, x, x + y), np.where(level, y, z)], axis=2)
    exposed = np.arange(len(triangles)) < len(_ground().triangles)
    return StagedScene(triangles, normals, colours[kept], textures[kept], uvs, exposed, camera)


def item_mesh(item: Item) -> Mesh:
    return model_mesh(item.kind, item.model, item.turn).scaled(*item.scale).moved(*item.position)


@lru_cache(maxsize=256)
def _palette(colour: str, accent: str) -> np.ndarray:
    """Linear RGB for each `Paint`."""
    codes = "".join(code[1:] for code in (colour, colour, accent, *_FIXED_PAINTS))
    srgb = np.frombuffer(bytes.fromhex(codes), np.uint8).reshape(-1, 3) / 255
    linear = np.where(srgb < 0.04045, srgb / 12.92, ((srgb + 0.055) / 1.055) ** 2.4)
    linear[1] *= _SHADE
    return linear


@cache
def _ground() -> Mesh:
    return face(MAIN, _HORIZON * np.array([(-1, -1, 0), (1, -1, 0), (1, 1, 0), (-1, 1, 0)]))


def _shadow_catchers(solids: list[Mesh]) -> Mesh:
    """Strips just above the ground that cover every place where a shadow may fall."""
    shaded = np.zeros((2 * _GRID, 2 * _GRID), np.int8)
    for solid in solids:
        corners = solid.triangles.reshape(-1, 3).T
        cells = corners[:2] - np.outer(SUN[:2] / SUN[2], corners[2]) + _GRID
        (left, near), (right, far) = cells.min(axis=1).astype(int), cells.max(axis=1).astype(int)
        shaded[left : right + 1, near : far + 1] = 1
    x, y = np.argwhere(np.diff(shaded, prepend=0, append=0)).T - _GRID
    x, near, far, z = x[::2], y[::2], y[1::2], np.full(len(x) // 2, 0.004)
    strips = np.array([(x, near, z), (x + 1, near, z), (x + 1, far, z), (x, far, z)]).transpose(2, 0, 1)
    return Mesh(strips[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3, 3), np.full(2 * len(strips), MAIN))


@lru_cache(maxsize=8)
def _shell(height: float) -> Mesh:
    """The bare building on a square of side 1: walls, a flat roof and the parapet around it."""
    floor = height - PARAPET
    parapet = box(LIGHT, (-0.5, 0.47), (-0.5, -0.47), (floor, height))
    return join(
        box(MAIN, 0.5, 0.5, (0, floor - 0.01)),
        box(METAL, 0.499, 0.499, (floor - 0.01, floor)),
        *(parapet.turned(turn) for turn in (0, 90, 180, 270)),
    ).moved(-0.5, 0.5)
