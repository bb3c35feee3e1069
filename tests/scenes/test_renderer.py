import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest

from cemap.domains.buildings.renderer import SceneRenderer
from cemap.domains.buildings.scenes import FEATURES, describe
from cemap.domains.buildings.scenes.staging import stage
from cemap.errors import CemapError
from cemap.rendering.blender import require_blender

SCENES = [describe(FEATURES[level % 3 :: 3], level, seed=level) for level in range(1, 7)]


def _run(program, *arguments, **environment):
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment
    command = [sys.executable, "-c", program, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


@pytest.mark.parametrize("size", [32, 97, 512])
def test_pictures_have_the_size_asked_for(size):
    pictures = SceneRenderer(size, 1).render(SCENES[:1])
    assert (pictures.shape, pictures.dtype) == ((1, size, size, 3), np.uint8)
    assert pictures.std() > 10
    assert SceneRenderer(size, 1).render([]).shape == (0, size, size, 3)


def test_pixels_do_not_depend_on_order_batch_or_thread():
    together = SceneRenderer(64, 2).render(SCENES)
    SceneRenderer(48, 5).render([describe(FEATURES[:8], 5, seed=9)])
    renderer = SceneRenderer(64, 2)
    with ThreadPoolExecutor(3) as pool:
        apart = list(pool.map(lambda scene: renderer.render([scene])[0], SCENES[::-1]))
    np.testing.assert_array_equal(together, apart[::-1])


def test_a_fresh_process_gives_the_same_pixels_in_silence_and_leaves_no_files(tmp_path):
    program = """
import sys, numpy
from cemap.domains.buildings.renderer import SceneRenderer
from cemap.domains.buildings.scenes import Scene
numpy.save(sys.argv[1], SceneRenderer(64, 2).render([Scene.from_json(sys.argv[2])]))
assert "bpy" not in sys.modules
"""
    done = _run(program, str(tmp_path / "pixels.npy"), SCENES[-1].to_json(), TMPDIR=str(tmp_path))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    assert [path.name for path in tmp_path.iterdir()] == ["pixels.npy"]
    np.testing.assert_array_equal(np.load(tmp_path / "pixels.npy")[0], SceneRenderer(64, 2).render(SCENES)[-1])


def test_skipping_shadow_rays_changes_no_pixel_visibly():
    renderer = SceneRenderer(96, 1)
    for staged in map(stage, SCENES):
        traced = replace(staged, exposed=np.zeros_like(staged.exposed))
        difference = np.abs(renderer.shoot(staged).astype(int) - renderer.shoot(traced)).max(axis=2)
        assert np.mean(difference > 2) < 0.002


def test_contrast_and_brightness_scale_the_pixels():
    scene = SCENES[1]
    plain, dim, flat = SceneRenderer(32, 1).render(
        [scene, replace(scene, brightness=0.5), replace(scene, contrast=0.5)]
    )
    np.testing.assert_allclose(dim, plain / 2, atol=0.51)
    np.testing.assert_allclose(flat, plain / 2 + 63.75, atol=0.51)


def test_a_failure_in_blender_is_reported_and_the_next_picture_is_right():
    renderer, staged = SceneRenderer(32, 1), stage(SCENES[0])
    before = renderer.shoot(staged)
    with pytest.raises(RuntimeError, match=r"(?s)Blender stopped.*Traceback"):
        renderer.shoot(replace(staged, colours=staged.colours[:5]))
    np.testing.assert_array_equal(renderer.shoot(staged), before)


@pytest.mark.parametrize(
    ("size", "samples", "message"), [(31, 1, "32 to 512"), (513, 1, "32 to 512"), (96, 0, "1 sample")]
)
def test_bad_settings_are_named(size, samples, message):
    with pytest.raises(CemapError, match=message):
        SceneRenderer(size, samples)


def test_without_bpy_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "bpy", None)
    with pytest.raises(CemapError, match=r'pip install "\.\[render\]"'):
        SceneRenderer(96, 2)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux builds of bpy need system libraries.")
def test_a_missing_library_is_named_with_its_package(monkeypatch):
    def load(name):
        if name == "libXi.so.6":
            raise OSError(name)

    monkeypatch.setattr(ctypes, "CDLL", load)
    with pytest.raises(CemapError, match=r"missing: libXi\.so\.6\. .*apt-get install libxi6$"):
        require_blender()
