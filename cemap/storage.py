"""Files and folders on this machine or in an object store, through pyarrow's filesystems.

A file appears whole or not at all: here by a rename, and in a store by one upload.
"""

import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path, PurePosixPath
from urllib.parse import quote

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs

from cemap.errors import CemapError

URL = re.compile(r"[a-z][a-z0-9+.-]+://", re.IGNORECASE)
# What people type in a path, though a URL may not hold it. An escape such as %20 stays as it is.
UNESCAPED = re.compile(r"[^\w/%:@!$&'()*+,;=.~-]|%(?![0-9a-fA-F]{2})", re.ASCII)
DRAFT = ".draft-"


@dataclass(frozen=True)
class Location:
    """Its methods are named after those of `Path`."""

    path: str
    store: str | None = None  # the URL that names the filesystem, which each process opens for itself

    @classmethod
    def of(cls, name: "str | os.PathLike[str]") -> "Location":
        """Absolute, since Ray's workers have working folders of their own."""
        if not URL.match(name := os.fspath(name)):
            return cls(str(Path(name).expanduser().resolve()))
        scheme, _, rest = name.partition("://")
        address, mark, options = rest.partition("?")
        host, slash, path = address.partition("/")
        path = UNESCAPED.sub(lambda found: quote(found[0]), path)
        filesystem, path = _opened(url := f"{scheme.lower()}://{host}{slash}{path}{mark}{options}")
        return cls.of(path) if isinstance(filesystem, fs.LocalFileSystem) else cls(path.rstrip("/"), url)

    def __str__(self) -> str:
        """Without the URL's password and options."""
        return f"{self.store.partition(':')[0]}://{self.path.lstrip('/')}" if self.store else self.path

    __repr__ = __str__

    def __truediv__(self, name: str) -> "Location":
        return replace(self, path=f"{self.path}/{name}")

    @property
    def name(self) -> str:
        return PurePosixPath(self.path).name

    @property
    def parent(self) -> "Location":
        return replace(self, path=str(PurePosixPath(self.path).parent))

    @property
    def _filesystem(self) -> fs.FileSystem:
        return _opened(self.store)[0] if self.store else fs.LocalFileSystem()

    def exists(self) -> bool:
        return self._filesystem.get_file_info(self.path).type != fs.FileType.NotFound

    def names(self) -> list[str]:
        """Of what is in this folder, if there is one."""
        return sorted(entry.base_name for entry in self._entries(recursive=False))

    def sizes(self, *, recursive: bool = False) -> dict[str, int]:
        """Of the files in this folder."""
        return dict(sorted((e.path[len(self.path) + 1 :], e.size) for e in self._entries(recursive) if e.is_file))

    def read_bytes(self) -> bytes:
        with self._filesystem.open_input_file(self.path) as file:
            return file.read()

    def write_bytes(self, content: bytes) -> None:
        if self.store:
            with self._filesystem.open_output_stream(self.path, compression=None) as file:
                file.write(content)
            return
        with self.drafted() as draft:
            draft.write_bytes(content)

    def parquet(self) -> pq.ParquetFile:
        """It takes columns' names as they are, where `read_table` would take a dot in one for a nested field."""
        return pq.ParquetFile(self.path, filesystem=self._filesystem, pre_buffer=bool(self.store))

    def write_table(self, table: pa.Table, **options: bool) -> None:
        with self.drafted() as draft:
            pq.write_table(table, draft, **options)

    def unlink(self) -> None:
        with suppress(FileNotFoundError):
            self._filesystem.delete_file(self.path)

    def remove_folder(self) -> None:
        if self.exists():
            self._filesystem.delete_dir(self.path)

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        """A path to write this file to."""
        if self.store:
            with tempfile.TemporaryDirectory(prefix="cemap-") as scratch:
                yield (draft := Path(scratch, self.name))
                self.write_bytes(draft.read_bytes())
            return
        draft = Path(self.path).with_name(f"{DRAFT}{uuid.uuid4().hex}")
        draft.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            _flush(draft)
            draft.replace(self.path)
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def drafted_folder(self, last: str) -> Iterator[Path]:
        """A path to write this new folder to. The folder is whole once its file `last` exists."""
        if self.store:
            with self.edited(last) as draft:
                yield draft
            return
        draft = Path(self.path).with_name(f"{DRAFT}{uuid.uuid4().hex}")
        draft.mkdir(parents=True)
        try:
            yield draft
            for name in _stamps(draft):
                _flush(draft / name)
            draft.replace(self.path)
        finally:
            shutil.rmtree(draft, ignore_errors=True)

    def remove_drafts(self) -> None:
        """Those that killed writers left in this folder."""
        for entry in self._entries(recursive=False):
            if entry.base_name.startswith(DRAFT):
                (self._filesystem.delete_file if entry.is_file else self._filesystem.delete_dir)(entry.path)

    @contextmanager
    def fetched(self, only: Sequence[str] | None = None) -> Iterator[Path]:
        """This folder on this machine, perhaps with `only` these entries. Errors name the folder, and not its copy."""
        if not self.store:
            yield Path(self.path)
            return
        with tempfile.TemporaryDirectory(prefix="cemap-") as scratch:
            copy = Path(scratch, self.name)
            for name in self._files(only):
                (copy / name).parent.mkdir(parents=True, exist_ok=True)
                (copy / name).write_bytes((self / name).read_bytes())
            try:
                yield copy
            except CemapError as error:
                raise type(error)(str(error).replace(str(copy), str(self))) from None

    @contextmanager
    def edited(self, last: str, only: Sequence[str] | None = None) -> Iterator[Path]:
        """As `fetched`, and changes to the copy are then made here. The file `last` is written after all others."""
        with self.fetched(only) as copy:
            before = _stamps(copy) if self.store else {}
            yield copy
            after = _stamps(copy) if self.store else {}
            for name in before.keys() - after.keys():
                (self / name).unlink()
            for name, _ in sorted(after.items() - before.items(), key=lambda item: item[0] == last):
                (self / name).write_bytes((copy / name).read_bytes())

    def _entries(self, recursive: bool) -> list[fs.FileInfo]:
        return self._filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=recursive))

    def _files(self, only: Sequence[str] | None) -> list[str]:
        if only is None:
            names = list(self.sizes(recursive=True))
        else:
            names = [name for name in self.sizes() if name in only]
            names += [f"{entry}/{name}" for entry in only for name in (self / entry).sizes(recursive=True)]
        # An object's key is any text, so it may lead out of the copy.
        return [name for name in names if not {"", ".."} & set(name.split("/"))]


@cache
def _opened(url: str) -> tuple[fs.FileSystem, str]:
    try:
        return fs.FileSystem.from_uri(url)
    except (pa.ArrowException, OSError) as error:
        shown = re.sub(r"//.*@|\?.*", lambda found: "//" * found[0].startswith("//"), url)
        raise CemapError(
            f"Cannot open {shown}: {str(error).replace(url, shown).rstrip('.')}. "
            "Give a folder, or a URL such as s3://BUCKET/FOLDER."
        ) from None


def _flush(path: Path) -> None:
    """Without this, a machine that loses power may keep a renamed file without its content."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def _stamps(folder: Path) -> dict[str, tuple[int, int]]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): (path.stat().st_mtime_ns, path.stat().st_size) for path in files}
