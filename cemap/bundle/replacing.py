"""Putting a new bundle where an earlier one was."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cemap.bundle.manifest import ATTACHED, FORMAT, MANIFEST, ONTOLOGY, VERSION, whole_manifest
from cemap.errors import CemapError
from cemap.formats import read_manifest


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Gives a draft to write the new bundle in."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".saving-") as scratch:
        yield (draft := Path(scratch) / "bundle")
        remove_files(folder)
        shutil.copytree(draft, folder, copy_function=shutil.move, dirs_exist_ok=True)


def remove_files(folder: Path) -> None:
    """Removes a bundle's manifest and the files that it lists, and nothing else."""
    if (manifest := whole_manifest(folder)) is None:  # a damaged bundle's list cannot be trusted
        return
    for name in (*manifest.files, MANIFEST):
        (folder / name).unlink()
    for name in (ONTOLOGY, ATTACHED):
        with suppress(OSError):
            (folder / name).rmdir()


def require_replaceable(folder: Path) -> None:
    if (folder / MANIFEST).is_file():
        read_manifest(folder / MANIFEST, FORMAT, VERSION)
    elif folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise CemapError(f"{folder} exists and is not a bundle. Save to a new or empty folder.")
