"""What each column of labels means in the ontology, or in new words where the ontology has none."""

import json
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cemap.errors import CemapError
from cemap.labels.attributes import Attribute, folded
from cemap.labels.classes import USUAL_HEADINGS
from cemap.labels.headings import Headings, plain
from cemap.labels.kinds import bad_cell, categories_in, kind_of
from cemap.labels.properties import NONE_OF_THEM, Properties
from cemap.labels.table import Column, Table
from cemap.labels.values import is_missing, is_truth
from cemap.labels.vocabulary import Vocabulary
from cemap.logic import Concept, Ontology
from cemap.logic.syntax import Property

_PROBLEMS_SHOWN = 8

Choice = str | Mapping[str, str | None]  # an expression, or one for each category


@dataclass(frozen=True)
class _Meaning:
    concepts: Sequence[Concept]
    values: Mapping[str, Concept | None] = field(default_factory=dict)
    thresholds: Mapping[float, bool] = field(default_factory=dict)  # whether each is inclusive

    @classmethod
    def of_categories(cls, values: Mapping[str, Concept | None]) -> "_Meaning":
        return cls(list(dict.fromkeys(filter(None, values.values()))), values)

    def attribute(self, heading: str, ontology: Ontology) -> Attribute:
        values = {value: ontology.show(concept) if concept else None for value, concept in self.values.items()}
        inclusive = tuple(each for each, included in self.thresholds.items() if included)
        return Attribute(heading, tuple(map(ontology.show, self.concepts)), values, tuple(self.thresholds), inclusive)


class _Problem(Exception):
    """The end of a sentence about a column."""


@dataclass(frozen=True)
class Meanings:
    ontology: Ontology  # with any new words
    attributes: list[Attribute]
    uncut: dict[str, Property]  # columns of numbers whose thresholds are still to be learned
    ignored: list[str]


