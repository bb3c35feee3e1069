"""Mappers for concepts that have few labels."""
