"""A study's inputs, from a folder, .npy, .npz or Parquet: each as a value, and as an ordinary file."""

import io
import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image, UnidentifiedImageError

from cemap.errors import CemapError
from cemap.explain.images import FORMATS, MAX_BYTES
from cemap.explain.inputs import NPY, NPZ
from cemap.explain.rows import Rows, as_rows

_NAME_COLUMNS = ("file", "id")
_READ_TOGETHER = 32  # rows of a Parquet file


@dataclass(frozen=True)
class Source:
    rows: Rows
    ids: Sequence[str]  # distinct, and fit to be the names of files
    columns: tuple[str, ...] = ()  # of a Parquet file, those that hold the inputs

    def content(self, index: int) -> bytes:
        value = self.rows[index]
        if isinstance(value, Path):
            with value.open("rb") as file:
                value = file.read(MAX_BYTES + 1)
        content = value if isinstance(value, bytes) else _saved(value)
        if len(content) > MAX_BYTES:
            raise CemapError(f"The input {self.ids[index]} is larger than the limit of {MAX_BYTES // 2**20} MiB.")
        return content


def open_source(path: Path, columns: Sequence[str] = ()) -> Source:
    suffix = path.suffix.lower()
    if columns and (path.is_dir() or suffix != ".parquet"):
        raise CemapError(f"data.columns is for inputs in a Parquet file, and {path} is not one. Remove it.")
    if path.is_dir():
        rows = as_rows(path)
        return Source(rows, _file_names([Path(name).relative_to(path).as_posix() for name in rows.names or ()]))
    if suffix not in (".npy", ".npz", ".parquet"):
        raise CemapError(f"The inputs must be a folder, or a .npy, .npz or .parquet file, and {path} is none of them.")
    rows, columns = _parquet(path, columns) if suffix == ".parquet" else (_arrays(path), ())
    if not len(rows):
        raise CemapError(f"{path} holds no inputs.")
    ending = _suffix(rows[0])
    names = rows.names or [f"{index:0{len(str(len(rows)))}}" for index in range(len(rows))]
    ids = _file_names([name if name.lower().endswith((ending, ".jpg")) else name + ending for name in names])
    return Source(rows, ids, tuple(columns))


def _arrays(path: Path) -> Rows:
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return as_rows(loaded)
        with loaded:
            arrays = dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile):
        raise CemapError(f"{path} is damaged, or holds Python objects. Save arrays of numbers with NumPy.") from None
    return as_rows(next(iter(arrays.values())) if len(arrays) == 1 else arrays)


def _parquet(path: Path, columns: Sequence[str]) -> tuple[Rows, Sequence[str]]:
    try:
        file = pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
    except (pa.ArrowException, OSError) as error:
        raise CemapError(f"{path} cannot be read as Parquet ({error}). Write it again.") from None
    schema = file.schema_arrow
    key = next((name for name in _NAME_COLUMNS if name in schema.names and name not in columns), None)
    whole = [field.name for field in schema if pa.types.is_nested(field.type) or "binary" in str(field.type)]
    columns = columns or whole or [name for name in schema.names if name != key and not name.startswith("__index")]
    for name in columns:
        if name not in schema.names:
            raise CemapError(f"{path} has no column {name}. It has: {', '.join(schema.names)}.")
        if name not in whole and not pa.types.is_primitive(schema.field(name).type):
            raise CemapError(f"{path}: the column {name} does not hold numbers. List those that do in data.columns.")
    names = list(map(str, file.read([key])[key].to_pylist())) if key else None
    return Rows(_Cursor(path, file, columns).read, range(file.metadata.num_rows), names), columns


class _Cursor:
    """Reads forwards, because one row group may be the whole file."""

    def __init__(self, path: Path, file: pq.ParquetFile, columns: Sequence[str]) -> None:
        self._path, self._file, self._columns = path, file, list(columns)
        self._start = 0
        self._batch: Any = ()
        self._batches: Iterator[pa.RecordBatch] | None = None

    def read(self, index: int) -> Any:
        if self._batches is None or index < self._start:
            self._batches = self._file.iter_batches(_READ_TOGETHER, columns=self._columns)
            self._start, self._batch = 0, ()
        while index >= self._start + len(self._batch):
            self._start, self._batch = self._start + len(self._batch), next(self._batches)
        cells = {name: self._batch[name][index - self._start] for name in self._columns}
        if empty := [name for name, cell in cells.items() if not cell.is_valid]:
            raise CemapError(f"{self._path}, row {index}: the input's {empty[0]} is empty. Fill it, or remove the row.")
        values = {name: _value(cell) for name, cell in cells.items()}
        if all(isinstance(value, np.ndarray) and not value.ndim for value in values.values()):
            return np.array(list(values.values()), np.float32)
        return values if len(values) > 1 else values[self._columns[0]]


def _value(cell: pa.Scalar) -> Any:
    if isinstance(cell, pa.FixedShapeTensorScalar):
        return cell.to_numpy()
    value = cell.as_py()
    if isinstance(value, Mapping):  # Hugging Face keeps an image as its bytes and its path
        return value.get("bytes") or {name: _value(cell[name]) for name in value}
    if isinstance(value, bytes):
        return value
    kind = cell.type
    while pa.types.is_nested(kind):
        kind = kind.value_type
    try:
        return np.array(value, kind.to_pandas_dtype())
    except (ValueError, TypeError):
        raise CemapError("An input in the Parquet file has gaps, or lists of different lengths. Pad them.") from None


def _saved(value: Any) -> bytes:
    file = io.BytesIO()
    if isinstance(value, Mapping):
        with zipfile.ZipFile(file, "w") as archive:  # np.savez would take a field called `file` for its own argument
            for name, array in value.items():
                archive.writestr(zipfile.ZipInfo(f"{name}.npy"), _saved(array))
    else:
        np.save(file, value, allow_pickle=False)
    return file.getvalue()


def _suffix(value: Any) -> str:
    content = value if isinstance(value, bytes) else _saved(value)
    if content.startswith((NPY, NPZ)):
        return ".npy" if content.startswith(NPY) else ".npz"
    try:
        return f".{Image.open(io.BytesIO(content), formats=FORMATS).format}".lower()
    except UnidentifiedImageError:
        return ".json"


def _file_names(names: Sequence[str]) -> list[str]:
    safe = [re.sub(r"[^\w.\- ]|^[.\-]", "_", name[-60:]) for name in names]
    if len({name.casefold() for name in safe}) == len(safe):
        return safe
    return [f"{index}_{name}" for index, name in enumerate(safe)]
