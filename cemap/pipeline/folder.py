"""A run folder: who may write to it, and its `run.json`."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from cemap.errors import CemapError
from cemap.formats import read_manifest, write_manifest

FORMAT, VERSION = "cemap-run", 1
MANIFEST = "run.json"
OUTPUTS = (
    "stages",
    "bundles",
    "samples",
    "samples.csv",
    "samples.parquet",
    "gallery",
    "results.parquet",
    "report.html",
)


def local_folder(name: str) -> Path:
    """Creates it, and makes its path absolute, since Ray's workers have working folders of their own."""
    if "://" in name:
        raise CemapError(f"{name} is a URL. Give a folder on this machine, or on storage mounted on every node.")
    try:
        folder = Path(name).expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise CemapError(f"Cannot make the folder {name}: {error.strerror}. Choose another --out.") from None
    return folder


@contextmanager
def claimed(name: str) -> Iterator[Path]:
    """The run folder, for this process alone."""
    folder = local_folder(name)
    if not (folder / MANIFEST).exists() and (taken := [entry for entry in OUTPUTS if (folder / entry).exists()]):
        raise CemapError(f"{name} is not a run folder, and a run would replace its {taken[0]}. Choose another --out.")
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise CemapError(f"Another `cemap run` is using {name}. Wait for it, or choose another --out.") from None
    with lock:
        if not (folder / MANIFEST).exists():
            write_run(folder, {"id": uuid.uuid4().hex})
        read_run(folder)
        yield folder


def read_run(folder: Path) -> dict[str, Any]:
    if not (folder / MANIFEST).is_file():
        raise CemapError(f"{folder} is not a run folder: it has no {MANIFEST}. Give the --out of a `cemap run`.")
    return read_manifest(folder / MANIFEST, FORMAT, VERSION)


def write_run(folder: Path, content: Mapping[str, Any]) -> None:
    draft = folder / f".{MANIFEST}"
    write_manifest(draft, FORMAT, VERSION, content)
    draft.replace(folder / MANIFEST)
