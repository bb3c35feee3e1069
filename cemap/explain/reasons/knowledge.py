"""An ontology, split by how far its axioms can be trusted.

Hard axioms are reasoned with alone, so that an exception to a soft one contradicts nothing. A rule is a soft axiom that
leads straight from some mapped concepts to an output. Rules are tried one at a time, so they may overlap and disagree.
The other soft axioms join the hard ones in a second reasoner.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations

from cemap.errors import CemapError
from cemap.explain.reasons.seen import Subset, bits_of
from cemap.explain.reasons.worlds import Worlds
from cemap.logic import Concept, Observation, Ontology, Reasoner
from cemap.logic.marks import assumptions, hard_part, is_assumption, is_soft, observation_of
from cemap.logic.reasoning.inclusions import exclusive
from cemap.logic.syntax import And, Axiom, Class, Not, Or, Restriction, Term, asserted, walk

_ABOUT_INDIVIDUALS = ("Type", "Fact", "NotFact")


@dataclass(frozen=True)
class SoftRule:
    axiom: Axiom
    subset: Subset
    held: int  # a bit for each of its concepts that must hold
    unit: int
    holds: bool

    @cached_property
    def cited(self) -> int:
        return bits_of(self.subset)

    @property
    def literals(self) -> list[tuple[int, bool]]:
        return [(number, bool(self.held >> number & 1)) for number in self.subset]


class Knowledge:
    def __init__(self, ontology: Ontology, concepts: Sequence[Concept], targets: Sequence[Concept]) -> None:
        self.ontology, self.concepts, self.targets = ontology, list(concepts), list(targets)
        self._numbers: dict[Term, int] = {concept: number for number, concept in enumerate(concepts)}
        self._heads: dict[Term, tuple[int, bool]] = {
            asserted(Observation(target, holds)): (unit, holds)
            for holds in (False, True)
            for unit, target in enumerate(targets)
        }
        self.given = assumptions(ontology)
        self.soft_axioms = [axiom for axiom in ontology.axioms if is_soft(axiom) and not is_assumption(axiom)]
        self.rules = [rule for axiom in self.soft_axioms if (rule := self._rule(axiom))]
        self._hard = hard_part(ontology).axioms
        self.hard = self.worlds_of(self._hard)
        if self.given and self.hard.clash(0, ()) is not None:
            given = ", ".join(ontology.show(asserted(each)) for each in self.given)
            raise CemapError(f"What is given cannot be true of anything: {given}. Leave some of it out.")
        ruled = {rule.axiom for rule in self.rules}
        others = [axiom for axiom in self.soft_axioms if axiom not in ruled]
        general = [axiom for axiom in self._hard if axiom.kind not in _ABOUT_INDIVIDUALS]  # they may be exceptions
        self.soft = self.worlds_of([*general, *others]) if others else None
        named = {term for term in walk(*targets) if isinstance(term, Class)}
        self.has_axioms = any(not named.isdisjoint(walk(*axiom.operands)) for axiom in (*self._hard, *others))
        is_idle = bool(self.rules) and not self.has_axioms
        self.levels = [] if is_idle else [self.hard, *filter(None, [self.soft])]

    def worlds_of(self, axioms: Sequence[Axiom]) -> Worlds:
        is_whole = tuple(axioms) == self.ontology.axioms
        reasoner = Reasoner(self.ontology if is_whole else replace(self.ontology, axioms=tuple(axioms)))
        return Worlds(reasoner, self.concepts, self.given)

    @cached_property
    def by_definition(self) -> Worlds | None:
        """Without the axioms that let an output follow from ruling out the others. None if there are none."""
        targets = set(self.targets)

        def covers(axiom: Axiom) -> bool:
            unions = [term.operands for term in walk(*axiom.operands) if isinstance(term, Or)]
            unions += [exclusive(axiom)] * (axiom.kind == "DisjointUnionOf")
            return any(len(targets.intersection(members)) > 1 for members in unions)

        kept = [axiom for axiom in self._hard if not covers(axiom)]
        return self.worlds_of(kept) if len(kept) < len(self._hard) else None

    def head_of(self, conclusion: Observation) -> tuple[int, bool] | None:
        """The output unit that the conclusion is about, and whether it holds."""
        return self._heads.get(asserted(conclusion))

    def excludes(self, first: int, second: int) -> bool:
        return self.hard.clash(-1, (first, second)) is not None

    def assume_opposites(self, first: int, second: int) -> None:
        """A column with two values is only ever cited by the one that holds, so that one must deny the other."""
        pair = self.concepts[first], self.concepts[second]
        if not self.excludes(first, second):
            for worlds in filter(None, (self.hard, self.soft, self.by_definition)):
                worlds.given.append(Observation(And(pair), False))

    def exclusive_groups(self, among: set[int]) -> Iterator[Subset]:
        """Sets of these concepts of which the hard axioms say that exactly one holds."""
        by_property = defaultdict(list)
        for concept in self.concepts:
            if isinstance(concept, Restriction):
                by_property[concept.property].append(concept)
        unions = [term.operands for axiom in self._hard for term in walk(*axiom.operands) if isinstance(term, Or)]
        for members in dict.fromkeys([*map(exclusive, self._hard), *unions, *map(tuple, by_property.values())]):
            group = tuple(sorted({self._numbers.get(member, -1) for member in members}))
            covering = len(group) > 1 and among.issuperset(group) and self.hard.clash(0, group) is not None
            if covering and all(self.excludes(*pair) for pair in combinations(group, 2)):
                among = among.difference(group)
                yield group

    def _rule(self, axiom: Axiom) -> SoftRule | None:
        if axiom.kind != "SubClassOf" or axiom.operands[1] not in self._heads:
            return None
        body, literals = axiom.operands[0], {}
        for part in body.operands if isinstance(body, And) and body not in self._numbers else (body,):
            denied = isinstance(part, Not) and part not in self._numbers
            if (number := self._numbers.get(observation_of(part).concept if denied else part)) is None:  # type: ignore[arg-type]
                return None
            literals[number] = not denied
        held = bits_of(number for number, holds in literals.items() if holds)
        return SoftRule(axiom, tuple(sorted(literals)), held, *self._heads[axiom.operands[1]])
