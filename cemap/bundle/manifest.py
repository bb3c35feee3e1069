"""A bundle's `manifest.json`. docs/formats.md describes it."""

import hashlib
import shutil
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, GetPydanticSchema, TypeAdapter, ValidationError

from cemap.errors import CemapError
from cemap.formats import NewerFormatError, read_manifest, write_manifest
from cemap.inputs.kinds import StoredInput
from cemap.mapping.mapper import Control, MapperCard
from cemap.networks.cnn import CnnTemplate
from cemap.networks.inputs import Input
from cemap.networks.outputs import Outputs, Ranges
from cemap.networks.stack import Stack

FORMAT, VERSION = "cemap-bundle", 3
MANIFEST = "manifest.json"
ONTOLOGY, ATTACHED = "ontology", "attachments"  # folders
SAVING = ".saving"  # holds the new bundle while its files replace the old one's
_BY_KIND = Annotated[StoredInput, Field(discriminator="kind")]


@dataclass(frozen=True)
class NetworkCard:
    kind: Literal["cnn", "stack", "custom"]
    template: Annotated[Stack | CnnTemplate | None, Field(union_mode="left_to_right")]
    input: Annotated[Input, GetPydanticSchema(lambda _, schema: schema(_BY_KIND))]
    output: Annotated[Ranges | Outputs, Field(union_mode="left_to_right")]
    fingerprint: str


@dataclass(frozen=True)
class Manifest:
    written_by: str
    network: NetworkCard
    mappers: tuple[MapperCard, ...]
    ontology: str  # a path within the bundle
    min_belief: float
    audit: dict[str, Any]
    origin: dict[str, Any]
    files: dict[str, str]  # path within the bundle -> SHA-256
    controls: dict[Control, tuple[MapperCard, ...]] = field(default_factory=dict)  # version 1 has none of these
    surrogates: dict[Literal["soft_tree", "grey_box", "action_influence"], dict[str, Any]] = field(default_factory=dict)
    comparison: tuple[dict[str, Any], ...] = ()

    def write(self, folder: Path) -> None:
        write_manifest(folder / MANIFEST, FORMAT, VERSION, asdict(self))


def current_copy(folder: Path) -> Path:
    """Where the bundle is whole. That is the folder itself, unless a save was cut short."""
    return folder / SAVING if (folder / SAVING / MANIFEST).is_file() else folder


def checksums(folder: Path) -> Iterator[tuple[str, str]]:
    for path in sorted(folder.rglob("*")):
        if path.is_file():
            yield path.relative_to(folder).as_posix(), checksum(path)


def open_manifest(folder: Path) -> Manifest:
    """Reads the manifest, and checks that the bundle is whole."""
    folder = current_copy(folder)
    if not (folder / MANIFEST).is_file():
        raise CemapError(f"{folder} is not a bundle: {_why_not(folder)}")
    try:
        manifest = TypeAdapter(Manifest).validate_python(read_manifest(folder / MANIFEST, FORMAT, VERSION))
    except ValidationError as error:
        first = error.errors()[0]
        raise damaged(folder, f"in {MANIFEST}, {'.'.join(map(str, first['loc']))}: {first['msg']}") from None
    if manifest.ontology not in manifest.files:
        raise damaged(folder, f"{manifest.ontology} is not one of its files")
    for name, saved in manifest.files.items():
        if Path(name).is_absolute() or ".." in Path(name).parts:
            raise damaged(folder, f"{MANIFEST} names {name}, which is outside it")
        if not (folder / name).is_file():
            raise damaged(folder, f"{name} is missing")
        if checksum(folder / name) != saved:
            raise damaged(folder, f"{name} has changed since it was saved")
    return manifest


def whole_manifest(folder: Path) -> Manifest | None:
    """None where there is no bundle, or a damaged one. One from a newer cemap is still an error."""
    try:
        return open_manifest(folder)
    except NewerFormatError:
        raise
    except CemapError:
        return None


def copy_bundle(folder: Path, target: Path) -> Path:
    """Without any other files that are kept in its folder."""
    folder = current_copy(folder)
    for name in (*open_manifest(folder).files, MANIFEST):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder / name, target / name)
    return target


def damaged(folder: Path, cause: str) -> CemapError:
    return CemapError(f"The bundle {folder} is damaged: {cause}. Copy it again, or repeat the run that made it.")


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _why_not(folder: Path) -> str:
    if not folder.exists():
        return "there is no such folder. `cemap run` writes bundles to bundles/ in its run folder."
    inside = sorted(path.parent for pattern in ("*", "bundles/*") for path in folder.glob(f"{pattern}/{MANIFEST}"))
    if inside:
        return f"give one of the bundles in it, such as {inside[0]}"
    return f"a bundle is a folder with a {MANIFEST}."
