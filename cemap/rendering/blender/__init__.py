"""Rendering with Blender's Cycles. This package imports without bpy, which only a child process loads."""

from cemap.rendering.blender.installation import require_blender
from cemap.rendering.blender.renderer import Renderer

__all__ = ["Renderer", "require_blender"]
