"""What a column holds, told from its cells."""

import math
import re
from collections import Counter
from typing import Literal

import numpy as np

from cemap.errors import CemapError
from cemap.labels.attributes import Attribute, folded
from cemap.labels.table import Column, Table
from cemap.labels.values import is_missing, is_truth, number_of, value_of

MOST_CATEGORIES = 50
LONGEST_CATEGORY = 40  # characters on average, unless the cells repeat often
STRAYS = 0.03  # the share of a column's cells that may be mistyped; with more, it is of another kind

Kind = Literal["flag", "number", "category", "text"]


def kind_of(column: Column) -> Kind:
    """A column of names, ids or free text is `text`."""
    cells = Counter(cell for cell in column.cells if not is_missing(cell))
    total = cells.total()
    others = sum(count for cell, count in cells.items() if not is_truth(cell))
    words = sum(count for cell, count in cells.items() if number_of(cell) is None)
    if not others:
        return "flag"
    if re.search(r"(^|[\W_])(?i:id|uuid)$|[a-z]I[dD]$", column.heading):
        return "text"
    if not words:
        return "number"
    if others <= STRAYS * total and others < 3:
        return "flag"
    numbers = sum(number_of(cell) is not None for cell in cells)
    if words <= STRAYS * total or (words == 1 and numbers > 2) or numbers > max(10, len(cells) / 2):
        return "number"
    distinct = len(set(map(folded, cells)))
    is_long = sum(map(len, cells)) > LONGEST_CATEGORY * len(cells) and distinct > total / 10
    return "text" if is_long or distinct > min(MOST_CATEGORIES, max(5, total / 2)) else "category"


def categories_in(column: Column) -> list[str]:
    """Each in its commonest spelling."""
    spellings: dict[str, str] = {}
    for cell, _ in Counter(cell for cell in column.cells if not is_missing(cell)).most_common():
        spellings.setdefault(folded(cell), cell)
    return [spellings[key] for key in sorted(spellings)]


def numbers_of(table: Table, column: Column) -> np.ndarray:
    meaning = {cell: math.nan if is_missing(cell) else number_of(cell) for cell in dict.fromkeys(column.cells)}
    for cell, number in meaning.items():
        if number is None:
            raise bad_cell(table, column, cell, "is not a number, as the others are. Correct it, or leave it empty.")
    return np.array([meaning[cell] for cell in column.cells], float)


def labels_of(table: Table, column: Column, attribute: Attribute) -> np.ndarray:
    """Floats (rows, concepts), NaN where unlabelled."""
    meaning = {cell: attribute.labels(cell) for cell in dict.fromkeys(column.cells)}
    for cell, labels in meaning.items():
        if labels is None:
            raise bad_cell(table, column, cell, f"is not a label. Write {attribute.choices}, or leave it empty.")
    if attribute.is_flag:
        _require_one_way_to_deny(table, column, list(meaning))
    return np.array([meaning[cell] for cell in column.cells], np.float32)


def bad_cell(table: Table, column: Column, cell: str, problem: str) -> CemapError:
    return CemapError(f"{table.place(column.cells.index(cell))}, column {column.heading!r}: {cell[:40]!r} {problem}")


def _require_one_way_to_deny(table: Table, column: Column, cells: list[str]) -> None:
    zero = next((cell for cell in cells if value_of(cell) == 0 and not cell.isalpha()), None)
    minus = next((cell for cell in cells if value_of(cell) == -1), None)
    if zero and minus:
        raise CemapError(
            f"{table.place(column.cells.index(minus))}, column {column.heading!r}: -1 may mean absent or unknown, "
            f"because row {table.numbers[column.cells.index(zero)]} has 0. Write absent in one way, and leave "
            "unknown labels empty."
        )
