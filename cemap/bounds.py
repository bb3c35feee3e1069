"""Bounds on a setting, for modules that import without pydantic. It checks them when it reads a study or a manifest."""

from dataclasses import field
from typing import TypeVar

T = TypeVar("T")


def bounded(default: T, least: float, most: float, **metadata: object) -> T:
    """A dataclass's field."""
    return field(default=default, metadata={"ge": least, "le": most, **metadata})
