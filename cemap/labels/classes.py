"""One column that gives each row's true class, by its name or by its output unit's number."""

import json
import math
from collections.abc import Mapping, Sequence

import numpy as np

from cemap.errors import CemapError
from cemap.labels.headings import Headings, plain
from cemap.labels.table import Column, Table
from cemap.labels.values import is_missing, is_truth, value_of
from cemap.logic import Concept, Observation, Reasoner

USUAL_HEADINGS = ("label", "class", "target", "output", "y")
_VALUES_TRIED = 10

Meanings = Mapping[str, list[float]]  # from a cell to a label for each output


def find_class_column(
    table: Table, columns: Sequence[Column], headings: Headings, reasoner: Reasoner, outputs: Sequence[Concept]
) -> tuple[Column | None, dict[Concept, np.ndarray]]:
    """The first such column, and each output's labels by row."""
    for column in columns:
        cells = [cell for cell in dict.fromkeys(column.cells) if not is_missing(cell)]
        is_usual = plain(column.heading) in USUAL_HEADINGS
        if all(is_truth(cell) or cell.isdigit() for cell in cells):
            meanings = _numbered(cells, len(outputs)) if is_usual and not headings.knows(column.heading) else {}
        else:
            meanings = _named(cells[: 2 * len(reasoner.ontology.classes)], headings, reasoner, outputs)
        if cells and len(meanings) == len(cells) and not np.isnan(list(meanings.values())).all():
            values = np.array([meanings.get(cell, [math.nan] * len(outputs)) for cell in column.cells], np.float32)
            return column, dict(zip(outputs, values.T, strict=True))
        if meanings and is_usual:
            cell = next((cell for cell in cells if cell not in meanings), cells[0])
            raise CemapError(
                f"{table.place(column.cells.index(cell))}, column {column.heading!r}: {cell[:40]!r} is not among the "
                f"outputs, which are {', '.join(map(reasoner.ontology.show, outputs))}. Correct it, or ignore the "
                f'column by giving {{{json.dumps(column.heading)}: ""}} in `concepts`.'
            )
    return None, {}


def like_the_outputs(columns: Sequence[Column], headings: Headings, outputs: Sequence[Concept]) -> list[Column]:
    """Columns such as `food` and `service`, whose values only share words with the outputs Positive and Negative.

    One such column gives the true classes, unless another has a usual heading for them.
    """
    naming = [
        column
        for column in columns
        if any(headings.named_class(cell) in outputs for cell in list(dict.fromkeys(column.cells))[:_VALUES_TRIED])
    ]
    usual = [column for column in columns if plain(column.heading) in USUAL_HEADINGS]
    others = [column for column in naming if column not in usual]
    return others if len(others) + len(usual) > 1 else []


def _numbered(cells: Sequence[str], units: int) -> Meanings:
    if units == 1:
        return {cell: [max(value, 0.0)] for cell in cells if (value := value_of(cell)) is not None}
    return {str(unit): [float(unit == other) for other in range(units)] for unit in range(units) if str(unit) in cells}


def _named(cells: Sequence[str], headings: Headings, reasoner: Reasoner, outputs: Sequence[Concept]) -> Meanings:
    """An output's name denies the others. Any other class says what the ontology makes of it."""
    meanings = {}
    for cell in cells:
        if (named := headings.named_class(cell)) is not None:
            verdicts = (reasoner.verdict([Observation(named, True)], output) for output in outputs)
            otherwise = 0.0 if named in outputs else math.nan
            meanings[cell] = [{"entailed": 1.0, "refuted": 0.0}.get(verdict, otherwise) for verdict in verdicts]
    return meanings
