"""Procedural scenes of buildings: described as plain data, then staged as triangles. Nothing here needs Blender."""

from cemap.domains.buildings.scenes.description import describe
from cemap.domains.buildings.scenes.models import FEATURES
from cemap.domains.buildings.scenes.scene import SCENES_VERSION, Scene

__all__ = ["FEATURES", "SCENES_VERSION", "Scene", "describe"]
