"""Inputs in a Parquet file: a column of images or arrays, or several of arrays as a dictionary."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cemap.errors import CemapError
from cemap.inputs.rows import Rows

NAME_COLUMNS = ("file", "id")
_READ_TOGETHER = 32  # rows

Kind = Literal["image", "array", "number"] | None


def holds_arrays(path: Path, columns: Sequence[str]) -> bool:
    """Whether a cell of these columns, or by default of any, is more than a number or a string."""
    with _reading(path):
        fields = [field for field in pq.read_schema(path) if field.name in columns or not columns]
    return any(_kind(field.type) in ("image", "array") or pa.types.is_nested(field.type) for field in fields)


class ParquetInputs:
    def __init__(self, path: Path, columns: Sequence[str]) -> None:
        self._path = path
        with _reading(self._path):
            self._file = pq.ParquetFile(path, buffer_size=2**20, pre_buffer=False)
        self._kinds = {field.name: _kind(field.type) for field in self._file.schema_arrow}
        self._key = next((name for name in NAME_COLUMNS if name in self._kinds and name not in columns), None)
        self._columns = self._checked(list(dict.fromkeys(columns)) or self._likely_columns())
        self._start = 0
        self._batch: Any = ()
        self._batches: Iterator[pa.RecordBatch] | None = None

    def rows(self) -> Rows:
        with _reading(self._path):
            names = list(map(str, self._file.read([self._key])[self._key].to_pylist())) if self._key else None
        return Rows(self._read, range(self._file.metadata.num_rows), names)

    def other_columns(self) -> pa.Table:
        """For labels that lie beside the inputs, which are left unread."""
        others = [name for name, kind in self._kinds.items() if kind in ("number", None) and name not in self._columns]
        with _reading(self._path):
            return self._file.read(others)

    def _likely_columns(self) -> list[str]:
        others = [name for name in self._kinds if name != self._key and not name.startswith("__index")]
        return [name for name in others if self._kinds[name] in ("image", "array")] or others

    def _checked(self, columns: list[str]) -> list[str]:
        advice = f"List the model's inputs in data.columns. The columns are: {', '.join(self._kinds)}."
        for name in columns:
            if name not in self._kinds:
                raise CemapError(f"{self._path} has no column {name}. {advice}")
            if self._kinds[name] is None:
                raise CemapError(f"{self._path}: the column {name} holds neither numbers nor images. {advice}")
            if self._kinds[name] == "image" and len(columns) > 1:
                raise CemapError(f"{self._path}: a column of images, such as {name}, must be the only input. {advice}")
        return columns

    def _read(self, index: int) -> Any:
        """Reads forwards, because one row group may be the whole file."""
        with _reading(self._path):
            if self._batches is None or index < self._start:
                self._batches = self._file.iter_batches(_READ_TOGETHER, columns=self._columns)
                self._start, self._batch = 0, ()
            while index >= self._start + len(self._batch):
                self._start, self._batch = self._start + len(self._batch), next(self._batches)
        values = [self._value(name, index) for name in self._columns]
        return dict(zip(self._columns, values, strict=True)) if len(values) > 1 else values[0]

    def _value(self, name: str, index: int) -> Any:
        cell, where = self._batch[name][index - self._start], f"{self._path}, row {index}: the input's {name}"
        if isinstance(cell, pa.StructScalar) and cell.is_valid:
            cell = cell["bytes"]
        if not cell.is_valid:
            raise CemapError(f"{where} is empty. Fill it, or remove the row.")
        if isinstance(cell, pa.FixedShapeTensorScalar):
            return cell.to_numpy()
        if self._kinds[name] == "image":
            return cell.as_py()
        try:
            return np.array(cell.as_py(), _element(cell.type).to_pandas_dtype())
        except (ValueError, TypeError):
            raise CemapError(f"{where} has gaps, or lists of different lengths. Pad them.") from None


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError) as error:
        raise CemapError(f"{path} cannot be read as Parquet ({error}). Write it again.") from None


def _kind(kind: pa.DataType) -> Kind:
    if pa.types.is_struct(kind):  # Hugging Face keeps an image as its bytes and its path
        return "image" if kind.get_field_index("bytes") >= 0 and _kind(kind["bytes"].type) == "image" else None
    if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
        return "image"
    element = _element(kind)
    if not (pa.types.is_integer(element) or pa.types.is_floating(element) or pa.types.is_boolean(element)):
        return None
    return "number" if element == kind else "array"


def _element(kind: pa.DataType) -> pa.DataType:
    kind = getattr(kind, "storage_type", kind)
    is_list = isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    return _element(kind.value_type) if is_list else kind
