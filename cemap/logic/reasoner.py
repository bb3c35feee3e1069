"""Questions about one thing: what follows from an ontology and some observations, and why."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import islice
from typing import Any

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.changes import observable, smallest_changes
from cemap.logic.closure import closure
from cemap.logic.cores import CoreMap, Test, shrink
from cemap.logic.coverage import approximated, cover, unsupported
from cemap.logic.effort import Effort, OutOfEffort
from cemap.logic.justification import Justification, present
from cemap.logic.ontology import Ontology
from cemap.logic.syntax import THING, Axiom, Concept, Individual, Observation, OneOf, walk
from cemap.logic.tableau import Tableau

_REMEMBERED_JUSTIFICATIONS = 4_096
_REMEMBERED_CLAUSES = 100_000
_CANDIDATES = 64  # at least this many are sought, to choose the best few from


class Reasoner:
    """Build one and keep it: it learns from each question. Calls from several threads take turns.

    Each of the `closed` classes is assumed to have no other kinds than its stated subclasses.
    """

    def __init__(self, ontology: Ontology, closed: Sequence[Concept] = ()) -> None:
        self.ontology, self.closed = ontology, tuple(dict.fromkeys(closed))
        self.coverage = cover([*ontology.axioms, *(closure(ontology, concept) for concept in self.closed)])
        self._axioms = sorted(self.coverage.used, key=_reading_cost)
        self._lock = threading.Lock()
        self._present = lru_cache(_REMEMBERED_JUSTIFICATIONS)(partial(_present, ontology, self._axioms))
        self._renew()
        checked = self._check_ontology()
        self.complete = checked and not self.coverage.left_out and not self.coverage.partly_used

    def __reduce__(self) -> tuple[Any, ...]:
        return Reasoner, (self.ontology, self.closed)

    def complete_for(self, concepts: Sequence[Concept]) -> bool:
        """Whether every consequence is found in a question that mentions these concepts."""
        return self.complete and not approximated(concepts, self.coverage.hierarchy)

    def consistent(self, observations: Sequence[Observation]) -> bool | None:
        """None if the effort limit is reached."""
        with self._lock:
            literals = self._begin(observations)
            try:
                return self._test(literals) is None
            except OutOfEffort:
                return None

    def verdict(self, observations: Sequence[Observation], target: Concept) -> str:
        """One of entailed, refuted, undetermined, inconsistent and, past the effort limit, unknown."""
        with self._lock:
            literals, goal = self._begin(observations), self._literal(target)
            try:
                can_hold, can_fail = (self._test([*literals, side]) is None for side in (goal, -goal))
            except OutOfEffort:
                return "unknown"
        if can_hold:
            return "undetermined" if can_fail else "entailed"
        return "refuted" if can_fail else "inconsistent"

    def reasons(
        self, observations: Sequence[Observation], conclusion: Observation, limit: int = 64
    ) -> list[tuple[Observation, ...]]:
        """The minimal subsets that are consistent and entail the conclusion, those of early observations first."""
        with self._lock:
            return self._subsets(observations, conclusion, limit)

    def conflicts(self, observations: Sequence[Observation], limit: int = 3) -> list[tuple[Observation, ...]]:
        """The minimal inconsistent subsets, those of early observations first."""
        with self._lock:
            return self._subsets(observations, None, limit)

    def justify(self, observations: Sequence[Observation], conclusion: Observation | None) -> Justification | None:
        """One minimal justification of the conclusion, or with None, of the observations' inconsistency.

        It prefers early observations and short axioms, and never draws a conclusion from a contradiction.
        None if there is none, or none was found within the effort limit.
        """
        with self._lock, suppress(OutOfEffort):
            given = dict(zip(self._begin(observations), observations, strict=True))
            denial = self._denial(conclusion)
            if (core := self._test([*given, *denial])) is None:
                return None
            chosen = shrink(list(given), lambda literals: self._test(literals + denial), core)
            if denial and self._test(chosen) is not None:
                reason = next(self._cores(list(given), denial), None)
                if reason is None:
                    return None
                chosen = [literal for literal in given if literal in reason]
            return self._present(tuple(map(given.get, chosen)), self._fewest_axioms(chosen + denial), conclusion)
        return None

    def justifications(
        self, observations: Sequence[Observation], conclusion: Observation | None, limit: int
    ) -> tuple[list[Justification], bool]:
        """The `limit` shortest of the minimal justifications that were found, and whether there may be others."""
        with self._lock:
            given = dict(zip(self._begin(observations), observations, strict=True))
            denial, selectors = self._denial(conclusion), self._tableau.encoding.selectors

            def test(items: list[int]) -> list[int] | None:
                axioms = self._tableau.everything.intersection(items)
                return self._tableau.core([*(item for item in items if item not in axioms), *denial], axioms)

            found, finished, wanted = [], False, max(_CANDIDATES, 4 * limit)
            with suppress(OutOfEffort):
                for core in CoreMap().within([*selectors, *given], test, self._tableau.effort):
                    chosen = [literal for literal in given if literal in core]
                    if not denial or self._test(chosen) is None:
                        axioms = tuple(index for index, selector in enumerate(selectors) if selector in core)
                        found.append((tuple(given[literal] for literal in chosen), axioms))
                    if len(found) >= wanted:
                        break
                else:
                    finished = True

        def cost(candidate: tuple[tuple[Observation, ...], tuple[int, ...]]) -> tuple[Any, ...]:
            used, axioms = candidate
            assumed, length = map(sum, zip((0, 0), *(_reading_cost(self._axioms[i]) for i in axioms), strict=True))
            return assumed, len(used) + len(axioms), length, [observations.index(one) for one in used], axioms

        best = [self._present(*candidate, conclusion) for candidate in sorted(found, key=cost)[:limit]]
        return best, not finished or len(found) > limit

    def why_not(
        self, observations: Sequence[Observation], target: Concept, limit: int = 5
    ) -> list[tuple[Observation, ...]]:
        """Smallest sets of new or reversed observations that would make an undetermined target follow."""
        with self._lock:
            observed = self._begin(observations)
            concepts = [*(observation.concept for observation in observations), *observable(self._axioms, target)]
            meaning: dict[int, Observation] = {}
            for concept in concepts:
                meaning.setdefault(self._literal(concept), Observation(concept, True))
                meaning.setdefault(-self._literal(concept), Observation(concept, False))
            search = smallest_changes(observed, list(meaning), self._literal(target), self._test, self._tableau.effort)
            found = []
            with suppress(OutOfEffort):
                for change in islice(search, max(_CANDIDATES, limit)):
                    found.append(change)
        place = {literal: index for index, literal in enumerate(meaning)}
        found.sort(key=lambda change: (sum(-literal in observed for literal in change), sorted(map(place.get, change))))
        return [tuple(meaning[literal] for literal in sorted(change, key=place.get)) for change in found[:limit]]

    def _renew(self) -> None:
        self._tableau = Tableau(self._axioms)
        self._literals: dict[Concept, int] = {}
        self._maps: dict[tuple[int, ...], CoreMap] = {}
        self._is_reason: dict[frozenset[int], bool] = {}

    def _begin(self, observations: Sequence[Observation]) -> list[int]:
        """Starts a question, with a new budget of effort. Returns the observations' literals."""
        if len(observations) > limits.OBSERVATIONS:
            raise CemapError(f"A question may have {limits.OBSERVATIONS:,} observations. Give fewer.")
        mapped = sum(100 + known.clauses for known in self._maps.values())
        if self._tableau.worn or mapped > _REMEMBERED_CLAUSES:
            self._renew()
        self._tableau.effort = Effort()
        return [self._literal(one.concept) if one.holds else -self._literal(one.concept) for one in observations]

    def _literal(self, concept: Concept) -> int:
        if (literal := self._literals.get(concept)) is None:
            if reason := unsupported([concept]):
                raise CemapError(
                    f"Cannot reason about '{self.ontology.show(concept)}': it has {reason}, which is outside the "
                    "supported logic. Give the idea a named class in the ontology, and use that."
                )
            literal = self._literals[concept] = self._tableau.encoding.literal(concept)
        return literal

    def _denial(self, conclusion: Observation | None) -> list[int]:
        return [] if conclusion is None else [self._literal(conclusion.concept) * (-1 if conclusion.holds else 1)]

    def _test(self, literals: list[int]) -> list[int] | None:
        return self._tableau.core(literals, self._tableau.everything)

    def _fewest_axioms(self, impossible: list[int]) -> tuple[int, ...]:
        """Indices into `_axioms`."""
        selectors = self._tableau.encoding.selectors
        test: Test = lambda chosen: self._tableau.core(impossible, frozenset(chosen))  # noqa: E731
        return tuple(map(selectors.index, shrink(selectors, test, self._test(impossible) or ())))

    def _cores(self, literals: list[int], denial: list[int]) -> Iterator[frozenset[int]]:
        known = self._maps.get(tuple(denial)) or self._maps.setdefault(tuple(denial), CoreMap())
        for core in known.within(literals, lambda chosen: self._test(chosen + denial), self._tableau.effort):
            if denial and core not in self._is_reason:
                self._is_reason[core] = self._test(list(core)) is None
            if not denial or self._is_reason[core]:
                yield core

    def _subsets(
        self, observations: Sequence[Observation], conclusion: Observation | None, limit: int
    ) -> list[tuple[Observation, ...]]:
        given = dict(zip(self._begin(observations), observations, strict=True))
        denial, literals = self._denial(conclusion), list(given)
        found: set[frozenset[int]] = set()
        enough = max(_CANDIDATES, 2 * limit)
        with suppress(OutOfEffort):
            for core in islice(self._cores(literals, denial), enough):
                found.add(core)
            if len(found) == enough:  # there may be very many, so make sure of those among the early observations
                for count in range(1, len(literals) + 1):
                    early = set(islice(self._cores(literals[:count], denial), enough))
                    found |= early
                    if len(early) >= limit:
                        break
        place = {literal: index for index, literal in enumerate(literals)}
        ranked = sorted(sorted((place[literal] for literal in core), reverse=True) for core in found)
        return [tuple(given[literals[index]] for index in reversed(places)) for places in ranked[:limit]]

    def _check_ontology(self) -> bool:
        """Raises if the ontology contradicts itself. False if that could not be settled."""
        individuals = [entity for entity in self.ontology.entities if isinstance(entity, Individual)]
        for concept in (THING, *(OneOf((individual,)) for individual in individuals)):
            self._tableau.effort = Effort()
            impossible = [self._tableau.encoding.literal(concept)]
            try:
                if self._test(impossible) is None:
                    continue
                axioms = [self._axioms[index] for index in self._fewest_axioms(impossible)]
            except OutOfEffort:
                return False
            lines = "".join(f"\n  {self.ontology.show(axiom)}{' (assumed)' * axiom.assumed}" for axiom in axioms)
            raise CemapError(
                "The ontology is inconsistent, so everything would follow from it. "
                f"These axioms contradict each other; correct or remove one:{lines}"
            )
        return True


def _reading_cost(axiom: Axiom) -> tuple[bool, int]:
    return axiom.assumed, sum(1 for _ in walk(*axiom.operands))


def _present(
    ontology: Ontology,
    axioms: Sequence[Axiom],
    observations: tuple[Observation, ...],
    chosen: tuple[int, ...],
    conclusion: Observation | None,
) -> Justification:
    return present(ontology, observations, [axioms[index] for index in chosen], conclusion)
