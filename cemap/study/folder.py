"""A run folder: who may write to it, and its `run.json`."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cemap.bundle.manifest import SAVING
from cemap.bundle.replacing import finish_saving
from cemap.errors import CemapError
from cemap.formats import read_manifest, write_manifest
from cemap.storage import DRAFT, Location
from cemap.study.lease import Busy, leased

FORMAT, VERSION = "cemap-run", 1
MANIFEST, REPORT = "run.json", "report.html"
PUBLISHED = ("bundles", "samples", "samples.csv", "samples.parquet", "gallery", "results.parquet", REPORT)
OUTPUTS = ("stages", *PUBLISHED)


def made_folder(name: str) -> Location:
    """An object store has no folders to make."""
    try:
        if not (folder := Location.of(name)).store:
            Path(folder.path).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CemapError(f"Cannot make the folder {name}: {error.strerror}. Choose another --out.") from None
    return folder


@contextmanager
def claimed(name: str) -> Iterator[Location]:
    """The run folder, for this process alone."""
    folder = made_folder(name)
    shown = folder if folder.store else name
    with ExitStack() as stack:
        try:
            present = folder.names()
            if MANIFEST not in present and (taken := [entry for entry in OUTPUTS if entry in present]):
                raise CemapError(
                    f"{shown} is not a run folder, and a run would replace its {taken[0]}. Choose another --out."
                )
            stack.enter_context(leased(folder) if folder.store else FileLock(f"{folder}/.lock").acquire(timeout=0))
        except (Timeout, Busy):
            raise CemapError(f"Another `cemap run` is using {shown}. Wait for it, or choose another --out.") from None
        except OSError as error:
            if not folder.store:
                raise
            raise CemapError(f"Cannot write to {folder}. Check that its bucket exists, and the keys. {error}") from None
        if not (folder / MANIFEST).exists():
            write_run(folder, {"id": uuid.uuid4().hex})
        read_run(folder)
        _sweep(folder)
        yield folder


def read_run(folder: Location) -> dict[str, Any]:
    if not (folder / MANIFEST).exists():
        raise CemapError(f"{folder} is not a run folder: it has no {MANIFEST}. Give the --out of a `cemap run`.")
    return read_manifest(folder / MANIFEST, FORMAT, VERSION)


def write_run(folder: Location, content: Mapping[str, Any]) -> None:
    write_manifest(folder / MANIFEST, FORMAT, VERSION, content)


def _sweep(folder: Location) -> None:
    """Clears up after killed writers."""
    for name in (folder / "bundles").names():
        if (folder / "bundles" / name / SAVING).exists():
            finish_saving(folder / "bundles" / name)
    if not folder.store:
        folder.remove_drafts()
        for draft in Path(folder.path).glob(f"stages/*/*/{DRAFT}*"):
            draft.unlink(missing_ok=True)
