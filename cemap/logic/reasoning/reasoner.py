"""Questions about one thing: what follows from an ontology and some observations, and why."""

import threading
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.justification import Justification, present
from cemap.logic.ontology import Ontology
from cemap.logic.reasoning.changes import Conditions, smallest_changes
from cemap.logic.reasoning.closure import closure
from cemap.logic.reasoning.cores import CoreMap, shrink
from cemap.logic.reasoning.coverage import Gap, cover, unsupported
from cemap.logic.reasoning.effort import Effort, OutOfEffort
from cemap.logic.reasoning.large import Saturating
from cemap.logic.reasoning.locality import Locality
from cemap.logic.reasoning.tableau import Tableau
from cemap.logic.syntax import THING, Axiom, Concept, Individual, Observation, OneOf, walk

T = TypeVar("T")

_MEMORY = 50_000  # in clauses, or their worth in other things remembered
_HELD = 4 * limits.OBSERVATIONS
_CANDIDATES = 64  # at least this many are sought, to choose the best few from
_OBSERVABLE = 12  # where saturation answers, "why not" adds only the concepts nearest to the target, and denies none
_FEW_AXIOMS = 30


class Reasoner:
    """Build one and keep it: it learns from each question. Calls from several threads take turns.

    Each of the `closed` classes is assumed to have no other kinds than its stated subclasses.
    """

    def __init__(self, ontology: Ontology, closed: Sequence[Concept] = ()) -> None:
        self.ontology, self.closed = ontology, tuple(dict.fromkeys(closed))
        self.coverage = cover([*ontology.axioms, *(closure(ontology, concept) for concept in self.closed)])
        self._axioms = sorted(self.coverage.used, key=lambda axiom: (axiom.assumed, _length(axiom)))
        self._large = self.coverage.is_large
        self._gaps = (*self.coverage.left_out, *self.coverage.partly_used)
        self._lock = threading.Lock()
        self._renew()
        self.known_consistent = self._check_ontology()
        self.complete = self.known_consistent and not self.coverage.left_out and not self.coverage.partly_used

    def __reduce__(self) -> tuple[Any, ...]:
        return Reasoner, (self.ontology, self.closed)

    def complete_for(self, concepts: Sequence[Concept]) -> bool:
        """Whether every consequence is found in a question that mentions these concepts."""
        certain = self.known_consistent and not self.coverage.approximates(concepts)
        return certain and next(self.gaps_for(concepts), None) is None

    def gaps_for(self, concepts: Sequence[Concept]) -> Iterator[Gap]:
        """The axioms that are not used in full and lie in the module of these concepts, the nearest first."""
        module = self._locality.module(concepts) if self._gaps else ()
        return (self._gaps[place] for place in module if place < len(self._gaps))

    @cached_property
    def _locality(self) -> Locality:
        return Locality([*(gap.axiom for gap in self._gaps), *self._axioms])

    @cached_property
    def _conditions(self) -> Conditions:
        return Conditions(self._axioms)

    def consistent(self, observations: Sequence[Observation]) -> bool | None:
        """None if the effort limit is reached."""
        with self._lock:
            literals = self._begin(observations)
            try:
                return self._test(literals) is None
            except OutOfEffort:
                return None

    def clash(self, observations: Sequence[Observation]) -> list[int] | None:
        """The places of some observations that cannot all be true, not always the fewest. None if none were found."""
        with self._lock, suppress(OutOfEffort):
            literals = self._begin(observations)
            if (core := self._test(literals)) is not None:
                within = set(core)
                return [place for place, literal in enumerate(literals) if literal in within]
        return None

    def verdict(self, observations: Sequence[Observation], target: Concept) -> str:
        """One of entailed, refuted, undetermined, inconsistent and, past the effort limit, unknown."""
        with self._lock:
            literals, goal = self._begin(observations), self._literal(target)
            try:
                core = self._test([*literals, goal])
                can_hold = core is None
                can_fail = (core is None or goal in core) and self._test([*literals, -goal]) is None
            except OutOfEffort:
                return "unknown"
        return verdict_of(can_hold, can_fail)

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

        It prefers observations that hold, early ones and short axioms. It never argues from a contradiction.
        None if there is none, or none was found within the effort limit.
        """
        with self._lock, suppress(OutOfEffort):
            given = dict(zip(self._begin(observations), observations, strict=True))
            denial = self._denial(conclusion)
            preferred = sorted(given, key=lambda literal: not given[literal].holds)
            if (core := self._test(preferred + denial)) is None:
                return None
            chosen = frozenset(shrink(preferred, lambda literals: self._test(literals + denial), core))
            reason = chosen if self._is_reason(chosen, denial) else next(self._reasons(preferred, denial), None)
            if reason is None:
                return None
            used = tuple(observation for literal, observation in given.items() if literal in reason)
            key = frozenset(used), conclusion
            if key not in self._justified:
                self._justified[key] = present(self.ontology, used, self._fewest_axioms([*reason, *denial]), conclusion)
            return replace(self._justified[key], observations=used)
        return None

    def justifications(
        self, observations: Sequence[Observation], conclusion: Observation | None, limit: int
    ) -> tuple[list[Justification], bool]:
        """The `limit` shortest of the minimal justifications that were found, and whether there may be others."""
        with self._lock:
            given = dict(zip(self._begin(observations, limits.SEARCH_EFFORT), observations, strict=True))
            denial = self._denial(conclusion)
            impossible = [*given, *denial]
            pool, is_whole = self._pool(impossible, limit)
            tableau, meaning = self._tableau_for(impossible, pool)
            axiom_of, denied = tableau.axiom_of, [meaning[literal] for literal in denial]
            asked = {meaning[literal]: literal for literal in given}
            given = {meaning[literal]: observation for literal, observation in given.items()}

            def test(items: list[int]) -> list[int] | None:
                axioms = tableau.everything.intersection(items)
                return tableau.core([*(item for item in items if item not in axioms), *denied], axioms)

            def is_reason(core: frozenset[int]) -> bool:
                return self._is_reason(frozenset(asked[item] for item in core if item in asked), denial)

            cores = CoreMap().within([*axiom_of, *given], test, tableau.effort)
            found, finished = _collect(filter(is_reason, cores), max(_CANDIDATES, 4 * limit))
            finished = finished and is_whole

        def parts(core: frozenset[int]) -> tuple[list[Observation], list[Axiom]]:
            axioms = [axiom_of[item] for item in sorted(core) if item in axiom_of]
            return [observation for literal, observation in given.items() if literal in core], axioms

        def cost(core: frozenset[int]) -> tuple[int, int, int, list[int]]:
            used, axioms = parts(core)
            assumed, length = sum(axiom.assumed for axiom in axioms), sum(map(_length, axioms))
            return assumed, len(core), length, [*map(observations.index, used), *sorted(core.intersection(axiom_of))]

        best = [present(self.ontology, *parts(core), conclusion) for core in sorted(found, key=cost)[:limit]]
        return best, not finished or len(found) > limit

    def why_not(
        self, observations: Sequence[Observation], target: Concept, limit: int = 5
    ) -> list[tuple[Observation, ...]]:
        """Smallest sets of new or reversed observations that would make an undetermined target follow."""
        with self._lock:
            observed = self._begin(observations, limits.SEARCH_EFFORT)
            is_frugal = isinstance(self._engine, Saturating) and self._engine.is_nearly_horn
            nearest = islice(self._conditions.observable(target), _OBSERVABLE if is_frugal else None)
            concepts = [*(observation.concept for observation in observations), *nearest]
            meaning: dict[int, Observation] = {}
            for concept in concepts:
                meaning.setdefault(self._literal(concept), Observation(concept, True))
                meaning.setdefault(-self._literal(concept), Observation(concept, False))
            others = [literal for literal, observation in meaning.items() if observation.holds or not is_frugal]
            search = smallest_changes(observed, others, self._literal(target), self._test, self._engine.effort)
            found, _ = _collect(search, max(_CANDIDATES, limit))
        order = list(meaning)
        places = sorted((sum(-new in observed for new in change), sorted(map(order.index, change))) for change in found)
        return [tuple(meaning[order[index]] for index in indices) for _, indices in places[:limit]]

    def _renew(self) -> None:
        axioms = self._axioms
        self._engine = Saturating(axioms, self.coverage.is_brief) if self._large else Tableau(axioms)
        self._maps: dict[tuple[int, ...], CoreMap] = {}
        self._consistent: dict[frozenset[int], bool] = {}
        self._justified: dict[tuple[frozenset[Observation], Observation | None], Justification] = {}
        self._literals: dict[int, int] = {}  # by the id of an observation
        self._held: list[Observation] = []  # keeps those ids from being given to other objects

    def _begin(self, observations: Sequence[Observation], effort: int | None = None) -> list[int]:
        """Starts a question, with a new budget of effort. Returns the observations' literals."""
        if len(observations) > limits.OBSERVATIONS:
            raise CemapError(f"A question may have {limits.OBSERVATIONS:,} observations. Give fewer.")
        remembered = 10 * len(self._justified) + len(self._consistent)
        if self._engine.worn or remembered + sum(100 + known.clauses for known in self._maps.values()) > _MEMORY:
            self._renew()
        self._engine.effort = Effort(effort)
        known = self._literals.get
        return [known(id(one)) or self._observed(one) for one in observations]

    def _observed(self, observation: Observation) -> int:
        """Hashing a concept takes longer than most questions, so observations are remembered by their identity."""
        if len(self._held) >= _HELD:
            self._literals.clear()
            self._held.clear()
        literal = self._literal(observation.concept) * (1 if observation.holds else -1)
        self._held.append(observation)
        self._literals[id(observation)] = literal
        return literal

    def _literal(self, concept: Concept) -> int:
        if (literal := self._engine.known.get(concept)) is None:
            if reason := unsupported([concept]):
                raise CemapError(
                    f"Cannot reason about '{self.ontology.show(concept)}': it has {reason}, which is outside the "
                    "supported logic. Ask without it, using named classes, properties, exact values and ranges, "
                    "or use `cemap reason --hermit`."
                )
            literal = self._engine.literal(concept)
        return literal

    def _denial(self, conclusion: Observation | None) -> list[int]:
        return [] if conclusion is None else [self._literal(conclusion.concept) * (-1 if conclusion.holds else 1)]

    def _test(self, literals: list[int]) -> list[int] | None:
        return self._engine.core(literals, self._engine.everything)

    def _pool(self, impossible: list[int], attempts: int) -> tuple[Collection[int], bool]:
        """The selectors of the axioms among which to compare justifications, and whether no others can be in one.

        Where the module is too much for a search, they are one proof's, and those of proofs that lack an observation.
        """
        engine = self._engine
        if isinstance(engine, Tableau):
            return engine.everything, True
        if len(module := engine.module(impossible)) <= (
            _FEW_AXIOMS if engine.is_nearly_horn else limits.COMPARED_AXIOMS
        ):
            return module, True
        pool: set[int] = set()
        with suppress(OutOfEffort):
            pool.update(self._test(impossible) or ())
            for dropped in [literal for literal in impossible[:-1] if literal in pool][:attempts]:
                pool.update(self._test([literal for literal in impossible if literal != dropped]) or ())
        return pool, False

    def _tableau_for(self, impossible: list[int], pool: Collection[int]) -> tuple[Tableau, dict[int, int]]:
        """A tableau that has the pool's axioms, and its literal for each of these."""
        engine = self._engine
        if isinstance(engine, Tableau):
            return engine, {literal: literal for literal in impossible}
        tableau = Tableau([engine.axiom_of[selector] for selector in sorted(engine.everything.intersection(pool))])
        tableau.effort = engine.effort
        return tableau, {literal: tableau.literal(engine.concept(literal)) for literal in impossible}

    def _fewest_axioms(self, literals: list[int]) -> list[Axiom]:
        """Choosing among all axioms gives the same, short ones every time. Choosing within one core is cheaper."""
        proof: list[int] = []
        if self._large:
            self._engine.effort = Effort()
            proof = self._test(literals) or []
        tableau, meaning = self._tableau_for(literals, proof)
        impossible = [meaning[literal] for literal in literals]

        def test(selectors: list[int]) -> list[int] | None:
            return tableau.core(impossible, frozenset(selectors))

        core = tableau.core(impossible, tableau.everything)
        if core is None:  # only the saturation finds the proof
            if not tableau.axiom_of:
                raise OutOfEffort
            return list(tableau.axiom_of.values())
        if len(tableau.axiom_of) <= limits.COMPARED_AXIOMS:
            with suppress(OutOfEffort):
                return [tableau.axiom_of[selector] for selector in shrink(list(tableau.axiom_of), test, core)]
        tableau.effort = Effort()
        within_core = sorted(tableau.everything.intersection(core))
        return [tableau.axiom_of[selector] for selector in shrink(within_core, test, core)]

    def _is_reason(self, core: frozenset[int], denial: list[int]) -> bool:
        """Observations that contradict each other entail anything, but are a reason for nothing."""
        if denial and core not in self._consistent:
            self._consistent[core] = self._test(list(core)) is None
        return not denial or self._consistent[core]

    def _reasons(self, literals: list[int], denial: list[int]) -> Iterator[frozenset[int]]:
        known = self._maps.get(tuple(denial)) or self._maps.setdefault(tuple(denial), CoreMap())
        cores = known.within(literals, lambda chosen: self._test(chosen + denial), self._engine.effort)
        return (core for core in cores if self._is_reason(core, denial))

    def _subsets(
        self, observations: Sequence[Observation], conclusion: Observation | None, limit: int
    ) -> list[tuple[Observation, ...]]:
        given = dict(zip(self._begin(observations), observations, strict=True))
        denial, literals = self._denial(conclusion), list(given)
        enough = max(_CANDIDATES, 2 * limit)
        found, finished = _collect(self._reasons(literals, denial), enough)
        if not finished:  # there may be very many, so make sure of those among the early observations
            self._engine.effort = Effort()
            for count in range(1, len(literals) + 1):
                early, finished = _collect(self._reasons(literals[:count], denial), enough)
                found = list({*found, *early})
                if len(early) >= limit or not finished:
                    break
        place = {literal: index for index, literal in enumerate(literals)}
        ranked = sorted(sorted((place[literal] for literal in core), reverse=True) for core in found)
        return [tuple(given[literals[index]] for index in reversed(places)) for places in ranked[:limit]]

    def _check_ontology(self) -> bool:
        """Raises if the ontology contradicts itself. False if that could not be settled."""
        individuals = [entity for entity in self.ontology.entities if isinstance(entity, Individual)]
        concepts: list[Concept] = [THING, *(OneOf((individual,)) for individual in individuals)]
        self._engine.effort = Effort(limits.ONTOLOGY_EFFORT)
        for concept in concepts:
            impossible = [self._engine.literal(concept)]
            try:
                if self._test(impossible) is None:
                    continue
                axioms = self._fewest_axioms(impossible)
            except OutOfEffort:
                return False
            lines = "".join(f"\n  {self.ontology.show(axiom)}{' (assumed)' * axiom.assumed}" for axiom in axioms)
            raise CemapError(
                "The ontology is inconsistent, so everything would follow from it. "
                f"These axioms contradict each other; correct or remove one:{lines}"
            )
        return True


def verdict_of(can_hold: bool, can_fail: bool) -> str:
    if can_hold:
        return "undetermined" if can_fail else "entailed"
    return "refuted" if can_fail else "inconsistent"


def _length(axiom: Axiom) -> int:
    return sum(1 for _ in walk(*axiom.operands))


def _collect(search: Iterator[T], most: int) -> tuple[list[T], bool]:
    """What a search finds within the effort limit, and whether that is all there is."""
    found: list[T] = []
    try:
        for item in islice(search, most):
            found.append(item)
    except OutOfEffort:
        return found, False
    return found, len(found) < most
