"""One Blender scene, set up once and refilled for each picture.

All triangles form one mesh. Light is a hard sun, traced by Cycles, and an ambient term that each face emits. Neither
needs random rays, so pictures have no noise, and samples only smooth the edges.
"""

import math
from tempfile import NamedTemporaryFile
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix, Vector
from PIL import Image

from cemap.rendering.staged import HALF_VIEW, SUN, StagedScene
from cemap.rendering.textures import TEXTURES

_SKY = (0.62, 0.76, 0.9)
_SUN_COLOUR = np.array([1.0, 0.95, 0.85])
_SUN_STRENGTH = 0.62  # What a white face turned to the sun reflects of it.
_AMBIENT_COLOUR = np.array([1.0, 1.03, 1.12])


class Studio:
    def __init__(self) -> None:
        bpy.ops.wm.read_factory_settings(use_empty=True)
        self._scene = bpy.context.scene
        _configure(self._scene)
        self._scene.world = bpy.data.worlds.new("sky")
        self._scene.world.color = _SKY
        self._scene.world.cycles.sampling_method = "NONE"
        self._scene.world.cycles_visibility.diffuse = False

        lens = bpy.data.cameras.new("camera")
        lens.angle = 2 * math.atan(HALF_VIEW)
        lens.clip_end = 5000
        self._scene.camera = self._add(lens)

        sun = bpy.data.lights.new("sun", "SUN")
        # Faces reflect the sun with the ambient tint already in their colour, so the lamp takes it out again.
        sun.angle, sun.color, sun.energy = 0, _SUN_COLOUR / _AMBIENT_COLOUR, _SUN_STRENGTH * math.pi
        sun.cycles.use_multiple_importance_sampling = False
        self._add(sun).rotation_euler = Vector(SUN).to_track_quat("Z", "Y").to_euler()

        self._mesh = bpy.data.meshes.new("stage")
        for pattern in (None, *TEXTURES.values()):
            self._mesh.materials.append(_material(pattern))
        # Even with no bounces Cycles follows one diffuse ray, in which emitting faces would show as reflections.
        self._add(self._mesh).visible_diffuse = False

    def shoot(self, stage: StagedScene, size: int, samples: int) -> np.ndarray:
        self._fill(stage)
        scene = self._scene
        scene.camera.matrix_world = Matrix(stage.camera.tolist())
        scene.render.resolution_x = scene.render.resolution_y = size
        scene.cycles.samples = samples
        # Without a display, bpy gives a render's pixels only through a file. BMP costs nothing to encode.
        with NamedTemporaryFile(prefix="cemap-", suffix=".bmp") as file:
            scene.render.filepath = file.name
            bpy.ops.render.render(write_still=True)
            with Image.open(file.name) as picture:
                return np.asarray(picture)

    def _add(self, data: Any) -> Any:
        holder = bpy.data.objects.new(data.name, data)
        self._scene.collection.objects.link(holder)
        return holder

    def _fill(self, stage: StagedScene) -> None:
        mesh, count = self._mesh, len(stage.triangles)
        mesh.clear_geometry()
        mesh.vertices.add(3 * count)
        mesh.loops.add(3 * count)
        mesh.polygons.add(count)
        # foreach_set copies a buffer at once only if its type is Blender's own: float32 or int32.
        corners = np.arange(3 * count, dtype=np.int32)
        mesh.attributes["position"].data.foreach_set("vector", stage.triangles.astype(np.float32).ravel())
        mesh.attributes[".corner_vert"].data.foreach_set("value", corners)
        mesh.polygons.foreach_set("loop_start", corners[::3].copy())
        for name, kind, domain, field, values in (
            ("light", "FLOAT_COLOR", "FACE", "color", _light(stage).astype(np.float32)),
            ("material_index", "INT", "FACE", "value", stage.textures.astype(np.int32)),
            ("place", "FLOAT2", "CORNER", "vector", stage.uvs.astype(np.float32)),
        ):
            mesh.attributes.new(name, kind, domain).data.foreach_set(field, values.ravel())
        mesh.shade_flat()
        mesh.update()


def _light(stage: StagedScene) -> np.ndarray:
    """For each face, the colour that it emits, and the factor from that to the colour that reflects the sun.

    The factor is 0 where there is no shadow to find: on faces turned away from the sun, and on exposed ones, which
    emit their sunlight too. Cycles then skips the shadow and bounce rays, two thirds of its work.
    """
    ambient = (0.47 + stage.normals @ (0.13, 0.0, 0.04))[:, None]
    sunward = (stage.normals @ SUN)[:, None].clip(0)
    exposed = stage.exposed[:, None]
    emitted = ambient * _AMBIENT_COLOUR + exposed * sunward * _SUN_STRENGTH * _SUN_COLOUR
    return np.hstack([stage.colours * emitted, ((sunward > 0) & ~exposed) / ambient])


def _configure(scene: Any) -> None:
    render, cycles = scene.render, scene.cycles
    render.engine = "CYCLES"
    render.threads_mode, render.threads = "FIXED", 1
    render.use_persistent_data = True
    render.use_compositing = render.use_sequencer = False
    render.dither_intensity = 0
    render.image_settings.file_format, render.image_settings.color_mode = "BMP", "RGB"
    scene.view_settings.view_transform = "Standard"
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_light_tree = cycles.use_auto_tile = False
    cycles.max_bounces = 0
    cycles.pixel_filter_type = "BOX"
    # With no scrambling every pixel is sampled at the same offsets: edges come out even, not frayed, and sooner.
    cycles.sampling_pattern = "TABULATED_SOBOL"
    cycles.auto_scrambling_distance, cycles.scrambling_distance = False, 0


def _material(pattern: np.ndarray | None) -> Any:
    material = bpy.data.materials.new("surface")
    material.use_nodes = True
    material.cycles.emission_sampling = "NONE"  # Or every triangle would be sampled as a lamp.
    tree = material.node_tree
    tree.nodes.clear()

    def node(kind: str, inputs: dict[int | str, Any], **settings: Any) -> Any:
        made = tree.nodes.new(f"ShaderNode{kind}")
        for name, value in settings.items():
            setattr(made, name, value)
        for socket, source in inputs.items():
            tree.links.new(source, made.inputs[socket])
        return made.outputs

    light = node("Attribute", {}, attribute_name="light")
    colour = light["Color"]
    if pattern is not None:
        place = node("Attribute", {}, attribute_name="place")["Vector"]
        texel = node("TexImage", {0: place}, image=_image(pattern))["Color"]
        colour = node("VectorMath", {0: colour, 1: texel}, operation="MULTIPLY")[0]
    albedo = node("VectorMath", {0: colour, "Scale": light["Alpha"]}, operation="SCALE")[0]
    both = node("AddShader", {0: node("Emission", {0: colour})[0], 1: node("BsdfDiffuse", {0: albedo})[0]})
    node("OutputMaterial", {0: both[0]})
    return material


def _image(pattern: np.ndarray) -> Any:
    image = bpy.data.images.new("pattern", *pattern.shape, float_buffer=True, is_data=True)
    image.pixels.foreach_set(np.dstack([pattern, pattern, pattern, np.ones_like(pattern)]).astype(np.float32).ravel())
    return image
