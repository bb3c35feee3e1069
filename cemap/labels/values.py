"""What a cell may say."""

import math
import re
import unicodedata

_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_MISSING = {"", "nan", "na", "<na>", "n/a", "#n/a", "null"}
_NUMBER = re.compile(r"([+\-−]?)([01])(?:[.,]0*)?(?:e[+-]?0+)?")
_DECIMAL = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}([,' ]|\.(?=.*,))[0-9]{3}(\1[0-9]{3})*((?!\1)[.,][0-9]*)?")

SPELLINGS = "1 or 0, true or false, yes or no, or 1 or -1"


def value_of(cell: str) -> float | None:
    """1, 0, -1, or NaN for no label. None if the cell is none of these."""
    text = cell.lower()
    if text in _MISSING:
        return math.nan
    if number := _NUMBER.fullmatch(text):
        return float(number[2]) * (1 if number[1] in "+" else -1) + 0.0
    return _WORDS.get(text)


def number_of(cell: str) -> float | None:
    """A comma is a decimal point, unless it stands between groups of three digits."""
    text = unicodedata.normalize("NFKC", cell).replace("−", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    text = text.replace(",", ".")
    return float(text) if _DECIMAL.fullmatch(text) and math.isfinite(float(text)) else None


def is_truth(cell: str) -> bool:
    return value_of(cell) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING
