"""A user's own labels, as answers that override the labeller's."""

from dataclasses import replace
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.labelling.columns import EMPTY, Column, Labelling
from cemap.labelling.concepts import FLAG
from cemap.labels.attributes import folded
from cemap.labels.headings import plain
from cemap.labels.reading import LABELLER
from cemap.labels.rows import NO_ROW, by_name, by_position
from cemap.labels.table import read_table
from cemap.labels.values import is_missing, value_of

_SHORT = {"y": "yes", "n": "no"}


def answer_of(cell: str, column: Column, where: str) -> int:
    categories = list(map(folded, column.categories))
    if (key := folded(cell)) in categories:
        return categories.index(key)
    if is_missing(cell) or cell == "?":
        return EMPTY
    if column.categories == FLAG and (truth := value_of(_SHORT.get(key, cell))) is not None and truth >= 0:
        return int(truth)
    raise CemapError(
        f"{where}: {cell[:40]!r} is not an answer for {column.name!r}. "
        f"Write {' or '.join(column.categories)}, or leave it empty."
    )


def with_table(labelling: Labelling, source: Any) -> Labelling:
    """From an ordinary table of labels. Rows that a model labelled are not answers."""
    columns = {plain(column.name): column for column in labelling.columns}
    table = read_table(source, lambda heading: plain(heading) in columns)
    given = [each for each in table.columns if plain(each.heading) in columns]
    if not given:
        names = ", ".join(column.name for column in labelling.columns)
        raise CemapError(f"{table.origin}: no column of the checked labels is named after a concept: {names}.")
    authors = next((each.cells for each in table.columns if plain(each.heading) == plain(LABELLER)), None)
    keys = [each for each in table.columns if plain(each.heading) not in (*columns, plain(LABELLER), "")]
    if labelling.files and not keys and (table.is_file or len(table.numbers) != len(labelling.files)):
        raise CemapError(f"{table.origin}: no column holds the inputs' file names. Add a column `file`.")
    if labelling.files and keys:
        _, rows = by_name(table, keys, labelling.files)
    else:
        rows = by_position(table, len(labelling.columns[0].answers))
    rows = [NO_ROW if authors and authors[row].startswith("model:") else row for row in rows]
    for each in given:
        column = columns[plain(each.heading)]
        answers = [EMPTY if row == NO_ROW else answer_of(each.cells[row], column, table.place(row)) for row in rows]
        columns[plain(each.heading)] = column.answered(np.array(answers))
    return replace(labelling, columns=list(columns.values()))
