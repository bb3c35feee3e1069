"""Changing some of an input's concepts, along with the others that must then change too."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.justifier import Justifier
from cemap.explain.reasons.seen import Columns
from cemap.labels.attributes import Attribute, folded
from cemap.logic import Observation

Truths = tuple[tuple[int, bool], ...]  # concepts by number, each with whether it is to hold
MOST_QUESTIONS = 2000  # put to the reasoner


@dataclass(frozen=True)
class Change:
    truths: Truths
    values: np.ndarray  # for each concept; NaN where it stays as it is
    spills: tuple[tuple[list[int], list[int], np.ndarray], ...]  # denied categories, the others, and their shares


def applied(changes: Sequence[Change], probabilities: np.ndarray) -> np.ndarray:
    """A change for each row. A denied category's probability goes to the others, by how common they are."""
    values = np.array([change.values for change in changes])
    changed = np.where(np.isnan(values), probabilities, values)
    for row, change in enumerate(changes):
        for denied, others, shares in change.spills:
            changed[row, others] += probabilities[row, denied].sum() * shares
    return changed


class Changes:
    """`rates` say how often each concept holds. `clashes` are as from `find_clashes`."""

    def __init__(
        self, columns: Columns, attributes: Sequence[Attribute], rates: np.ndarray, clashes: np.ndarray
    ) -> None:
        self._attributes, self.rates, self.clashes = attributes, rates.clip(1e-6), clashes
        self._numbers = {concept: number for number, concept in enumerate(columns.concepts)}
        self._categories = [list(group.members) for group in columns.groups if group.kind != "rising"]
        self._implied: dict[tuple[int, bool], list[tuple[int, bool]]] = {}
        within = [(a, True, b, True) for numbers in self._categories for a, b in combinations(numbers, 2)]
        for group in columns.groups:
            within += [(b, True, a, False) for a, b in combinations(group.members, 2) if group.kind == "rising"]
        for first, first_holds, second, second_holds in (*within, *clashes.tolist()):
            self._implied.setdefault((first, bool(first_holds)), []).append((second, not second_holds))
            self._implied.setdefault((second, bool(second_holds)), []).append((first, not first_holds))
        self.setting = lru_cache(maxsize=4096)(self._setting)

    def asked(self, values: Mapping[Any, Any]) -> Change:
        """For values by column, as a user would write them in the labels. A concept's own name also does."""
        truths: dict[str, bool] = {}
        for column, value in values.items():
            truths |= self._attribute(str(column)).truths(value)
        return self.setting(tuple((self._numbers[concept], holds) for concept, holds in truths.items()))

    def answers(self, probabilities: np.ndarray) -> np.ndarray:
        """Which concepts the mappers affirm, for (inputs, concepts), as in `Columns.see`."""
        holds = probabilities > 0.5
        for numbers in self._categories:
            chances = probabilities[:, numbers]
            likeliest = np.take(numbers, chances.argmax(axis=1))
            holds[np.arange(len(holds)), likeliest] = chances.max(axis=1) > 1 - chances.sum(axis=1)
        return holds

    def around(
        self, changes: Sequence[Change], probabilities: np.ndarray, answers: Sequence[Sequence[bool]]
    ) -> np.ndarray:
        """(2, rows, concepts): before each row's change and after it. An answer that is to change is taken as true."""
        presumed = [
            self.setting(tuple([(number, not holds) for number, holds in change.truths if given[number] != holds]))
            for change, given in zip(changes, answers, strict=True)
        ]
        return np.array([before := applied(presumed, probabilities), applied(changes, before)])

    def _attribute(self, name: str) -> Attribute:
        known = [*self._attributes, *(Attribute(concept, (concept,)) for concept in self._numbers)]
        exact = (each for each in known if each.column == name)
        alike = (each for each in known if folded(each.column) == folded(name))
        if found := next(exact, None) or next(alike, None):
            return found
        columns = ", ".join(each.column for each in self._attributes)
        raise CemapError(f"No mapper reads a column named {name[:60]!r}. These can be changed: {columns}.")

    def _setting(self, truths: Truths) -> Change:
        implied = {number: holds for truth in truths for number, holds in self._implied.get(truth, ())}
        values = {number: float(holds) for number, holds in (implied | dict(truths)).items()}
        spills = []
        for numbers in self._categories:
            affirmed = [number for number in numbers if values.get(number) == 1]
            denied, others = [n for n in numbers if n in values], [n for n in numbers if n not in values]
            if affirmed:  # two denials, both reversed, leave it to be either
                values |= dict.fromkeys(others, 0.0)
                values |= {number: self.rates[number] / self.rates[affirmed].sum() for number in affirmed}
            elif denied and others:
                left = max(1 - self.rates[denied].sum(), self.rates[others].sum())
                spills.append((denied, others, self.rates[others] / left))
        dense = np.full(len(self.rates), np.nan)
        dense[list(values)] = list(values.values())
        return Change(truths, dense, tuple(spills))


def find_clashes(justifier: Justifier, attributes: Sequence[Attribute], labels: np.ndarray) -> np.ndarray:
    """Rows of (concept, holds, concept, holds) from different columns that the ontology forbids together.

    The reasoner is asked only about pairs that the `labels` (inputs, concepts) never show, the least likely by chance.
    """
    size = labels.shape[1]
    sides = np.concatenate([labels == 0, labels == 1], axis=1).astype(np.float32)
    owners = {concept: number for number, each in enumerate(attributes) for concept in each.concepts}
    columns = np.tile([owners[concept] for concept in justifier.concepts], 2)
    unseen = np.argwhere((sides.T @ sides == 0) & (columns[:, None] < columns))
    unseen = unseen[np.argsort(-sides.sum(axis=0)[unseen].prod(axis=1), kind="stable")[:MOST_QUESTIONS]]
    parsed = [justifier.ontology.parse(concept) for concept in justifier.concepts]
    clashes = [
        [part for side in pair for part in (side % size, side >= size)]
        for pair in unseen.tolist()
        if justifier.reasoner.consistent([Observation(parsed[side % size], side >= size) for side in pair]) is False
    ]
    return np.array(clashes, np.int32).reshape(-1, 4)
