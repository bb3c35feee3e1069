"""Gives each column of a table its part: the inputs' names, the true class, or the labels of some concepts."""

import os
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.labels.attributes import Attribute, folded, stored_attributes, stored_columns
from cemap.labels.classes import USUAL_HEADINGS, find_class_column, like_the_outputs
from cemap.labels.columns import Choice, Interpreter
from cemap.labels.contradictions import Contradiction, find_contradictions, summary
from cemap.labels.headings import Headings, plain
from cemap.labels.kinds import categories_in, labels_of, numbers_of
from cemap.labels.properties import above
from cemap.labels.rows import NO_ROW, by_name, by_position
from cemap.labels.table import Column, Table, read_table
from cemap.labels.values import is_truth
from cemap.logic import Ontology, Reasoner
from cemap.logic.marks import hard_part
from cemap.logic.syntax import Property

_NAMES_INPUTS = re.compile(
    r"(image|img|file|input|sample|picture|photo)*(name|path|id)?s?|index|unnamed:\d+|indexlevel0"
)
LABELLER = "labels_by"  # the heading of a column whose cells say `model:NAME` where a model gave a row's labels

Choices = Mapping[str, Choice | None]


@dataclass(frozen=True)
class Labels:
    ontology: Ontology  # with any words that were made for the columns
    columns: Mapping[str, np.ndarray]  # by expression: float32 in the inputs' order, NaN where unlabelled
    attributes: tuple[Attribute, ...]
    outputs: tuple[str, ...] = ()
    ignored: tuple[str, ...] = ()
    class_column: str | None = None
    contradictions: tuple[Contradiction, ...] = ()
    uncut: Mapping[str, tuple[Property, np.ndarray]] = field(default_factory=dict)  # numbers that lack thresholds
    labels_by: str | None = None  # "model:NAME", if any row is model-labelled

    @property
    def resolution(self) -> dict[str, str]:
        """From the heading of each yes-or-no column to its expression."""
        return {each.column: each.concepts[0] for each in self.attributes if each.is_flag}

    @property
    def origin(self) -> dict[str, Any]:
        """For a bundle. With it, another table of the same columns is read in the same way."""
        labeller = {"labels_by": self.labels_by} if self.labels_by else {}
        return stored_columns(self.attributes, self.ignored) | labeller

    def cut(self, thresholds: Mapping[str, Sequence[float]]) -> "Labels":
        """Gives each column in `uncut` a concept for each of its rising thresholds."""
        columns, attributes = dict(self.columns), list(self.attributes)
        for heading, (property, numbers) in self.uncut.items():
            concepts = tuple(map(self.ontology.show, above(self.ontology, property, thresholds[heading])))
            for concept, threshold in zip(concepts, thresholds[heading], strict=True):
                columns[concept] = np.where(np.isnan(numbers), np.nan, numbers > threshold).astype(np.float32)
            attributes.append(Attribute(heading, concepts, thresholds=tuple(thresholds[heading])))
        return replace(self, columns=columns, attributes=tuple(attributes), uncut={})

    def __str__(self) -> str:
        meanings = {each.column: self._described(each) for each in self.attributes}
        meanings |= dict.fromkeys(self.uncut, "a number")
        if self.class_column is not None:
            meanings[self.class_column] = f"the true class among {', '.join(self.outputs)}"
        meanings |= dict.fromkeys(self.ignored, "ignored")
        width = max(map(len, meanings), default=0)
        return "\n".join(f"{heading:{width}} -> {meaning}" for heading, meaning in meanings.items())

    def _described(self, attribute: Attribute) -> str:
        counts = {concept: int((self.columns[concept] == 1).sum()) for concept in attribute.concepts}
        if attribute.is_flag:
            ((concept, present),) = counts.items()
            absent = int((self.columns[concept] == 0).sum())
            return f"{concept}  ({'output; ' * (concept in self.outputs)}{present:,} with, {absent:,} without)"
        first, *others = counts
        more = (f"{attribute.value_of(each) or attribute.threshold_of(each)} ({counts[each]:,})" for each in others)
        return ", ".join([f"{first}  ({counts[first]:,})", *more])


