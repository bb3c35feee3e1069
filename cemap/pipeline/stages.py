"""A stage's output: a folder keyed by everything that went into it, which counts only once its manifest exists."""

import glob
import hashlib
import json
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from cemap.formats import read_manifest, write_manifest

VERSIONS = dict.fromkeys(("dataset", "network", "activations", "mappers", "episodes", "rules", "surrogate"), 1)
# Raise one when the same settings would give another result, so that run folders make it again.
RECIPES = {"dataset": 1, "network": 1, "activations": 2, "mappers": 2, "bundle": 2, "report": 2}
RECIPES |= {"episodes": 1, "rules": 1, "surrogate": 1}
MANIFEST = "_manifest.json"  # Parquet readers pass over names that begin with an underscore


def key_of(*ingredients: Any) -> str:
    """Settings (dataclasses) and the keys or fingerprints of inputs, as one short hash."""
    return hashlib.sha256(json.dumps(ingredients, default=asdict, sort_keys=True).encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Stage:
    kind: str  # one of VERSIONS
    key: str
    folder: Path

    @classmethod
    def within(cls, run: Path, kind: str, name: str, *ingredients: Any) -> "Stage":
        key = key_of(kind, RECIPES[kind], *ingredients)
        return cls(kind, key, run / "stages" / kind / f"{name}-{key}")

    @property
    def done(self) -> bool:
        try:
            json.loads((self.folder / MANIFEST).read_bytes())
        except (FileNotFoundError, ValueError):  # never written, or cut short
            return False
        manifest = self.manifest
        return manifest["key"] == self.key and manifest["files"].items() <= self._sizes().items()

    @property
    def manifest(self) -> dict[str, Any]:
        return read_manifest(self.folder / MANIFEST, f"cemap-{self.kind}", VERSIONS[self.kind])

    @property
    def parts(self) -> list[Path]:
        return [self.folder / name for name in self.manifest["files"] if name.startswith("part-")]

    def earlier(self) -> list["Stage"]:
        """The finished stages of the same run that have this name and other keys."""
        name, _, key = self.folder.name.rpartition("-")
        folders = sorted(self.folder.parent.glob(f"{glob.escape(name)}-{'?' * len(key)}")) if key == self.key else []
        return [stage for folder in folders if (stage := Stage(self.kind, folder.name[-len(key) :], folder)).done]

    def part(self, number: int) -> Path:
        return self.folder / f"part-{number:05}.parquet"

    def start(self) -> None:
        """Clears away whatever an interrupted attempt left."""
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir(parents=True)

    def finish(self, record: Mapping[str, Any]) -> None:
        content = {"key": self.key, **record, "files": self._sizes()}
        write_manifest(self.folder / MANIFEST, f"cemap-{self.kind}", VERSIONS[self.kind], content)

    def _sizes(self) -> dict[str, int]:
        return {path.name: path.stat().st_size for path in sorted(self.folder.iterdir()) if path.name[0] not in "._"}


def contents_key(dataset: Stage, concepts: Sequence[str] = ()) -> str:
    """Of a finished data set's images and these labels, so that a change to its other labels redoes nothing."""
    manifest = dataset.manifest
    return key_of(manifest["images"], [manifest["labels"][concept] for concept in concepts])
