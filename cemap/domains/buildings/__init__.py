"""Rendered buildings, after the Arch-MAX data sets. Internal."""
