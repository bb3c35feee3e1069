"""A study's inputs, from a folder, .npy, .npz or Parquet: each as a value, and as an ordinary file."""

import io
import re
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, UnidentifiedImageError

from cemap.domains.custom.parquet import ParquetInputs
from cemap.errors import CemapError
from cemap.inputs.images import FORMATS, MAX_BYTES
from cemap.inputs.rows import SUFFIXES, Rows, as_rows


@dataclass(frozen=True)
class InputSource:
    rows: Rows
    ids: Sequence[str]  # distinct, and fit to be the names of files
    labels: Any  # a file, or a table

    def content(self, index: int) -> bytes:
        value = self.rows[index]
        if isinstance(value, Path):
            with value.open("rb") as file:
                value = file.read(MAX_BYTES + 1)
        content = value if isinstance(value, bytes) else _saved(value)
        if len(content) > MAX_BYTES:
            raise CemapError(f"The input {self.ids[index]} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
        return content


def open_source(path: Path, labels: Path, columns: Sequence[str] = ()) -> InputSource:
    """`columns` chooses among a Parquet file's columns or a .npz file's arrays."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if not path.is_dir() and suffix not in (".npy", ".npz", ".parquet"):
        raise CemapError(f"The inputs must be a folder, or a .npy, .npz or .parquet file, and {path} is none of them.")
    if columns and suffix not in (".npz", ".parquet"):
        raise CemapError(f"data.columns is for inputs in a Parquet or .npz file, and {path} is neither. Remove it.")
    if path.is_dir():
        rows = as_rows(path)
        names = [Path(name).relative_to(path).as_posix() for name in rows.names or ()]
        return InputSource(rows, _file_names(names), labels)
    table = ParquetInputs(path, columns) if suffix == ".parquet" else None
    rows = table.rows() if table else _arrays(path, columns)
    if not len(rows):
        raise CemapError(f"{path} holds no inputs.")
    ending = _suffix(rows[0])
    endings = (ending,) if ending in (".npy", ".npz") else SUFFIXES
    names = list(rows.names or (f"{index:0{len(str(len(rows)))}}" for index in range(len(rows))))
    ids = _file_names([name if name.lower().endswith(endings) else name + ending for name in names])
    return InputSource(rows, ids, table.other_columns() if table and labels.samefile(path) else labels)


def _arrays(path: Path, columns: Sequence[str]) -> Rows:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return as_rows(loaded)
        with loaded:
            if unknown := [name for name in columns if name not in loaded]:
                raise CemapError(f"{path} has no array {unknown[0]}. It has: {', '.join(loaded)}.")
            arrays = {name: loaded[name] for name in columns or loaded}
    except CemapError:
        raise
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error):
        raise CemapError(f"{path} is damaged, or holds Python objects. Save arrays of numbers with NumPy.") from None
    return as_rows(next(iter(arrays.values())) if len(arrays) == 1 else arrays)


def _saved(value: Any) -> bytes:
    """Not np.savez, which would take a field called `file` for its own argument."""
    file = io.BytesIO()
    if isinstance(value, Mapping):
        with zipfile.ZipFile(file, "w") as archive:
            for name, array in value.items():
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), _saved(array))
    else:
        np.save(file, value, allow_pickle=False)
    return file.getvalue()


def _suffix(value: Any) -> str:
    if not isinstance(value, bytes):
        return ".npz" if isinstance(value, Mapping) else ".npy"
    try:
        return f".{Image.open(io.BytesIO(value), formats=FORMATS).format}".lower()
    except (UnidentifiedImageError, Image.DecompressionBombError):  # reading it as an input will say what is wrong
        return ".png"


def _file_names(names: Sequence[str]) -> list[str]:
    safe = [re.sub(r"[^\w.\- ]|^[.\-]", "_", name[-60:]) for name in names]
    if len({name.casefold() for name in safe}) == len(safe):
        return safe
    return [f"{index}_{name}" for index, name in enumerate(safe)]
