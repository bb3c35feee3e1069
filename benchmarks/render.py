"""Milliseconds a picture on one core: cemap's renderer against a plain bpy loop over the same scenes.

Each figure is the best of several passes, as with timeit, because other work on the machine only adds time.

    python benchmarks/render.py --size 96 --samples 2
"""

import argparse
import math
import os
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from timeit import repeat

import numpy as np
from PIL import Image

from cemap.domains.buildings.renderer import SceneRenderer
from cemap.domains.buildings.scenes import FEATURES, Scene, describe
from cemap.domains.buildings.scenes.camera import HALF_VIEW
from cemap.domains.buildings.scenes.staging import stage


def plain_loop(scenes: list[Scene], size: int, samples: int, denoise: bool) -> float:
    """Seconds a picture as a first script would render it: default Cycles, a new mesh each time, no textures."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    import bpy
    from mathutils import Matrix

    world = bpy.context.scene
    world.render.engine = "CYCLES"
    world.render.resolution_x = world.render.resolution_y = size
    world.cycles.samples, world.cycles.use_denoising = samples, denoise
    world.camera.data.angle, world.camera.data.clip_end = 2 * math.atan(HALF_VIEW), 5000
    sun, holder = bpy.data.objects["Light"].data, bpy.data.objects["Cube"]
    sun.type, sun.energy = "SUN", 3
    material = holder.active_material
    attribute = material.node_tree.nodes.new("ShaderNodeAttribute")
    attribute.attribute_name = "colour"
    material.node_tree.links.new(attribute.outputs["Color"], material.node_tree.nodes["Principled BSDF"].inputs[0])

    def render_all() -> None:
        for scene in scenes:
            staged = stage(scene)
            corners = staged.triangles.reshape(-1, 3)
            mesh = holder.data = bpy.data.meshes.new("scene")
            mesh.from_pydata(corners.tolist(), [], np.arange(len(corners)).reshape(-1, 3).tolist())
            mesh.attributes.new("colour", "FLOAT_VECTOR", "FACE").data.foreach_set("vector", staged.colours.ravel())
            mesh.materials.append(material)
            world.camera.matrix_world = Matrix(staged.camera.tolist())
            bpy.ops.render.render(write_still=True)
            np.asarray(Image.open(world.render.filepath))

    with TemporaryDirectory() as folder:
        world.render.filepath = str(Path(folder) / "picture.png")
        return min(repeat(render_all, number=1, repeat=3)) / len(scenes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"size": 96, "samples": 2, "complexity": 2, "features": 6, "scenes": 40}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Children inherit it.

    def draw() -> list[Scene]:
        seeds = range(options.scenes)
        return [describe(Random(seed).sample(FEATURES, options.features), options.complexity, seed) for seed in seeds]

    renderer, scenes = SceneRenderer(options.size, options.samples), draw()
    describing = min(repeat(draw, number=1, repeat=8)) / len(scenes)
    total = min(repeat(lambda: renderer.render(draw()), number=1, repeat=8)) / len(scenes)
    print(f"cemap: {1000 * total:.0f} ms, of which {1000 * describing:.0f} ms describe the scene")

    for name, denoise in (("plain bpy loop", True), ("plain bpy loop, denoiser off", False)):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            plain = pool.submit(plain_loop, scenes[:8], options.size, options.samples, denoise).result()
        print(f"{name}: {1000 * plain:.0f} ms, {plain / total:.1f} times as long")


if __name__ == "__main__":
    main()
