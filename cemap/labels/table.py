"""Labels as a table of text, from whatever holds them."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from cemap.errors import CemapError
from cemap.labels import files
from cemap.labels.values import is_truth, number_of

MAX_COLUMNS = 1_000
HEADING_WITHIN = 30  # rows that are not blank


@dataclass(frozen=True)
class Column:
    heading: str
    cells: Sequence[str]


@dataclass(frozen=True)
class Table:
    origin: str  # for messages
    columns: tuple[Column, ...]
    numbers: Sequence[int]  # each row's, as an editor shows it, or its position in memory
    is_file: bool = False

    def place(self, row: int) -> str:
        return f"{self.origin}, row {self.numbers[row]}"


def read_table(source: Any, is_heading: Callable[[str], bool]) -> Table:
    """`is_heading` tells the headings from any title above them."""
    if not isinstance(source, str | os.PathLike):
        return _from_columns("The labels", _columns_of(source))
    path = Path(source).expanduser()
    content = files.read_bytes(path)
    if content.startswith(b"PAR1"):
        return _from_columns(str(path), files.parquet_columns(path, content), is_file=True)
    sheets = files.workbook_sheets(path, content) if content.startswith(b"PK\3\4") else [files.csv_rows(path, content)]
    headed = [(*found, rows) for rows in sheets if (found := _heading_row(rows, is_heading))]
    if not headed:
        raise CemapError(f"{path} is empty. It needs a row of column names, and then a row of labels for each input.")
    _, start, rows = max(headed, key=lambda sheet: sheet[0])
    return _from_rows(str(path), rows[start][1], rows[start + 1 :])


def _columns_of(source: Any) -> list[tuple[Any, Any]]:
    if hasattr(source, "index") and hasattr(source, "iloc") and hasattr(source, "columns"):
        index = source.index
        named = [(index.name or "", index)] if index.nlevels == 1 and index.dtype.kind not in "iu" else []
        return [*named, *source.items()]
    if isinstance(source, Mapping):
        return list(source.items())
    if hasattr(source, "__arrow_c_stream__") and not hasattr(source, "iloc"):
        import pyarrow as pa

        table = pa.table(source)
        return list(zip(table.column_names, table.columns, strict=True))
    raise CemapError(
        f"Labels cannot be read from a {type(source).__name__}, because each column needs its concept's name. "
        'Give a DataFrame, an Arrow table, a file, or a dict such as {"Car": [1, 0, None]}.'
    )


def _from_columns(origin: str, columns: Sequence[tuple[Any, Any]], is_file: bool = False) -> Table:
    _limit_width(origin, len(columns))
    made = tuple(Column(_text(heading), _cells(origin, heading, values)) for heading, values in columns)
    count = len(made[0].cells) if made else 0
    for column in made:
        if len(column.cells) != count:
            raise CemapError(
                f"{origin}: column {column.heading!r} has {len(column.cells):,} values, but {made[0].heading!r} has "
                f"{count:,}. Give each column one value for each input, with None or NaN where there is no label."
            )
    return Table(origin, made, range(count), is_file)


def _cells(origin: str, heading: Any, values: Any) -> list[str]:
    for method in ("to_pylist", "tolist"):
        if hasattr(values, method):
            values = getattr(values, method)()
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise CemapError(f"{origin}: column {heading!r} is a {type(values).__name__}. Give a list or an array.")
    return list(map(_text, values))


def _text(cell: Any) -> str:
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    if isinstance(cell, list) and len(cell) == 1:  # a column of shape (n, 1)
        cell = cell[0]
    if isinstance(cell, float):
        return "" if cell != cell else str(int(cell) if cell.is_integer() else cell)
    return "" if cell is None else files.trimmed(str(cell))


def _heading_row(rows: files.Rows, is_heading: Callable[[str], bool]) -> tuple[tuple[int, int], int] | None:
    """How much the likeliest row looks like headings, and where it is."""

    filled = list(islice((index for index, (_, cells) in enumerate(rows) if any(cells)), 2 * HEADING_WITHIN))
    distinct = dict.fromkeys(tuple(rows[index][1][:MAX_COLUMNS]) for index in filled)
    counts = Counter(cell for cells in distinct for cell in enumerate(cells))

    def likeness(cells: Sequence[str]) -> tuple[int, int]:
        """A category stands in its column many times, and a heading once."""
        once = (cell for place, cell in enumerate(cells[:MAX_COLUMNS]) if counts[place, cell] == 1)
        words = [cell for cell in once if cell and not is_truth(cell) and number_of(cell) is None]
        return sum(map(is_heading, words)), len(words)

    candidates = ((likeness(rows[index][1]), index) for index in filled[:HEADING_WITHIN])
    return max(candidates, key=lambda row: row[0], default=None)


def _from_rows(origin: str, headings: Sequence[str], rows: files.Rows) -> Table:
    rows = [row for row in rows if row[1] != headings]  # files that were joined repeat them
    width = max([len(headings), *(len(cells) for _, cells in rows)])
    _limit_width(origin, width)
    columns = (
        Column(
            headings[index] if index < len(headings) else "",
            [cells[index] if index < len(cells) else "" for _, cells in rows],
        )
        for index in range(width)
    )
    kept = tuple(column for column in columns if column.heading or any(column.cells))
    return Table(origin, kept, [number for number, _ in rows], is_file=True)


def _limit_width(origin: str, width: int) -> None:
    if width > MAX_COLUMNS:
        raise CemapError(f"{origin}: {width:,} columns are more than the limit of {MAX_COLUMNS:,}. Remove some.")
