"""Milliseconds a picture on one core: cemap's renderer against a plain bpy loop over the same scenes.

python benchmarks/render.py --size 96 --samples 2
"""

import argparse
import math
import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from cemap.domains.buildings.blender import Renderer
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

    starts = []
    with TemporaryDirectory() as folder:
        world.render.filepath = str(Path(folder) / "picture.png")
        for scene in [scenes[0], *scenes]:
            starts.append(time.perf_counter())
            staged = stage(scene)
            corners = staged.triangles.reshape(-1, 3)
            mesh = holder.data = bpy.data.meshes.new("scene")
            mesh.from_pydata(corners.tolist(), [], np.arange(len(corners)).reshape(-1, 3).tolist())
            mesh.attributes.new("colour", "FLOAT_VECTOR", "FACE").data.foreach_set("vector", staged.colours.ravel())
            mesh.materials.append(material)
            world.camera.matrix_world = Matrix(staged.camera.tolist())
            bpy.ops.render.render(write_still=True)
            np.asarray(Image.open(world.render.filepath))
    return (time.perf_counter() - starts[1]) / len(scenes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"size": 96, "samples": 2, "complexity": 2, "features": 6, "scenes": 300}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})  # Children inherit it.

    def draw(seeds: range) -> list[Scene]:
        return [describe(Random(seed).sample(FEATURES, options.features), options.complexity, seed) for seed in seeds]

    renderer = Renderer(options.size, options.samples)
    renderer.render(draw(range(-200, 0))[:2])  # Starts Blender and builds the models, both once a process.
    start = time.perf_counter()
    scenes = draw(range(options.scenes))
    describing = (time.perf_counter() - start) / len(scenes)
    renderer.render(scenes)
    total = (time.perf_counter() - start) / len(scenes)
    print(f"cemap: {1000 * total:.0f} ms, of which {1000 * describing:.0f} ms describe the scene")

    for name, denoise in (("plain bpy loop", True), ("plain bpy loop, denoiser off", False)):
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            plain = pool.submit(plain_loop, scenes[:20], options.size, options.samples, denoise).result()
        print(f"{name}: {1000 * plain:.0f} ms, {plain / total:.1f} times as long")


if __name__ == "__main__":
    main()
