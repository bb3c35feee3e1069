"""Meshes, textures and Blender, for any domain."""
