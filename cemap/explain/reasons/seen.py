"""The mappers' answers about one input, and how far a set of them can be believed."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cemap.explain.explanation import Claim, Reading
from cemap.labels.attributes import Attribute

Subset = tuple[int, ...]  # of the concepts, by number and in order


def bits_of(subset: Iterable[int]) -> int:
    return sum(1 << number for number in subset)


def numbers_in(bits: int) -> Subset:
    if bits.bit_count() > 24:
        return tuple(number for number, digit in enumerate(reversed(f"{bits:b}")) if digit == "1")
    numbers = []
    while bits:
        numbers.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return tuple(numbers)


@dataclass(frozen=True, eq=False)
class Group:
    """Concepts that depend on each other: exactly one holds, or at most one, or each implies those before it."""

    members: Subset
    kind: Literal["one", "at_most_one", "rising"]


@dataclass(frozen=True)
class Seen:
    """Each mapper's likelier answer. In a column of categories, the likeliest value holds."""

    claims: Sequence[Claim]
    world: int  # a bit for each that holds
    groups: Sequence[Group | None]  # each concept's

    def belief(self, subset: Sequence[int]) -> float:
        """Groups, and concepts outside any, are taken to be independent."""
        belief, cited = 1.0, dict[Group, list[Claim]]()
        for number in subset:
            if group := self.groups[number]:
                cited.setdefault(group, []).append(self.claims[number])
            else:
                belief *= self.claims[number].probability
        for group, claims in cited.items():
            held = [claim.probability for claim in claims if claim.holds]
            denied = [1 - claim.probability for claim in claims if not claim.holds]
            excluded = max(denied, default=0) if group.kind == "rising" else 0 if held else math.fsum(denied)
            belief *= max(0.0, min(held, default=1) - excluded)
        return belief

    def surest_first(self) -> list[int]:
        return sorted(range(len(self.claims)), key=lambda number: -self.claims[number].probability)


class Columns:
    """The mapped concepts as the user's table has them. `exclusive` are yes-or-no columns of which one always holds."""

    def __init__(self, concepts: Sequence[str], attributes: Sequence[Attribute], exclusive: Sequence[Subset]) -> None:
        self.concepts = tuple(concepts)
        numbers = {concept: number for number, concept in enumerate(concepts)}
        sources = {c: (a.column, a.value_of(c), a.threshold_of(c)) for a in attributes for c in a.concepts}
        self._sources = [sources[concept] for concept in concepts]
        self.groups = [Group(members, "one") for members in exclusive] + [
            Group(
                tuple(numbers[concept] for concept in each.concepts),
                "rising" if each.thresholds else "one" if each.is_exhaustive else "at_most_one",
            )
            for each in attributes
            if len(each.concepts) > 1
        ]
        group_of = {number: group for group in self.groups for number in group.members}
        self._group_of = [group_of.get(number) for number in range(len(concepts))]
        self.categories = bits_of([n for group in self.groups if group.kind != "rising" for n in group.members])
        self.pairs = bits_of([n for g in self.groups if g.kind == "one" and len(g.members) == 2 for n in g.members])

    def joined(self, probabilities: Sequence[float] | np.ndarray) -> np.ndarray:
        """Makes the probabilities within each group fit together. The last axis is that of the concepts."""
        joined = np.array(probabilities, dtype=float)
        for group in self.groups:
            values = joined[..., group.members] + 1e-12
            if group.kind == "rising":
                values = -np.sort(-values.clip(max=1), axis=-1)
            else:
                values /= values.sum(axis=-1, keepdims=True).clip(min=float(group.kind == "at_most_one"))
            joined[..., group.members] = values
        return joined

    def see(self, probabilities: Sequence[float]) -> Seen:
        chances = self.joined(probabilities).tolist()
        holds = [chance > 0.5 for chance in chances]
        for group in self.groups:
            if group.kind != "rising":
                likeliest = max(group.members, key=chances.__getitem__)
                holds[likeliest] = chances[likeliest] > 1 - sum(chances[number] for number in group.members)
        rows = zip(self.concepts, holds, chances, self._sources, strict=True)
        claims = [
            Claim(concept, held, chance if held else 1 - chance, *source) for concept, held, chance, source in rows
        ]
        return Seen(claims, sum(held << number for number, held in enumerate(holds)), self._group_of)

    def readings(self, probabilities: Sequence[float]) -> tuple[Reading, ...]:
        rows = zip(self.concepts, self.joined(probabilities).tolist(), self._sources, strict=True)
        return tuple(Reading(concept, chance, *source) for concept, chance, source in rows)
