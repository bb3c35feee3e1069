from itertools import combinations

import numpy as np
import pytest
from PIL import Image, ImageDraw

from cemap.domains.buildings.scenes import FEATURES
from cemap.domains.buildings.scenes.models import MODELS, model_mesh
from cemap.domains.buildings.scenes.models.roofs import RIDGE
from cemap.rendering.mesh import DARK, GLASS, LIGHT, MAIN, METAL, area_normals, box, taper, tube


def _meshes(feature):
    return [model_mesh(feature, model, 0) for model in MODELS[feature]]


def _silhouettes(mesh):
    """From the front and from the side, at 10 pixels a metre."""
    views = [Image.new("1", (200, 200)) for _ in range(2)]
    for axis, view in enumerate(views):
        for triangle in mesh.triangles[:, :, [axis, 2]] * 10 + 100:
            ImageDraw.Draw(view).polygon(triangle.ravel().tolist(), fill=1)
    return np.array([np.asarray(view) for view in views])


@pytest.mark.parametrize("feature", FEATURES)
def test_five_models_differ_in_outline(feature):
    silhouettes = list(map(_silhouettes, _meshes(feature)))
    assert len(silhouettes) == 5
    assert max((a & b).sum() / (a | b).sum() for a, b in combinations(silhouettes, 2)) < 0.93


@pytest.mark.parametrize("paint", [LIGHT, DARK, GLASS, METAL])
def test_no_fixed_colour_belongs_to_few_features(paint):
    assert sum(any(paint in mesh.paints for mesh in _meshes(feature)) for feature in FEATURES) >= 4


def test_tiled_roofs_stay_below_what_stands_on_them():
    assert max(mesh.triangles[..., 2].max() for mesh in _meshes("TiledRoof")) <= RIDGE


@pytest.mark.parametrize(
    ("solid", "volume"),
    [
        (box(MAIN, 1, (2, 5), (0, 4)), 24),
        (box(MAIN, (1, 2), 1, 1).paired("x").turned(30).leaning(0.3, 1), 8),
        (taper(MAIN, (1, 1, 0), (0, 0, 3)), 4),
        (tube(MAIN, 1, (0, 0, 0), (0, 0, 5), (0, 4, 5), sides=4), 18),
    ],
)
def test_solids_are_closed_and_face_outwards(solid, volume):
    normals = area_normals(solid.triangles)
    assert normals.sum(axis=0) == pytest.approx(0, abs=1e-9)
    assert np.sum(normals * solid.triangles[:, 0]) / 3 == pytest.approx(volume)
