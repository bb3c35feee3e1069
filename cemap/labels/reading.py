"""Gives each column of a table its part: the inputs' names, the true class, or one concept's labels."""

import json
import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.labels.classes import USUAL_HEADINGS, find_class_column
from cemap.labels.contradictions import Contradiction, find_contradictions, summary
from cemap.labels.headings import Headings, plain
from cemap.labels.rows import NO_ROW, by_name, by_position
from cemap.labels.table import Column, Table, read_table
from cemap.labels.values import SPELLINGS, is_missing, is_truth, value_of
from cemap.logic import Concept, Ontology, Reasoner

_NAMES_INPUTS = re.compile(
    r"(image|img|file|input|sample|picture|photo)*(name|path|id)?s?|index|unnamed:\d+|indexlevel0"
)
_PROBLEMS_SHOWN = 8

Choices = Mapping[str, str | None]


@dataclass(frozen=True)
class Labels:
    columns: Mapping[str, np.ndarray]  # by expression: float32 in the inputs' order, NaN where unlabelled
    resolution: Mapping[str, str]  # from heading to expression
    outputs: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    class_column: str | None = None
    contradictions: tuple[Contradiction, ...] = ()

    @property
    def choices(self) -> dict[str, str]:
        """As `remembered`, these read another table of the same columns in the same way."""
        return {**self.resolution, **dict.fromkeys(self.ignored, "")}

    def __str__(self) -> str:
        meanings = {}
        for heading, concept in self.resolution.items():
            present, absent = (int((self.columns[concept] == value).sum()) for value in (1, 0))
            meanings[heading] = (
                f"{concept}  ({'output; ' * (concept in self.outputs)}{present:,} with, {absent:,} without)"
            )
        if self.class_column is not None:
            meanings[self.class_column] = f"the true class among {', '.join(self.outputs)}"
        meanings |= dict.fromkeys(self.ignored, "ignored")
        width = max(map(len, meanings), default=0)
        return "\n".join(f"{heading:{width}} -> {meaning}" for heading, meaning in meanings.items())


def read_labels(
    source: Any,
    ontology: Ontology,
    *,
    outputs: Sequence[str],
    concepts: Choices | None = None,
    names: Sequence[str | os.PathLike[str]] | None = None,
    count: int | None = None,
    remembered: Choices | None = None,
) -> Labels:
    """Rows match the inputs' `names`, or else `count` inputs by position.

    `concepts` gives a column's expression, or with None or "", ignores it. `remembered` does the same for any of its
    columns that the table happens to have.
    """
    reasoner, classes = Reasoner(ontology), [ontology.parse(output) for output in outputs]
    headings, files = Headings(reasoner, classes), None if names is None else [os.fspath(name) for name in names]
    concepts, remembered = _checked(concepts), remembered or {}
    mentioned = set(map(plain, [*concepts, *remembered]))
    table = read_table(source, lambda text: plain(text) in mentioned or _has_usual_name(text) or headings.knows(text))
    if not table.numbers:
        raise CemapError(f"{table.origin}: there are no labels. Give a row for each labelled input.")
    chosen = _choices(table, remembered, strict=False) | _choices(table, concepts, strict=True)
    ignored = [column.heading for column in table.columns if chosen.get(column.heading) == ""]
    free = [column for column in table.columns if column.heading not in chosen]
    class_column, class_labels = find_class_column(table, free, headings, reasoner, classes)
    free = [column for column in free if column is not class_column]
    keys, rows = _match_rows(table, free, headings, files, count)
    if notes := [c.heading for c in free if not any(c is key for key in keys) and _is_note(c, headings)]:
        ignored += notes
        listed = ", ".join(map(repr, notes))
        warnings.warn(f"{table.origin}: ignored, as text that is not in the ontology: {listed}.", stacklevel=2)
    labelled = [c for c in table.columns if c.heading not in ignored and not any(c is k for k in (*keys, class_column))]
    meanings = _resolve(table, labelled, chosen, headings, ontology)
    values = class_labels | {meanings[column.heading]: _truths(table, column) for column in labelled}
    if not values:
        raise CemapError(f"{table.origin}: there are no labels. Give a column for each concept.")
    columns = {concept: np.append(column, np.float32("nan"))[rows] for concept, column in values.items()}
    numbers = [NO_ROW if row == NO_ROW else table.numbers[row] for row in rows]
    if contradictions := find_contradictions(reasoner, columns, numbers, files):
        warnings.warn(summary(table.origin, contradictions), stacklevel=2)
    return Labels(
        columns={ontology.show(concept): column for concept, column in columns.items()},
        resolution={heading: ontology.show(concept) for heading, concept in meanings.items()},
        outputs=tuple(map(ontology.show, classes)),
        ignored=tuple(ignored),
        class_column=class_column.heading if class_column else None,
        contradictions=contradictions,
    )


def _has_usual_name(heading: str) -> bool:
    return bool(_NAMES_INPUTS.fullmatch(plain(heading)) or plain(heading) in USUAL_HEADINGS)


def _is_note(column: Column, headings: Headings) -> bool:
    cells = [cell for cell in set(column.cells) if not is_missing(cell)]
    return bool(column.heading and cells) and not any(map(is_truth, cells)) and not headings.knows(column.heading)


