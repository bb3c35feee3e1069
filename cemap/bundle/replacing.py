"""Putting a new bundle where an earlier one was, so that one of the two is whole at every moment.

The folder cannot be swapped for another: it may hold the user's own files, or lie in an object store. So the new bundle
is first written whole to `SAVING` inside it, which readers prefer. Then its files replace the old ones, and it is
removed. Each step may be repeated, so the next writer finishes what a killed one began.
"""

import hashlib
import json
from collections.abc import Callable, Container, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from cemap.bundle.manifest import ATTACHED, FORMAT, MANIFEST, ONTOLOGY, SAVING, VERSION, current_copy
from cemap.errors import CemapError
from cemap.formats import read_manifest

if TYPE_CHECKING:  # It imports pyarrow, which loading a bundle does not need.
    from cemap.storage import Location

T = TypeVar("T")


@contextmanager
def replacing(target: "Path | Location") -> Iterator[Path]:
    """Gives a draft to write the new bundle in."""
    from cemap.storage import Location

    folder = target if isinstance(target, Location) else Location.of(target)
    finish_saving(folder)
    with (folder / SAVING).drafted_folder(last=MANIFEST) as draft:
        yield draft
    finish_saving(folder)


def finish_saving(folder: "Location") -> None:
    for each in (folder, folder / ONTOLOGY, folder / ATTACHED):
        each.remove_drafts()
    if (folder / SAVING / MANIFEST).exists():
        names = _listed(folder / SAVING)
        _remove_listed(folder, keep=names)
        for name in (*names, MANIFEST):
            (folder / name).write_bytes((folder / SAVING / name).read_bytes())
        (folder / SAVING / MANIFEST).unlink()
    (folder / SAVING).remove_folder()


def read_between_saves(folder: Path, read: Callable[[Path], T]) -> T:
    """Reads again if another process saved meanwhile, since the files may then have come from two bundles."""
    while True:
        before = _last_save(folder)
        try:
            result = read(current_copy(folder))
        except (CemapError, OSError):
            if _last_save(folder) == before:
                raise
        else:
            if _last_save(folder) == before:
                return result


def remove_bundle(folder: "Location") -> None:
    """Removes a bundle's manifest and the files that it lists, and nothing else."""
    _remove_listed(folder, keep=())
    (folder / MANIFEST).unlink()
    _remove_if_empty(folder)


def require_replaceable(folder: Path) -> None:
    from cemap.storage import DRAFT

    if (manifest := current_copy(folder) / MANIFEST).is_file():
        read_manifest(manifest, FORMAT, VERSION)
    elif folder.is_file() or any(not path.name.startswith((DRAFT, SAVING)) for path in folder.glob("*")):
        raise CemapError(f"{folder} exists and is not a bundle. Save to a new or empty folder.")


def _last_save(folder: Path) -> tuple[int, int] | None:
    try:
        status = (current_copy(folder) / MANIFEST).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _listed(folder: "Location") -> dict[str, str]:
    """The checksums of those files in the manifest that lie in the folder."""
    try:
        files = dict(json.loads((folder / MANIFEST).read_bytes())["files"])
    except (FileNotFoundError, ValueError, KeyError, TypeError):  # There is no bundle, or a damaged one.
        return {}
    return {name: files[name] for name in folder.sizes(recursive=True) if name in files}


def _remove_listed(folder: "Location", keep: Container[str]) -> None:
    """A file that has changed since it was listed may be the user's, so it stays."""
    for name, checksum in _listed(folder).items():
        if name not in keep and hashlib.sha256((folder / name).read_bytes()).hexdigest() == checksum:
            (folder / name).unlink()
    for name in (ONTOLOGY, ATTACHED):
        _remove_if_empty(folder / name)


def _remove_if_empty(folder: "Location") -> None:
    if not folder.names():
        with suppress(FileNotFoundError):
            folder.remove_folder()
