"""Rows whose labels cannot all be true."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.logic import Concept, Observation, Reasoner


@dataclass(frozen=True)
class Contradiction:
    index: int  # among the inputs
    row: int  # as numbered in the labels
    name: str | None
    observations: tuple[tuple[str, bool], ...]  # the fewest of its labels that cannot all be true
    axioms: tuple[str, ...]

    def __str__(self) -> str:
        labels = ", ".join(f"{concept} = {int(holds)}" for concept, holds in self.observations)
        against = f"against {'; '.join(self.axioms)}" if self.axioms else "which is impossible"
        return f"row {self.row}{f' ({self.name})' if self.name else ''}: {labels}, {against}"


def find_contradictions(
    reasoner: Reasoner, columns: Mapping[Concept, np.ndarray], rows: Sequence[int], names: Sequence[str] | None
) -> tuple[Contradiction, ...]:
    """Each distinct row is checked once, and a contradiction settles every row that repeats it."""
    concepts, sides = list(columns), [(Observation(each, False), Observation(each, True)) for each in columns]
    values = np.nan_to_num(np.stack(list(columns.values()), axis=1), nan=-1).astype(np.int8)
    distinct, which = np.unique(values, axis=0, return_inverse=True)
    causes: list[tuple[Any, ...]] = []
    cause_of = np.full(len(distinct), -1)
    for index, labels in enumerate(distinct.tolist()):
        if cause_of[index] >= 0:
            continue
        said = [both[label] for both, label in zip(sides, labels, strict=True) if label >= 0]
        if reasoner.clash(said) is not None and (proof := reasoner.justify(said, None)):
            places = [concepts.index(observation.concept) for observation in proof.observations]
            cause_of[(cause_of < 0) & (distinct[:, places] == distinct[index, places]).all(axis=1)] = len(causes)
            causes.append(
                (tuple((reasoner.ontology.show(o.concept), o.holds) for o in proof.observations), proof.axioms)
            )
    return tuple(
        Contradiction(index, rows[index], names[index] if names else None, *causes[cause])
        for index, cause in enumerate(cause_of[which.ravel()].tolist())
        if cause >= 0
    )


def summary(origin: str, contradictions: Sequence[Contradiction]) -> str:
    by_cause: dict[object, list[Contradiction]] = {}
    for each in sorted(contradictions, key=lambda each: each.row):
        by_cause.setdefault(each.observations, []).append(each)
    count = len(contradictions)
    lines = [f"{origin}: {count:,} {'row contradicts' if count == 1 else 'rows contradict'} the ontology."]
    for first, *others in sorted(by_cause.values(), key=len, reverse=True)[:3]:
        rows = ", ".join(str(other.row) for other in others[:5])
        more = f" and {len(others) - 5:,} more" if len(others) > 5 else ""
        lines.append(f"  {first}" + (f" (also row{'s' * (len(others) > 1)} {rows}{more})" if others else ""))
    if len(by_cause) > 3:
        lines.append(f"  and {len(by_cause) - 3:,} other kinds of contradiction")
    return "\n".join([*lines, "They are used as they are. Correct the labels or the axioms."])
