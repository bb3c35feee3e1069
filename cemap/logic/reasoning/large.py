"""Stands in for the tableau on a large ontology: saturates it, or searches within the question's module.

Saturation is quick where the axioms leave few choices, and slow elsewhere. So the better method goes first, and the
other takes what that leaves undecided. Concepts that a search has answered for go straight to it from then on.
"""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from functools import cached_property

from cemap.logic import limits
from cemap.logic.reasoning.counting import Core
from cemap.logic.reasoning.coverage import weight
from cemap.logic.reasoning.effort import Effort, OutOfEffort
from cemap.logic.reasoning.horn import Rules
from cemap.logic.reasoning.inclusions import is_indirect
from cemap.logic.reasoning.locality import Locality
from cemap.logic.reasoning.saturation import Saturation, Trace, Undecided
from cemap.logic.reasoning.tableau import Selectors, Tableau
from cemap.logic.syntax import Axiom, Concept, Not, Property, walk

_MEMORY, _MEMORY_PER_AXIOM = 4_000_000, 500  # facts held in contexts
_AXIOMS_PER_CHOICE = 20  # with fewer, the search goes first
_SPARE_CONCEPTS = 10_000
_SMALL_MODULE = 100  # axioms
_SPARE_RULES = 4_000  # added by questions; each one slows those that follow


class Saturating:
    def __init__(self, axioms: Sequence[Axiom], brief: bool) -> None:
        self.axiom_of = dict(enumerate(axioms, 1))
        self.everything: Selectors = frozenset(self.axiom_of)
        self.known: dict[Concept, int] = {}
        self.effort = Effort()
        self._axioms, self._brief = axioms, brief
        self._selectors = {axiom: selector for selector, axiom in self.axiom_of.items()}
        self._concepts: dict[int, Concept] = {}
        self._rules = Rules(axioms)
        choices = len(self._rules.choices) + len(self._rules.at_most) + len(self._rules.data)
        self.is_nearly_horn = brief or choices * _AXIOMS_PER_CHOICE <= len(axioms)
        self._saturation: Saturation | None = None
        self._search = Tableau(())
        self._searched: set[int] | None = None  # the concepts, as positive literals, whose module that tableau holds
        self._module: dict[int, int] = {}  # for each of its selectors, ours
        self._values = Tableau([axiom for axiom in axioms if _is_about_values(axiom)])

    @property
    def worn(self) -> bool:
        crowded = len(self.known) > len(self._axioms) + _SPARE_CONCEPTS or len(self._rules.late) > _SPARE_RULES
        return crowded or self._values.worn

    def literal(self, concept: Concept) -> int:
        if isinstance(concept, Not):
            return -self.literal(concept.operand)
        if concept not in self.known:
            literal = self.known[concept] = len(self._axioms) + len(self.known) + 1
            self._concepts |= {literal: concept, -literal: Not(concept)}
        return self.known[concept]

    def concept(self, literal: int) -> Concept:
        return self._concepts[literal]

    def core(self, literals: Sequence[int], axioms: Selectors) -> Core | None:
        """As `Tableau.core`, for all of the axioms."""
        assert axioms is self.everything
        is_familiar = self._searched is not None and self._searched.issuperset(map(abs, literals))
        if is_familiar or not self.is_nearly_horn:
            with suppress(OutOfEffort):
                return self._search_module(literals, self.effort.half())
        facts = {self._rules.asked(self._concepts[literal]): literal for literal in reversed(literals)}
        try:
            found = self._saturate(facts)
        except (OutOfEffort, Undecided) as stop:
            if not self._is_hopeless(literals):
                return self._search_module(literals, self.effort)
            if isinstance(stop, OutOfEffort):
                raise
            return None
        if found is None:
            return None
        used = [facts[fact] for fact in found[0]]
        terms = walk(*map(self.concept, used), *(operand for axiom in found[1] for operand in axiom.operands))
        between = self._rules.hierarchy.between({term for term in terms if isinstance(term, Property)})
        return [*used, *map(self._selectors.__getitem__, found[1] | between)]

    def module(self, literals: Iterable[int]) -> list[int]:
        """The selectors of its axioms."""
        return sorted(place + 1 for place in self._locality.module(map(self.concept, literals)))

    def _saturate(self, facts: Collection[int]) -> Trace | None:
        """A saturation that is stopped halfway is lost. So it has a budget of its own, and is paid for afterwards."""
        self.effort.spend(1)
        saturation, self._saturation = self._saturation, None
        if saturation is None or saturation.size > _MEMORY + _MEMORY_PER_AXIOM * len(self._axioms):
            saturation = Saturation(self._rules, self._check_values, self._brief)
        budget = limits.EFFORT // (1 if self._brief else 2 if self.is_nearly_horn else 8)
        saturation.effort = Effort(budget)
        try:
            found = saturation.refutation(facts)
        except Undecided:
            self._saturation = saturation
            raise
        finally:
            self.effort.left -= budget - saturation.effort.left
        self._saturation = saturation
        return found

    def _is_hopeless(self, literals: Sequence[int]) -> bool:
        """No search ends in a large module of a brief ontology. The answer is marked as incomplete in any case."""
        module = [self.axiom_of[selector] for selector in self.module(literals)] if self._brief else []
        return any(map(is_indirect, module)) and sum(map(weight, module)) > limits.LARGE

    @cached_property
    def _locality(self) -> Locality:
        return Locality(self._axioms)

    def _search_module(self, literals: Sequence[int], effort: Effort) -> Core | None:
        concepts, self._searched = self._searched, None  # after a search that fails, saturation goes first again
        if concepts is None or self._search.worn or not concepts.issuperset(map(abs, literals)):
            concepts = self._prepare_search(set(map(abs, literals)), concepts or set())
        search = self._search
        search.effort = effort
        given = {search.literal(self._concepts[literal]): literal for literal in literals}
        core = search.core(list(given), search.everything)
        self._searched = concepts
        return core and [given.get(item) or self._module[item] for item in core]

    def _prepare_search(self, asked: set[int], earlier: set[int]) -> set[int]:
        """Returns the concepts that it is good for: also the earlier ones, unless they would make it much larger."""
        alone, joint = self.module(asked), self.module(asked | earlier)
        is_small = len(joint) <= 2 * len(alone) + _SMALL_MODULE
        concepts, selectors = (asked | earlier, joint) if is_small else (asked, alone)
        if self._search.worn or selectors != list(self._module.values()):
            self.effort.spend(50 * len(selectors))
            self._search = Tableau([self.axiom_of[selector] for selector in selectors])
            self._module = dict(zip(self._search.axiom_of, selectors, strict=True))
        return concepts

    def _check_values(self, concepts: list[Concept]) -> tuple[list[Concept], list[Axiom]] | None:
        values = self._values
        values.effort = self.effort
        given = {values.literal(concept): concept for concept in concepts}
        if (core := values.core(list(given), values.everything)) is None:
            return None
        axioms = [values.axiom_of[item] for item in core if item in values.axiom_of]
        return [given[item] for item in core if item in given], axioms


def _is_about_values(axiom: Axiom) -> bool:
    first = axiom.operands[0]
    return isinstance(first, Property) and first.is_data and axiom.kind != "Domain"
