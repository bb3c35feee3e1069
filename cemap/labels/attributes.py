"""A column of labels, and the concepts that stand for it."""

import math
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter

from cemap.errors import CemapError
from cemap.labels.values import SPELLINGS, is_missing, number_of, value_of


def folded(value: str) -> str:
    """`Light blue`, `light_blue` and `LIGHT BLUE` are one category. `A+` and `A-` are two."""
    return re.sub(r"(?<=\w)[\s_\-]+(?=\w)", " ", unicodedata.normalize("NFKC", value).strip()).casefold()


@dataclass(frozen=True)
class Attribute:
    """A yes-or-no column has one concept. A column of categories has one for each value, and at most one of them holds.
    A column of numbers has one for each threshold, which holds above it.
    """

    column: str
    concepts: tuple[str, ...]
    values: dict[str, str | None] = field(default_factory=dict)  # each category's concept; None if none holds
    thresholds: tuple[float, ...] = ()  # rising
    inclusive: tuple[float, ...] = ()  # those of the thresholds at which the concept already holds

    @property
    def is_flag(self) -> bool:
        return not (self.values or self.thresholds)

    @property
    def is_exhaustive(self) -> bool:
        """Whether exactly one of its concepts holds of every input."""
        return bool(self.values) and None not in self.values.values()

    def value_of(self, concept: str) -> str | None:
        return next((value for value, meant in self.values.items() if meant == concept), None)

    def threshold_of(self, concept: str) -> float | None:
        return self.thresholds[self.concepts.index(concept)] if self.thresholds else None

    def truths(self, value: Any) -> dict[str, bool]:
        """Which of its concepts hold, for a value as a user would write it in the column."""
        labels = self.labels(str(value.item() if hasattr(value, "item") else value))
        if labels is None or math.isnan(labels[0]):
            raise CemapError(f"{str(value)[:40]!r} is not a value of {self.column}. Give {self.choices}.")
        return {concept: label == 1 for concept, label in zip(self.concepts, labels, strict=True)}

    def labels(self, cell: str) -> list[float] | None:
        """1, 0 or NaN for each concept. None if the column cannot hold this cell."""
        if (key := folded(cell)) in self._meanings:
            return [float(concept == self._meanings[key]) for concept in self.concepts]
        if is_missing(cell):
            return [math.nan] * len(self.concepts)
        if self.thresholds and (number := number_of(cell)) is not None:
            return [float(number > each or number == each in self.inclusive) for each in self.thresholds]
        return [max(truth, 0.0)] if self.is_flag and (truth := value_of(cell)) is not None else None

    @property
    def choices(self) -> str:
        return f"one of {', '.join(self.values)}" if self.values else "a number" if self.thresholds else SPELLINGS

    def among(self, concepts: Collection[str]) -> "Attribute":
        """Without its other concepts."""
        return replace(
            self,
            concepts=tuple(concept for concept in self.concepts if concept in concepts),
            values={value: concept if concept in concepts else None for value, concept in self.values.items()},
            thresholds=tuple(each for each, c in zip(self.thresholds, self.concepts, strict=False) if c in concepts),
        )

    @cached_property
    def _meanings(self) -> dict[str, str | None]:
        return {folded(value): concept for value, concept in self.values.items()}


def stored_columns(attributes: Sequence[Attribute], ignored: Sequence[str]) -> dict[str, Any]:
    """The keys of a bundle's `origin` that say how its labels were read."""
    flags = {each.column: each.concepts[0] for each in attributes if each.is_flag}
    others = [asdict(each) for each in attributes if not each.is_flag]
    return {"columns": flags | dict.fromkeys(ignored, "")} | ({"attributes": others} if others else {})


def stored_attributes(origin: Mapping[str, Any]) -> list[Attribute]:
    """The reverse of `stored_columns`."""
    flags = [Attribute(column, (concept,)) for column, concept in origin.get("columns", {}).items() if concept]
    return flags + TypeAdapter(list[Attribute]).validate_python(origin.get("attributes", ()))


def attributes_for(concepts: Sequence[str], known: Sequence[Attribute] = ()) -> tuple[Attribute, ...]:
    """Each of the concepts is in exactly one of these. One that no column gave is its own column."""
    mapped = set(concepts)
    kept = [each.among(mapped) for each in known]
    owners = {concept: each for each in kept for concept in each.concepts}
    found = (owners.get(concept) or Attribute(concept, (concept,)) for concept in concepts)
    return tuple({each.concepts: each for each in found}.values())
