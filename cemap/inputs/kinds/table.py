"""A row of a table, whose columns are found by name."""

import json
import math
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from torch import nn

from cemap.errors import CemapError
from cemap.inputs.files import from_values
from cemap.inputs.kinds import array
from cemap.inputs.kinds.array import ArrayInput, as_array
from cemap.inputs.kinds.coded import Coded, Raw, workable
from cemap.inputs.preprocessing import is_code
from cemap.inputs.rows import Record
from cemap.networks.inputs import Cell, Column, Input, Preview

MOST_CATEGORIES = 50  # of a column of strings, that are offered in a form
SHOWN = 12  # columns in a preview's line, or in a message


@dataclass(frozen=True)
class TableInput(ArrayInput):
    """Numbers, which the network gets as a vector."""

    columns: tuple[Column, ...] = ()
    kind: Literal["table"] = "table"  # type: ignore[assignment]

    form = "table"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(column.name for column in self.columns)

    @property
    def unnamed(self) -> ArrayInput:
        return ArrayInput(self.shape, self.dtype, self.mean, self.std, missing=self.missing)

    def checked(self, values: Any, name: str = "The input") -> np.ndarray:
        row = _in_order(values, self.names)
        if getattr(row, "dtype", np.dtype(object)).kind not in "fiub":
            row = [_checked(cell, column) for cell, column in zip(row, self.columns, strict=True)]
        return super().checked(row, name)

    def preview(self, prepared: np.ndarray, most: int = 448) -> Preview:
        return _preview(dict(zip(self.names, prepared.tolist(), strict=True)))

    def stored(self, x: Any) -> tuple[bytes, str]:
        return super().stored(self.prepare(x))


@dataclass(frozen=True, kw_only=True)
class CodedTable(Coded):
    """The code gets a DataFrame with the columns, in the order and the types that `fit` was given."""

    columns: tuple[Column, ...]
    kind: Literal["coded_table"] = "coded_table"

    form = "table"

    @property
    def axes(self) -> int:
        return 2

    def prepare(self, x: Any) -> Raw:
        return from_values(x, self._row)

    def made_up(self) -> dict[str, Cell]:
        plain: dict[str, Cell] = {"number": 1, "boolean": True, "text": None}
        return {each.name: each.categories[0] if each.categories else plain[each.type] for each in self.columns}

    def handed(self, raws: Sequence[Raw]) -> AbstractContextManager[Any]:
        import pandas as pd

        frame = pd.DataFrame(
            {each.name: _series([raw.value[each.name] for raw in raws], each) for each in self.columns}
        )
        return nullcontext([row for _, row in frame.iterrows()] if self.each else frame)

    def preview(self, prepared: Raw, most: int = 448) -> Preview:
        return _preview(prepared.value)

    def stored(self, x: Any) -> tuple[bytes, str]:
        return json.dumps({"input": self.prepare(x).value}, ensure_ascii=False).encode(), ".json"

    def _row(self, values: Any) -> Raw:
        row = _in_order(values, tuple(column.name for column in self.columns))
        return Raw({column.name: _checked(cell, column) for cell, column in zip(row, self.columns, strict=True)})


def proposals(model: nn.Module, sample: Sequence[Any], preprocess: Any) -> Sequence[Input]:
    if not isinstance(first := sample[0], Record):
        return []
    columns = tuple(_described(name, first.frame.iloc[:, number]) for number, name in enumerate(first.names))
    if is_code(preprocess):
        return workable(model, [CodedTable(columns=columns)], sample, preprocess)
    for column in columns:
        if column.type == "text" or column.dtype == "category":
            raise CemapError(
                f"The inputs' column {column.name} does not hold numbers. Leave it out, or give preprocess: a function "
                "from a DataFrame to the model's input, or a fitted scikit-learn transformer."
            )
    like = np.zeros(len(columns), float if first.values.dtype == object else first.values.dtype)
    ways = array.proposals(model, [like], preprocess)
    return [TableInput(way.shape, way.dtype, way.mean, way.std, missing=True, columns=columns) for way in ways]


