"""The guarantee that `describe` gives from its estimate, checked against Blender's pixels at 96 px."""

from dataclasses import replace
from itertools import product
from random import Random

import numpy as np
import pytest

from cemap.domains.buildings.renderer import SceneRenderer
from cemap.domains.buildings.scenes import FEATURES, describe
from cemap.domains.buildings.scenes.placement import arrange
from cemap.domains.buildings.scenes.scene import Camera, Item
from cemap.domains.buildings.scenes.staging import StagedScene, item_mesh, stage
from cemap.domains.buildings.scenes.visibility import LEAST_SHARE, ON_ROOF
from cemap.rendering.mesh import area_normals


def _area(item, obstacles, camera):
    """How many pixels show the item, by a render of it in red among black obstacles."""
    own = item_mesh(item).triangles
    triangles = np.concatenate([own, obstacles])
    count, normals = len(triangles), area_normals(triangles)
    colours = np.outer(np.arange(count) < len(own), (1.0, 0, 0))
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    staged = StagedScene(
        triangles, normals, colours, np.zeros(count), np.zeros((count, 3, 2)), np.ones(count, bool), camera
    )
    red, green, _ = SceneRenderer(96, 1).shoot(staged).transpose(2, 0, 1)
    return int(np.sum((red > 0) & (green == 0)))


def measure(scene, feature):
    """The pixels that show a feature's first object, and their share of what would show with nothing in the way."""
    item = next(item for item in scene.items if item.kind == feature)
    rest = stage(replace(scene, items=tuple(other for other in scene.items if other is not item)))
    tiles = [item_mesh(other).triangles for other in scene.items if other.kind == "TiledRoof" and feature in ON_ROOF]
    pixels = _area(item, rest.triangles, rest.camera)
    return pixels, pixels / _area(item, np.concatenate([np.empty((0, 3, 3)), *tiles]), rest.camera)


def _assert_visible(scene, features):
    renderer = SceneRenderer(96, 1)
    picture = renderer.render([scene])[0].astype(int)
    for feature in features:
        pixels, share = measure(scene, feature)
        assert share >= 0.5, feature
        assert pixels >= 16 * (60 / scene.camera.distance) ** 2, feature
        changed = np.abs(renderer.render([scene.without(feature)])[0] - picture).max(axis=2) > 8
        assert changed.sum() >= 4, feature


@pytest.mark.parametrize("complexity", range(1, 7))
def test_every_feature_shows_in_a_full_scene(complexity):
    _assert_visible(describe(FEATURES, complexity, seed=complexity), FEATURES[complexity % 2 :: 2])


@pytest.mark.parametrize("corner", list(product((10, 80), (15, 80), (60, 120))))
def test_every_feature_shows_from_the_extreme_cameras(corner):
    random = Random(sum(corner))
    features = random.sample(FEATURES, 16)
    for part in (features[:6], features[6:11], features[11:]):
        scene = replace(describe(part, 6, seed=sum(corner)), camera=Camera(*corner))
        unplaced = [Item(i.kind, i.model, i.colour, i.accent) for i in {i.kind: i for i in scene.items}.values()]
        items = next(filter(None, (arrange(scene, unplaced, [], LEAST_SHARE, random) for _ in range(25))))
        _assert_visible(replace(scene, items=items), part)