def read_labels(
    source: Any,
    ontology: Ontology,
    *,
    outputs: Sequence[str],
    concepts: Choices | None = None,
    names: Sequence[str | os.PathLike[str]] | None = None,
    count: int | None = None,
    origin: Mapping[str, Any] | None = None,
    invent: bool = False,
    actions: bool = False,
) -> Labels:
    """Rows match the inputs' `names`, or else `count` inputs by position.

    `concepts` gives a column's expression, or one for each of its values; None or "" ignores the column. A bundle's
    `origin` does the same for any of its columns that the table happens to have. With `invent`, a column that the
    ontology lacks gets words of its own. The label of one of an agent's `actions` says that it is right, which it may
    be where the rules do not call for it.
    """
    reasoner, classes = Reasoner(hard_part(ontology)), [ontology.parse(output) for output in outputs]
    headings, files = Headings(reasoner, classes), None if names is None else [os.fspath(name) for name in names]
    origin, concepts = origin or {}, _checked(concepts)
    earlier = origin.get("columns", {}) | {each.column: each for each in stored_attributes(origin) if not each.is_flag}
    mentioned = set(map(plain, [*concepts, *earlier, LABELLER]))
    table = read_table(source, lambda text: plain(text) in mentioned or _has_usual_name(text) or headings.knows(text))
    if not table.numbers:
        raise CemapError(f"{table.origin}: there are no labels. Give a row for each labelled input.")
    chosen = _choices(table, earlier, strict=False) | _choices(table, concepts, strict=True)
    labeller = next((column for column in table.columns if plain(column.heading) == plain(LABELLER)), None)
    free = [column for column in table.columns if column.heading not in chosen and column is not labeller]
    alike = like_the_outputs(free, headings, classes) if invent else []
    candidates = [column for column in free if column not in alike]
    class_column, class_labels = find_class_column(table, candidates, headings, reasoner, classes)
    keys, rows = _match_rows(table, [column for column in free if column is not class_column], headings, files, count)

    parts = (*keys, class_column, labeller)
    labelled = [c for c in table.columns if chosen.get(c.heading) != "" and not any(c is part for part in parts)]
    known = {
        c.heading: _widened(table, c, each) for c in labelled if isinstance(each := chosen.get(c.heading), Attribute)
    }
    meanings = Interpreter(table, ontology, headings, classes, invent).meanings(
        [c for c in labelled if c.heading not in known], chosen
    )
    ontology, by_heading = meanings.ontology, {column.heading: column for column in labelled}
    values = {ontology.show(concept): column for concept, column in class_labels.items()}
    for heading, attribute in (known := known | {each.column: each for each in meanings.attributes}).items():
        values |= zip(attribute.concepts, labels_of(table, by_heading[heading], attribute).T, strict=True)
    if not values and not meanings.uncut:
        raise CemapError(f"{table.origin}: there are no labels. Give a column for each concept.")

    def by_input(column: np.ndarray) -> np.ndarray:
        return np.append(column, column.dtype.type("nan"))[rows]

    columns = {concept: by_input(column) for concept, column in values.items()}
    stated = {ontology.parse(name): column for name, column in columns.items()}
    stated = {concept: column for concept, column in stated.items() if not (actions and concept in classes)}
    can_conflict = stated and any(axiom.kind != "Functional" for axiom in reasoner.ontology.axioms)
    numbers = [NO_ROW if row == NO_ROW else table.numbers[row] for row in rows]
    if contradictions := find_contradictions(reasoner, stated, numbers, files) if can_conflict else ():
        warnings.warn(summary(table.origin, contradictions), stacklevel=2)
    return Labels(
        ontology=ontology,
        columns=columns,
        attributes=tuple(known.values()),
        outputs=tuple(map(ontology.show, classes)),
        ignored=(*(c.heading for c in table.columns if chosen.get(c.heading) == ""), *meanings.ignored),
        class_column=class_column.heading if class_column else None,
        contradictions=contradictions,
        uncut={h: (each, by_input(numbers_of(table, by_heading[h]))) for h, each in meanings.uncut.items()},
        labels_by=_labeller(labeller, rows) if labeller else None,
    )


def _has_usual_name(heading: str) -> bool:
    return bool(_NAMES_INPUTS.fullmatch(plain(heading)) or plain(heading) in USUAL_HEADINGS)


def _checked(concepts: Any) -> dict[str, Choice]:
    def is_text(each: Any) -> bool:
        return isinstance(each, str | None)

    concepts = {} if concepts is None else concepts
    if not isinstance(concepts, Mapping) or not all(
        is_text(each) or (isinstance(each, Mapping) and all(map(is_text, each.values()))) for each in concepts.values()
    ):
        raise CemapError(
            'concepts must map column names to expressions, as in {"Car": "has some Car"}, or to tables of values, '
            'as in {"food": {"Positive": "praises some Food", "unknown": None}}.'
        )
    return {
        str(heading): (each or "").strip() if is_text(each) else {str(value): text for value, text in each.items()}
        for heading, each in concepts.items()
    }


def _choices(table: Table, choices: Mapping[str, Any], strict: bool) -> dict[str, Any]:
    present = [column.heading for column in table.columns]
    found: dict[str, Any] = {}
    for name, choice in choices.items():
        meant = [name] if name in present else [heading for heading in present if plain(heading) == plain(name)]
        if strict and not meant:
            raise CemapError(
                f"{table.origin}: there is no column {name!r}, which `concepts` names. "
                f"The columns are: {', '.join(filter(None, present))}."
            )
        found |= dict.fromkeys(meant, choice)
    return found


def _widened(table: Table, column: Column, attribute: Attribute) -> Attribute:
    """A category that the explainer has never met is none of those that it knows."""
    met = set(map(folded, attribute.values))
    if not met or not (new := [value for value in categories_in(column) if folded(value) not in met]):
        return attribute
    warnings.warn(
        f"{table.place(column.cells.index(new[0]))}, column {column.heading!r}: {new[0][:40]!r} is not "
        f"{attribute.choices}, so it counts as none of them{', like other new values' * (len(new) > 1)}.",
        stacklevel=3,
    )
    return replace(attribute, values=attribute.values | dict.fromkeys(new))


def _labeller(column: Column, rows: Sequence[int]) -> str | None:
    cells = [column.cells[row] for row in rows if row != NO_ROW]
    models = [cell.partition(":")[2].strip() for cell in cells if cell.lower().startswith("model:")]
    return f"model:{', '.join(dict.fromkeys(models))}" if models else None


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