def _described(name: str, series: Any) -> Column:
    dtype, values = str(series.dtype), series.dropna()
    if dtype == "category":
        categories = tuple(map(_plain, series.cat.categories))
        is_numeric = series.cat.categories.dtype.kind in "fiu"
        return Column(name, "number" if is_numeric else "text", dtype, categories, bool(series.cat.ordered))
    kind = values.infer_objects().dtype.kind
    if kind in "fiub":
        return Column(name, "boolean" if kind == "b" else "number", dtype)
    distinct = sorted(values.astype(str).unique())
    return Column(name, "text", dtype, tuple(distinct) * (len(distinct) <= min(MOST_CATEGORIES, len(values) // 2)))


def _in_order(values: Any, names: tuple[str, ...]) -> Any:
    """The cells of one row. Other columns are left out, and a row without names must be in order."""
    if isinstance(values, Record):
        if values.names == names:
            return values.values
        values = dict(zip(values.names, values.values, strict=True))
    elif hasattr(values, "iloc"):
        if values.ndim == 2 and len(values) != 1:
            raise CemapError(f"The input has {len(values):,} rows. Give one, or use explain_batch.")
        row = values.astype(object).iloc[0] if values.ndim == 2 else values
        is_named = any(isinstance(name, str) for name in row.index)
        values = {str(name): cell for name, cell in row.items()} if is_named else row.tolist()
    if isinstance(values, Mapping):
        if missing := [name for name in names if name not in values]:
            raise CemapError(f"The input has no column {_listed(missing)}. It has: {_listed(list(values)) or 'none'}.")
        return [values[name] for name in names]
    is_flat = isinstance(values, list | tuple) and not any(isinstance(each, list | tuple) for each in values)
    row = values if is_flat else as_array(values, "The input").ravel()
    if len(row) != len(names):
        raise CemapError(f"The input must have {len(names)} values, not {len(row)}: {_listed(names)}.")
    return row


def _checked(value: Any, column: Column) -> Cell:
    cell = _plain(value)
    if not isinstance(cell, Cell) or (isinstance(cell, str) and column.type != "text"):
        wanted = {"number": "a number", "boolean": "true or false", "text": "a string"}[column.type]
        raise CemapError(f"The input's {column.name} must be {wanted}, not {repr(cell)[:60]}.")
    if column.dtype == "category" and cell is not None and cell not in column.categories:
        raise CemapError(f"The input's {column.name} is {repr(cell)[:60]}, not one of {_listed(column.categories)}.")
    return cell


def _plain(value: Any) -> Any:
    """As JSON would hold it, with None for any missing value."""
    import pandas as pd

    if pd.api.types.is_scalar(value) and pd.isna(value):
        return None
    if hasattr(value, "isoformat") or isinstance(value, np.datetime64 | pd.Interval):
        return str(value)
    return value.item() if getattr(value, "ndim", None) == 0 else value


def _series(cells: list[Cell], column: Column) -> Any:
    import pandas as pd

    if column.dtype == "category":
        return pd.Categorical(cells, column.categories, column.ordered)
    values = [np.nan if cell is None else cell for cell in cells]
    try:
        typed = pd.Series(values, dtype=object).astype(column.dtype)
    except (ValueError, TypeError, OverflowError):  # as for a gap among integers
        return pd.Series(values)
    is_changed = typed.dtype.kind in "iub" and list(map(_plain, typed)) != cells
    return pd.Series(values) if is_changed else typed


def _preview(row: Mapping[str, Cell]) -> Preview:
    row = {name: None if isinstance(cell, float) and not math.isfinite(cell) else cell for name, cell in row.items()}
    shown = (f"{cell:.6g}" if isinstance(cell, float) else "missing" if cell is None else cell for cell in row.values())
    return Preview(None, _listed([f"{name}: {cell}" for name, cell in zip(row, shown, strict=True)]), row)


def _listed(items: Sequence[Any]) -> str:
    return ", ".join(str(each)[:80] for each in items[:SHOWN]) + f" and {len(items) - SHOWN} more" * (
        len(items) > SHOWN
    )
