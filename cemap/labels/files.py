"""The file formats that labels come in. Each library is imported only for a file that needs it."""

import csv
import io
import re
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from cemap.errors import CemapError

MAX_BYTES = 256 * 2**20
SEPARATORS = "\t;|,"  # the comma comes last, because it may be a decimal mark
SAVE_AS = "Save the labels as CSV UTF-8, .xlsx or Parquet."

Rows = Sequence[tuple[int, Sequence[str]]]  # each with its number, and without empty cells at its end


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            _limit_size(path, path.stat().st_size)
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise CemapError(f"Cannot read the labels {path}: {error.strerror}.") from None
    _limit_size(path, len(content))
    return content


def trimmed(cell: str) -> str:
    return cell.strip().strip("\ufeff\u200b")


def csv_rows(path: Path, content: bytes) -> Rows:
    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if decoded is None or "\0" in (text := str(decoded)):
        raise CemapError(f"{path} is not text, a workbook or Parquet. {SAVE_AS}")
    lines = io.StringIO(text, newline="").readlines()
    if declared := re.fullmatch(r'"?sep=(.)"?[,;\t]*\s*', lines[0] if lines else "", re.IGNORECASE):
        lines[0] = "\n"
    reader = csv.reader(lines, delimiter=declared[1] if declared else _separator(lines), skipinitialspace=True)
    try:
        rows = [(reader.line_num, _row(cells)) for cells in reader]
    except csv.Error as error:
        raise CemapError(f"{path}, row {reader.line_num}: {error}. Look for an unclosed quote above it.") from None
    if rows and any("\n" in cell for cell in rows[-1][1]) and text.count('"') % 2:
        start = rows[-2][0] + 1 if len(rows) > 1 else 1
        raise CemapError(f"{path}, row {start}: a quote is opened and never closed. Close it, or remove it.")
    return rows


def workbook_sheets(path: Path, content: bytes) -> list[Rows]:
    import openpyxl

    try:
        _limit_size(path, sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(content)).infolist()))
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            return [_sheet_rows(sheet) for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
    except CemapError:
        raise
    except Exception as error:  # whatever its zip and XML readers raise
        raise CemapError(f"{path} cannot be read as an .xlsx workbook ({error}). {SAVE_AS}") from None


def parquet_columns(path: Path, content: bytes) -> list[tuple[str, Any]]:
    import pyarrow as pa
    import pyarrow.parquet as pq

    try:
        file = pq.ParquetFile(pa.BufferReader(content))
        _limit_size(path, file.metadata.num_rows * file.metadata.num_columns)
        table = file.read()
    except (pa.ArrowException, OSError) as error:
        raise CemapError(f"{path} cannot be read as Parquet ({error}). Write it again.") from None
    return list(zip(table.column_names, table.columns, strict=True))


def _sheet_rows(sheet: Any) -> Rows:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows = sheet.iter_rows(values_only=True)
    return [(number, _row("" if cell is None else str(cell) for cell in row)) for number, row in enumerate(rows, 1)]


def _row(cells: Iterable[str]) -> list[str]:
    row = list(map(trimmed, cells))
    while row and not row[-1]:
        row.pop()
    return row


def _separator(lines: Sequence[str]) -> str:
    """The one that most lines have. A title may hold another, so `csv.Sniffer` will not do."""
    sample = [re.sub(r'"[^"]*"', "_", line) for line in islice(filter(str.strip, lines), 200)]
    having = {mark: sum(mark in line for line in sample) for mark in SEPARATORS}
    best = max(having, key=having.__getitem__)
    spaced = sum(" " in line.strip() for line in sample)
    return best if having[best] > 1 or spaced <= max(len(sample) / 2, 2) else " "


def _limit_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise CemapError(f"{path} holds more than the limit of 256 MiB for labels. Leave out the unlabelled rows.")