class Interpreter:
    """With `invent`, a column that the ontology lacks gets new words."""

    def __init__(
        self, table: Table, ontology: Ontology, headings: Headings, outputs: Sequence[Concept], invent: bool
    ) -> None:
        self._outputs = frozenset(outputs)
        self._table, self._ontology, self._headings, self._invent = table, ontology, headings, invent
        self._properties, self._vocabulary = Properties(ontology, headings), Vocabulary(ontology)

    def meanings(self, columns: Sequence[Column], chosen: Mapping[str, Choice]) -> Meanings:
        found: dict[str, _Meaning | Property | None] = {}
        owners: dict[object, str] = {}
        problems: dict[str, str] = {}
        for column in columns:
            heading = self._heading(column)
            try:
                meaning = self._chosen(column, chosen[heading]) if heading in chosen else self._told(column)
            except _Problem as problem:
                problems[heading] = str(problem)
                continue
            if heading in found:
                problems[heading] = "stands twice."
            for concept in meaning.concepts if isinstance(meaning, _Meaning) else ():
                if concept in owners:
                    problems[heading] = (
                        f"means {self._ontology.show(concept)}, and so does the column {owners[concept]!r}."
                    )
                owners.setdefault(concept, heading)
            found[heading] = meaning
        if problems:
            raise self._unresolved(problems)
        if ignored := [heading for heading, meaning in found.items() if meaning is None]:
            cause = (
                "as ids, names, free text or true classes" if self._invent else "as text that is not in the ontology"
            )
            warnings.warn(f"{self._table.origin}: ignored, {cause}: {', '.join(map(repr, ignored))}.", stacklevel=3)
        ontology = self._vocabulary.added()
        attributes = [
            each.attribute(heading, ontology) for heading, each in found.items() if isinstance(each, _Meaning)
        ]
        return Meanings(
            ontology, attributes, {h: each for h, each in found.items() if isinstance(each, Property)}, ignored
        )

    def _heading(self, column: Column) -> str:
        if not column.heading:
            row = next((row for row, cell in enumerate(column.cells) if cell), 0)
            raise CemapError(
                f"{self._table.place(row)}: the value {column.cells[row][:40]!r} is in a column without a name. "
                "Name the column, or look for a separator too many in that row."
            )
        return column.heading

    def _chosen(self, column: Column, choice: Choice) -> _Meaning:
        if isinstance(choice, str):
            return _Meaning([self._parsed(choice)])
        spelled = {folded(value): value for value in categories_in(column)}
        values = {
            spelled.get(folded(value), value): self._parsed(text) if text else None for value, text in choice.items()
        }
        if not any(values.values()):
            raise _Problem("is given a table of values without any expression.")
        if unlisted := [value for value in spelled.values() if value not in values]:
            raise bad_cell(
                self._table, column, unlisted[0], f"is not among the values in `concepts`: {', '.join(choice)}."
            )
        return _Meaning.of_categories(values)

    def _parsed(self, expression: str) -> Concept:
        try:
            return self._ontology.parse(expression)
        except CemapError as error:
            raise _Problem(f"is given as {expression!r}. {error}") from None

    def _told(self, column: Column) -> _Meaning | Property | None:
        heading, kind = column.heading, kind_of(column)
        property, is_known = self._properties.named(heading), self._headings.knows(heading)
        if kind == "number" and property and property.is_data:
            stated = self._properties.thresholds(property)
            inclusive = {threshold: included for threshold, (_, included) in stated.items()}
            return _Meaning([concept for concept, _ in stated.values()], {}, inclusive) if stated else property
        if kind == "category" and (meaning := self._stated_categories(column, property)):
            return meaning
        if self._invent and not is_known:
            return None if kind == "text" or plain(heading) in USUAL_HEADINGS else self._invented(column, kind)
        if (
            not is_known
            and kind != "flag"
            and not any(is_truth(cell) for cell in set(column.cells) if not is_missing(cell))
        ):
            return None
        try:
            return _Meaning([self._headings.resolve(heading)])
        except CemapError as error:
            raise _Problem(str(error)) from None

    def _stated_categories(self, column: Column, property: Property | None) -> _Meaning | None:
        values = {value: self._properties.meaning(column.heading, property, value) for value in categories_in(column)}
        lacking = [value for value, concept in values.items() if concept is None and plain(value) not in NONE_OF_THEM]
        if property and lacking:
            table = json.dumps({column.heading: {lacking[0]: "EXPRESSION"}}, ensure_ascii=False)[:-2]
            problem = f"is no value of {self._ontology.show(property)}. Correct it, or give every value's meaning"
            raise bad_cell(self._table, column, lacking[0], f"{problem} in `concepts`, as in {table}, ...}}}}.")
        if self._invent and not property and not self._outputs.isdisjoint(values.values()):
            return None  # good food is not a positive review, even if both are called Positive
        return _Meaning.of_categories(values) if any(values.values()) and not lacking else None

    def _invented(self, column: Column, kind: str) -> _Meaning | Property:
        if kind == "flag":
            return _Meaning([self._vocabulary.flag(column.heading)])
        if kind == "number":
            return self._vocabulary.property(column.heading)
        return _Meaning.of_categories(self._vocabulary.categories(column.heading, categories_in(column)))

    def _unresolved(self, problems: Mapping[str, str]) -> CemapError:
        lines = [f"the column {heading[:80]!r} {problem}" for heading, problem in problems.items()]
        lines[_PROBLEMS_SHOWN:] = [f"and {len(lines) - _PROBLEMS_SHOWN} more columns"] * (len(lines) > _PROBLEMS_SHOWN)
        first = json.dumps(next(iter(problems))[:80], ensure_ascii=False)
        return CemapError(
            f"{self._table.origin}: " + "\n  ".join(lines) + "\nRename a column, or give its meaning in `concepts`, "
            f'as in {{{first}: "EXPRESSION"}}. There, "" ignores a column.'
        )
