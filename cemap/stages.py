"""A stage's output: a folder keyed by everything that went into it, which counts only once its manifest exists."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import pyarrow as pa

from cemap.formats import read_manifest, write_manifest
from cemap.storage import Location

KINDS = ("dataset", "network", "activations", "mappers", "episodes", "rules", "surrogate", "audit", "labels")
VERSIONS = dict.fromkeys(KINDS, 1)
# Raise one when the same settings would give another result, so that run folders make it again.
RECIPES = {"dataset": 1, "network": 1, "activations": 2, "mappers": 2, "bundle": 3, "report": 3}
RECIPES |= {"episodes": 1, "rules": 1, "surrogate": 1, "audit": 1, "labels": 1}
MANIFEST, WORK = "_manifest.json", "_work.json"  # Parquet readers pass over names that begin with an underscore


def key_of(*ingredients: Any) -> str:
    """Settings (dataclasses) and the keys or fingerprints of inputs, as one short hash."""
    return hashlib.sha256(json.dumps(ingredients, default=_keyed_fields, sort_keys=True).encode()).hexdigest()[:16]


def _keyed_fields(settings: Any) -> dict[str, Any]:
    """A field with the metadata `added` counts only where it is not at its default, so that older keys still hold."""
    values = ((field, getattr(settings, field.name)) for field in fields(settings))
    return {
        field.name: value for field, value in values if not (field.metadata.get("added") and value == field.default)
    }


@dataclass(frozen=True)
class Stage:
    kind: str  # one of KINDS
    key: str
    folder: Location

    @classmethod
    def within(cls, run: Location, kind: str, name: str, *ingredients: Any) -> "Stage":
        key = key_of(kind, RECIPES[kind], *ingredients)
        return cls(kind, key, run / "stages" / kind / f"{name}-{key}")

    @property
    def done(self) -> bool:
        try:
            json.loads((self.folder / MANIFEST).read_bytes())
        except (FileNotFoundError, ValueError):  # never written, or cut short
            return False
        manifest = self._read_manifest()
        return manifest["key"] == self.key and manifest["files"].items() <= self._sizes().items()

    @cached_property
    def manifest(self) -> dict[str, Any]:
        """Only for a stage that is done."""
        return self._read_manifest()

    @property
    def parts(self) -> list[Location]:
        return [self.folder / name for name in self.manifest["files"] if name.startswith("part-")]

    def earlier(self) -> list["Stage"]:
        """The finished stages of the same run that have this name and other keys."""
        name, _, key = self.folder.name.rpartition("-")
        others = [each.rpartition("-") for each in self.folder.parent.names()] if key == self.key else []
        stages = (Stage(self.kind, own, self.folder.parent / f"{name}-{own}") for n, _, own in others if n == name)
        return [stage for stage in stages if stage.done]

    def part(self, number: int) -> Location:
        return self.folder / f"part-{number:05}.parquet"

    def start(self) -> None:
        """Clears away whatever an interrupted attempt left."""
        self.folder.remove_folder()

    def note_work(self, work: Mapping[str, Any]) -> None:
        """Where and for how long it ran. No key depends on that."""
        write_manifest(self.folder / WORK, "cemap-work", 1, work)

    def finish(self, record: Mapping[str, Any]) -> None:
        content = {"key": self.key, **record, "files": self._sizes()}
        write_manifest(self.folder / MANIFEST, f"cemap-{self.kind}", VERSIONS[self.kind], content)

    def _read_manifest(self) -> dict[str, Any]:
        return read_manifest(self.folder / MANIFEST, f"cemap-{self.kind}", VERSIONS[self.kind])

    def _sizes(self) -> dict[str, int]:
        return {name: size for name, size in self.folder.sizes().items() if name[0] not in "._"}


def is_whole(part: Location) -> bool:
    """Parquet's footer is written last."""
    try:
        part.parquet().close()
    except (OSError, pa.ArrowInvalid):
        return False
    return True


def contents_key(dataset: Stage, concepts: Sequence[str] = ()) -> str:
    """Of a finished data set's images and these labels, so that a change to its other labels redoes nothing."""
    manifest = dataset.manifest
    return key_of(manifest["images"], [manifest["labels"][concept] for concept in concepts])
