"""A study's inputs, from a folder, .npy, .npz, CSV or Parquet: each as a value, and as an ordinary file."""

import re
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from cemap.domains.custom.parquet import NAME_COLUMNS, ParquetInputs, holds_arrays
from cemap.errors import CemapError
from cemap.inputs.files import MAX_BYTES, from_file, is_path
from cemap.inputs.rows import SUFFIXES, Rows, as_rows
from cemap.inputs.sheets import is_sheet, read_frame
from cemap.networks.inputs import Input


@dataclass(frozen=True)
class InputSource:
    rows: Rows
    labels: Any  # a file, or a table
    folder: Path  # that the paths of files start from


@dataclass(frozen=True)
class InputFiles:
    source: InputSource
    spec: Input

    @cached_property
    def ids(self) -> list[str]:
        """Distinct, and fit to be the names of files."""
        rows = self.source.rows
        names = list(rows.names or (f"{index:0{len(str(len(rows)))}}" for index in range(len(rows))))
        if isinstance(rows[0], Path):
            return _file_names(
                [Path(name).as_posix().removeprefix(f"{self.source.folder.as_posix()}/") for name in names]
            )
        ending = self.spec.stored(rows[0])[1]
        endings = SUFFIXES if isinstance(rows[0], bytes) else (ending,)
        return _file_names([name if name.lower().endswith(endings) else name + ending for name in names])

    def content(self, index: int) -> bytes:
        if isinstance(value := self.source.rows[index], Path):
            return from_file(value, bytes, "an input's file")
        try:
            content = self.spec.stored(value)[0]
        except CemapError as error:
            raise CemapError(f"{self.source.rows.name(index)}: {error}") from None
        if len(content) > MAX_BYTES:
            raise CemapError(f"The input {self.ids[index]} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
        return content


def open_source(path: Path, labels: Path, columns: Sequence[str] = (), raw: bool = False) -> InputSource:
    """`columns` chooses among a table's columns or a .npz file's arrays. `raw` keeps the types of a table's numbers."""
    suffix = "" if path.is_dir() else path.suffix.lower()
    if suffix not in (".npy", ".npz") and not (path.is_dir() or is_sheet(path)):
        raise CemapError(f"The inputs must be a folder, or a .npy, .npz, .csv or .parquet file, not {path}.")
    if columns and suffix in ("", ".npy"):
        raise CemapError(f"data.columns is for a CSV, Parquet or .npz file, and {path} is none of them. Remove it.")
    if path.is_dir():
        return InputSource(as_rows(path), labels, path)
    table: Any = labels
    if not is_sheet(path):
        rows = _arrays(path, columns)
    elif suffix == ".parquet" and holds_arrays(path, columns):
        file = ParquetInputs(path, columns)
        rows, table = file.rows(), file.other_columns() if labels.samefile(path) else labels
    else:
        rows, table = _cells(path, labels, list(dict.fromkeys(columns)), raw)
    if not len(rows):
        raise CemapError(f"{path} holds no inputs.")
    return InputSource(rows, table, path.parent)


def _cells(path: Path, labels: Path, columns: list[str], raw: bool) -> tuple[Rows, Any]:
    """A table's rows, or the texts or paths in its one column of inputs; and the labels."""
    frame = read_frame(path, NAME_COLUMNS)
    key = next((name for name in NAME_COLUMNS if name in frame and name not in columns), None)
    if labels.samefile(path) and not columns:
        raise CemapError(f"{path} holds inputs and labels. List the inputs' columns in data.columns.")
    if not (columns := columns or [name for name in frame if name != key]):
        raise CemapError(f"{path} has no column of inputs.")
    if unknown := [name for name in columns if name not in frame]:
        raise CemapError(f"{path} has no column {unknown[0]}, which data.columns lists. It has: {', '.join(frame)}.")
    inputs = frame[columns]
    if all(dtype.kind in "fiub" for dtype in inputs.dtypes):
        inputs = inputs if raw else inputs.astype(np.float32)
    elif len(columns) == 1:
        inputs = read_frame(path, None)[columns[0]].tolist()
        if all(is_path(cell) for cell in inputs):
            inputs, key = [path.parent / cell for cell in inputs], None
    rows = replace(as_rows(inputs), names=list(map(str, frame[key]))) if key else as_rows(inputs)
    return rows, frame.drop(columns=columns) if labels.samefile(path) else labels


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


def _file_names(names: Sequence[str]) -> list[str]:
    safe = [re.sub(r"[^\w.\- ]|^[.\-]", "_", name[-60:]) for name in names]
    if len({name.casefold() for name in safe}) == len(safe):
        return safe
    return [f"{index}_{name}" for index, name in enumerate(safe)]
