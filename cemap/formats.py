"""The JSON manifests of stored things. Each opens with its format's name and version."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cemap.errors import CemapError

if TYPE_CHECKING:
    from cemap.storage import Location


class NewerFormatError(CemapError):
    """Not damage: what raised it must be left as it is."""


def write_manifest(path: "Path | Location", name: str, version: int, content: Mapping[str, Any]) -> None:
    path.write_bytes(json.dumps({"format": name, "version": version, **content}, indent=2).encode() + b"\n")


def read_manifest(path: "Path | Location", name: str, version: int) -> dict[str, Any]:
    """The content of a manifest of this version or an earlier one."""
    try:
        content = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise CemapError(f"{path} is damaged: it is not valid JSON ({error}).") from None
    if not isinstance(content, dict) or content.pop("format", None) != name:
        raise CemapError(f"{path} is not in the {name} format.")
    require_known_version(path, content.pop("version", None), version)
    return content


def require_known_version(path: "Path | Location", found: object, newest: int) -> None:
    if type(found) is not int or found < 1:
        raise CemapError(f"{path}: version must be a whole number such as {newest}, not {found!r}.")
    if found > newest:
        raise NewerFormatError(
            f"{path} has format version {found}, from a newer cemap; this one reads up to {newest}. Upgrade cemap."
        )