def _checked(concepts: Any) -> Choices:
    if concepts is None:
        return {}
    if not isinstance(concepts, Mapping) or not all(isinstance(each, str | None) for each in concepts.values()):
        raise CemapError('concepts must map column names to expressions, as in {"Car": "has some Car"}.')
    return {str(heading): expression for heading, expression in concepts.items()}


def _choices(table: Table, choices: Choices, strict: bool) -> dict[str, str]:
    present = [column.heading for column in table.columns]
    found: dict[str, str] = {}
    for name, expression in choices.items():
        meant = [name] if name in present else [heading for heading in present if plain(heading) == plain(name)]
        if strict and not meant:
            raise CemapError(
                f"{table.origin}: there is no column {name!r}, which `concepts` names. "
                f"The columns are: {', '.join(filter(None, present))}."
            )
        found |= dict.fromkeys(meant, (expression or "").strip())
    return found


def _match_rows(
    table: Table, free: Sequence[Column], headings: Headings, names: Sequence[str] | None, count: int | None
) -> tuple[list[Column], list[int]]:
    """The columns that identify inputs, and each input's row."""

    def is_key(column: Column) -> bool:
        if not _NAMES_INPUTS.fullmatch(plain(column.heading)):
            return False
        if column.heading and not headings.knows(column.heading):
            return True
        filled = list(filter(None, column.cells))
        return len(set(filled)) == len(filled) > 2 if not column.heading else not all(map(is_truth, set(filled)))

    keys = [column for column in free if is_key(column)]
    if names is None:
        return keys, by_position(table, count)
    unknown = [c for c in free if not headings.knows(c.heading) and not all(map(is_truth, set(c.cells)))]
    # Row numbers, as pandas writes them, would pass for the names of 0.png, 1.png and so on.
    if candidates := [column for column in {id(c): c for c in keys + unknown}.values() if not _counts_rows(column)]:
        key, rows = by_name(table, candidates, names)
        return [*keys, key], rows
    if table.is_file or len(table.numbers) != len(names):
        raise CemapError(
            f"{table.origin}: no column holds the inputs' file names. Rows are matched to files by name, "
            f"so add a column `file` with names such as {os.path.split(names[0] if names else 'a.png')[1]!r}."
        )
    warnings.warn("The labels have no column of file names, so they are taken in the order of the files.", stacklevel=3)
    return keys, by_position(table, len(names))


def _counts_rows(column: Column) -> bool:
    automatic = re.fullmatch(r"|unnamed:\d+|indexlevel0", plain(column.heading))
    return bool(automatic) and all(cell.isdigit() for cell in filter(None, column.cells))


def _resolve(
    table: Table, columns: Sequence[Column], chosen: Mapping[str, str], headings: Headings, ontology: Ontology
) -> dict[str, Concept]:
    owners: dict[Concept, str] = {}
    problems: dict[str, str] = {}
    for column in columns:
        heading = column.heading
        if not heading:
            row = next((row for row, cell in enumerate(column.cells) if cell), 0)
            raise CemapError(
                f"{table.place(row)}: the value {column.cells[row][:40]!r} is in a column without a name. "
                "Name the column, or look for a separator too many in that row."
            )
        try:
            concept = ontology.parse(chosen[heading]) if heading in chosen else headings.resolve(heading)
        except CemapError as error:
            problems[heading] = f"is given as {chosen[heading]!r}. {error}" if heading in chosen else str(error)
            continue
        if concept in owners:
            problems[heading] = f"means {ontology.show(concept)}, and so does the column {owners[concept]!r}."
        owners.setdefault(concept, heading)
    if problems:
        lines = [f"the column {heading[:80]!r} {problem}" for heading, problem in problems.items()]
        lines[_PROBLEMS_SHOWN:] = [f"and {len(lines) - _PROBLEMS_SHOWN} more columns"] * (len(lines) > _PROBLEMS_SHOWN)
        first = json.dumps(next(iter(problems))[:80], ensure_ascii=False)
        raise CemapError(
            f"{table.origin}: " + "\n  ".join(lines) + f"\nRename a column, or give its meaning in `concepts`, "
            f'as in {{{first}: "EXPRESSION"}}. There, "" ignores a column.'
        )
    return {heading: concept for concept, heading in owners.items()}


def _truths(table: Table, column: Column) -> np.ndarray:
    meaning = {cell: value_of(cell) for cell in dict.fromkeys(column.cells)}
    for cell, value in meaning.items():
        if value is None:
            raise CemapError(
                f"{table.place(column.cells.index(cell))}, column {column.heading!r}: {cell[:40]!r} is not a label. "
                f"Write {SPELLINGS}, or leave it empty."
            )
    values = np.array([meaning[cell] for cell in column.cells], np.float32)
    zeros = [cell for cell, value in meaning.items() if value == 0 and not cell.isalpha()]
    if zeros and (values == -1).any():
        raise CemapError(
            f"{table.place(int((values == -1).argmax()))}, column {column.heading!r}: -1 may mean absent or unknown, "
            f"because row {table.numbers[column.cells.index(zeros[0])]} has 0. Write absent in one way, and leave "
            "unknown labels empty."
        )
    return np.maximum(values, 0)
