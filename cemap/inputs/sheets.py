"""Texts and the rows of tables, from a CSV or Parquet file."""

import io
import re
import warnings
from collections.abc import Collection
from os import PathLike
from pathlib import Path
from typing import Any

from charset_normalizer import from_bytes

from cemap.errors import CemapError
from cemap.networks.inputs import Input

SUFFIXES = (".csv", ".tsv", ".parquet")


def is_sheet(x: Any) -> bool:
    return isinstance(x, str | PathLike) and Path(x).suffix.lower() in SUFFIXES


def inputs_in(path: Path, spec: Input) -> Any:
    """A list of texts, or a DataFrame."""
    if spec.form == "text":
        return text_column(read_frame(path, strings=None), path)
    return read_frame(path, [column.name for column in spec.columns if column.type == "text"])


def read_frame(path: Path, strings: Collection[str] | None = ()) -> Any:
    """The columns in `strings` stay as they are written, even if they look like numbers or gaps. None means all."""
    import pandas as pd

    try:
        if path.suffix.lower() == ".parquet":
            return (frame := pd.read_parquet(path)).reset_index(drop=frame.index.name in (None, *frame.columns))
        return _from_csv(path.read_bytes(), strings)
    except OSError as error:
        raise CemapError(f"Cannot read {path}: {error.strerror or error}.") from None
    except pd.errors.ParserWarning:
        raise CemapError(
            f"{path} has a row with more cells than its first. Remove any title, and put quotes around texts."
        ) from None
    except ValueError as error:
        said = str(error).strip().rstrip(".")
        raise CemapError(f"{path} cannot be read as a table ({said}). Save it as CSV UTF-8 or Parquet.") from None


def text_column(frame: Any, path: Path, name: str | None = None) -> list[Any]:
    """By default the only column, or the one called text."""
    names = [each for each in frame.columns if (each == name if name else str(each).lower() == "text")]
    if not names and (name or len(frame.columns) != 1):
        raise CemapError(f"{path} has no column called {name or 'text'}. It has: {', '.join(map(str, frame.columns))}.")
    return frame[(names or frame.columns)[0]].tolist()


def _from_csv(content: bytes, strings: Collection[str] | None) -> Any:
    import pandas as pd

    decoded = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best()
    if decoded is None or "\0" in (text := str(decoded).lstrip("\ufeff")):
        raise ValueError("it is not text")
    text = re.sub(r'\A"?sep=."?[,;\t]*\s*', "", text.lstrip("\r\n"))  # a hint for Excel
    heading = re.sub(r'"[^"]*"', "", re.split(r"[\r\n]", text, maxsplit=1)[0])
    options: dict[str, Any] = {"sep": max(",;\t", key=heading.count), "index_col": False}
    options["skipinitialspace"] = f"{options['sep']} " in heading
    if options["sep"] != "," and re.search(r"(^|[;\t])-?\d+,\d+([;\t]|\r?$)", text, re.MULTILINE):
        options["decimal"] = ","
    with warnings.catch_warnings(action="error", category=pd.errors.ParserWarning):  # for a row that is too long
        written = pd.read_csv(io.StringIO(text), dtype=str, keep_default_na=False, **options)
        exact = {"float_precision": "round_trip", "low_memory": False}
        frame = written if strings is None else pd.read_csv(io.StringIO(text), **exact, **options)
    frame.columns = written.columns = [name.strip() for name in written.columns]
    for name in frame.columns.intersection(list(strings or ())):
        frame[name] = written[name].mask(written[name] == "")
    filled = written != ""  # spreadsheets leave empty rows and unnamed columns behind
    unused = [name for name in frame.columns if name.startswith("Unnamed: ") and not filled[name].any()]
    return frame.drop(columns=unused)[filled.any(axis=1)[::-1].cummax()[::-1]]
