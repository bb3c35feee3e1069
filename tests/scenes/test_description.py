import json
import os
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from itertools import combinations
from random import Random

import numpy as np
import pytest

from cemap.domains.buildings.scenes import FEATURES, Scene, describe
from cemap.domains.buildings.scenes.description import PALETTE
from cemap.domains.buildings.scenes.models import MODELS
from cemap.domains.buildings.scenes.staging import item_mesh
from cemap.errors import CemapError

LEVELS = range(1, 7)


@pytest.fixture(scope="module")
def items_by_feature():
    """The objects of each feature in 160 scenes, scene by scene."""
    scenes = {group: [describe(group, 2, seed) for seed in range(160)] for group in (FEATURES[i::4] for i in range(4))}
    return {
        feature: [[item for item in scene.items if item.kind == feature] for scene in scenes[group]]
        for group in scenes
        for feature in group
    }


@pytest.mark.parametrize("complexity", LEVELS)
def test_a_scene_has_exactly_the_features_asked_for(complexity):
    for count in range(13):
        features = Random(count + complexity).sample(FEATURES, count)
        scene = describe(features, complexity, seed=count)
        assert scene.features == set(features)
        assert Scene.from_json(scene.to_json()) == scene


def test_the_same_arguments_give_the_same_scene_in_another_process():
    program = (
        "from cemap.domains.buildings.scenes import *; print(describe(set(FEATURES[::2]), 6, 2**63 - 1).to_json())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7", "PYTHONPATH": os.pathsep.join(sys.path)}
    printed = subprocess.check_output([sys.executable, "-c", program], env=environment, text=True)
    assert Scene.from_json(printed) == describe(FEATURES[::2][::-1], 6, np.int64(2**63 - 1))
    assert Scene.from_json(printed) != describe(FEATURES[::2], 6, -1)


def test_without_takes_one_feature_away_and_moves_nothing():
    scene = describe(["Window", "TiledRoof", "Statue"], 6, seed=3)
    less = scene.without("Window")
    assert less.features == {"TiledRoof", "Statue"}
    assert set(less.items) < set(scene.items)
    assert replace(less, items=scene.items) == scene
    assert less.without("Window") == less


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: describe(["Door", "Moat"], 1, 0), "cannot show Moat"),
        (lambda: describe([], 7, 0), "from 1 to 6"),
        (lambda: describe([], 1, 0).without("truck"), "cannot show truck"),
        (lambda: Scene.from_json("[]"), "not the JSON of a scene"),
        (lambda: Scene.from_json(json.dumps({"version": 0})), "version 0"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(CemapError, match=message):
        call()


@pytest.mark.parametrize(
    ("complexity", "low", "high"),
    [
        *((level, (45, 60, 60), (45, 60, 60)) for level in (1, 2)),
        *((level, (35, 40, 60), (55, 70, 80)) for level in (3, 4)),
        *((level, (10, 15, 60), (80, 80, 120)) for level in (5, 6)),
    ],
)
def test_each_level_adds_its_own_variation(complexity, low, high):
    scenes = [describe([], complexity, seed) for seed in range(300)]
    cameras = np.array([(s.camera.azimuth, s.camera.polar, s.camera.distance) for s in scenes])
    assert np.all((low <= cameras) & (cameras <= high))
    assert cameras.min(axis=0) == pytest.approx(low, abs=2)
    assert cameras.max(axis=0) == pytest.approx(high, abs=2)
    assert len({(s.walls.texture, s.ground.texture) for s in scenes}) == (25 if complexity >= 2 else 1)
    assert {bool(s.background) for s in scenes} == {complexity >= 4}
    for values in ([s.contrast for s in scenes], [s.brightness for s in scenes]):
        assert (min(values), max(values)) == pytest.approx((0.5, 1.5) if complexity == 6 else (1, 1), abs=0.03)


def test_the_setting_does_not_give_the_features_away():
    for seed in range(60):
        assert replace(describe(Random(seed).sample(FEATURES, 6), 6, seed), items=()) == describe([], 6, seed)


@pytest.mark.parametrize("feature", FEATURES)
def test_every_feature_draws_evenly_from_the_same_colours(feature, items_by_feature):
    for part in ("colour", "accent"):
        counts = Counter(getattr(items[0], part) for items in items_by_feature[feature])
        assert set(counts) == set(PALETTE)
        expected = counts.total() / len(PALETTE)
        # Chi-squared with 11 degrees of freedom exceeds 37 once in 10,000 times.
        assert sum((count - expected) ** 2 / expected for count in counts.values()) < 37


@pytest.mark.parametrize("feature", FEATURES)
def test_models_places_and_numbers_vary(feature, items_by_feature):
    scenes = items_by_feature[feature]
    assert {items[0].model for items in scenes} == set(MODELS[feature])
    assert len({items[0].position for items in scenes}) > 20
    numbers = {len(items) for items in scenes}
    assert numbers >= {1, 2, 3, 4} if feature in ("Window", "Awning") else numbers == {1}


def _pierces(a: np.ndarray, b: np.ndarray) -> bool:
    """Whether an edge of the triangles `a` passes through one of the triangles `b`, after Möller and Trumbore."""
    start, step = a.reshape(-1, 1, 3), (np.roll(a, 1, axis=1) - a).reshape(-1, 1, 3)
    first, second, offset = b[:, 1] - b[:, 0], b[:, 2] - b[:, 0], start - b[:, 0]
    p, q = np.cross(step, second), np.cross(offset, first)
    with np.errstate(all="ignore"):
        u, v, t = np.array([(offset * p).sum(2), (step * q).sum(2), (second * q).sum(2)]) / (first * p).sum(2)
        return bool(np.any((u > 0) & (v > 0) & (u + v < 1) & (t > 1e-6) & (t < 1 - 1e-6)))


def _intersect(a: np.ndarray, b: np.ndarray) -> bool:
    if np.any(a.min(axis=(0, 1)) >= b.max(axis=(0, 1))) or np.any(b.min(axis=(0, 1)) >= a.max(axis=(0, 1))):
        return False
    return _pierces(a, b) or _pierces(b, a)


@pytest.mark.parametrize("complexity", LEVELS)
def test_all_sixteen_features_fit_without_intersecting(complexity):
    scene = describe(FEATURES, complexity, seed=complexity)
    meshes = [(item.kind, item_mesh(item).triangles) for item in scene.items + scene.background]
    crossing = {frozenset((a, b)) for (a, one), (b, other) in combinations(meshes, 2) if _intersect(one, other)}
    # Legs, plinths and flues pass through the tiles, which also shows that the check can find an intersection.
    assert crossing == {frozenset(("TiledRoof", kind)) for kind in ("Billboard", "Statue", "Chimney")}
