"""Whether a name describes the thing that the network sees, or something that this thing is related to.

A name describes the thing itself if the axioms lead from it to an output, or from such a name to it. It describes a
related thing if it fills a restriction. With neither to go by, a class does as its relatives in the hierarchy do.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from cemap.logic import Concept, Observation, Reasoner
from cemap.logic.reasoning.coverage import unsupported
from cemap.logic.reasoning.inclusions import inclusions
from cemap.logic.syntax import (
    THING,
    XSD,
    And,
    Class,
    Entity,
    Individual,
    Literal,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    Term,
    statements,
    walk,
)

T = TypeVar("T")

_TRUE, _FALSE = Literal("true", XSD + "boolean"), Literal("false", XSD + "boolean")


class Roles:
    def __init__(self, reasoner: Reasoner, outputs: Sequence[Concept]) -> None:
        self._reasoner, self._outputs = reasoner, outputs
        self._fills: dict[object, set[Property]] = defaultdict(set)
        self._parents: dict[Concept, set[Concept]] = defaultdict(set)
        conditions: dict[Concept, set[Concept]] = defaultdict(set)
        consequences: dict[Concept, set[Concept]] = defaultdict(set)
        for axiom in reasoner.ontology.axioms:
            if axiom.kind == "DisjointWith":
                self._note_fillers(axiom.operands)
            for sub, sup in () if axiom.kind in ("Type", "Fact", "NotFact") else inclusions(axiom):
                self._note_fillers((sub, sup))
                for kind in _named(sub, Or):
                    self._parents[kind].update(_named(sup, And))
                for statement in _implied(sup):
                    conditions[statement].update(statements(sub))
                for statement in statements(sub):
                    consequences[statement].update(_implied(sup))
        said = [statement for output in outputs for statement in statements(output)]
        self._own = _reach(_reach(said, conditions), consequences)
        self._own_properties = {each.property for each in self._own if isinstance(each, Restriction)}
        self._own -= {each for each in self._own if each not in outputs and self._is_other_sort(each)}
        self._relatives: dict[Concept, set[Concept]] = defaultdict(set)
        for kind, parents in self._parents.items():
            for parent in parents - self._own if kind not in self._own else ():
                self._relatives[kind].add(parent)
                self._relatives[parent].add(kind)

    def meanings(self, entity: Entity) -> list[Concept]:
        """What a column of this name may say about the thing. More than one is an ambiguity."""
        if isinstance(entity, Property):
            is_flag = any(entity in self._fills.get(value, ()) for value in (_TRUE, _FALSE))
            return [Restriction(entity, "some", OneOf((_TRUE,)))] if is_flag else []
        if isinstance(entity, Individual):
            return self._about_the_thing(self._restrictions(OneOf((entity,)), [entity]))
        if entity in self._outputs:
            return [entity]
        direct = self._restrictions(entity, [entity])
        if entity in self._own:
            return [entity, *self._about_the_thing(direct)]
        ancestors = _reach([entity], self._parents) - self._own
        found = (
            direct
            or self._restrictions(entity, ancestors)
            or self._restrictions(entity, _reach([entity], self._relatives))
        )
        return self._about_the_thing(found) or [entity, *found]

    def _is_other_sort(self, concept: Concept) -> bool:
        """A topping shares `hasIngredient some Milk` with pizzas, but only what is no topping can have toppings."""
        return any(
            self._reasoner.consistent([Observation(concept, True), Observation(each, True)]) is False
            for each in self._restrictions(THING, _reach([concept], self._parents))
            if each.property in self._own_properties
        )

    def _note_fillers(self, terms: Sequence[Term]) -> None:
        for term in walk(*terms):
            if isinstance(term, Restriction):
                for statement in statements(term.filler):
                    for filler in statement.members if isinstance(statement, OneOf) else (statement,):
                        self._fills[filler].add(term.property)

    def _restrictions(self, filler: Concept, like: Iterable[object]) -> list[Restriction]:
        properties = {property for each in like for property in self._fills.get(each, ())}
        found = (Restriction(property, "some", filler) for property in sorted(properties, key=lambda p: p.iri))
        return [restriction for restriction in found if not unsupported([restriction])]

    def _about_the_thing(self, restrictions: Sequence[Restriction]) -> list[Concept]:
        """Leaves out those of a property that only other things can have."""

        def fits(restriction: Restriction) -> bool:
            beside = ([Observation(restriction, True), Observation(output, True)] for output in self._outputs)
            return any(self._reasoner.consistent(observations) is not False for observations in beside)

        return [each for each in restrictions if each.property in self._own_properties or fits(each)]


def _named(concept: Concept, joined_by: type[And] | type[Or]) -> list[Concept]:
    parts = concept.operands if isinstance(concept, joined_by) else (concept,)
    return [part for part in parts if isinstance(part, Class)]


def _implied(concept: Concept) -> Iterator[Concept]:
    """Leaves out denied classes: that a train is no wagon does not make `Wagon` a word for trains."""
    if isinstance(concept, And | Or):
        for operand in concept.operands:
            yield from _implied(operand)
    else:
        yield from (each for each in statements(concept) if not (isinstance(concept, Not) and isinstance(each, Class)))


def _reach(start: Iterable[T], edges: Mapping[T, set[T]]) -> set[T]:
    found = set(start)
    pending = list(found)
    while pending:
        new = edges.get(pending.pop(), set()) - found
        found |= new
        pending += new
    return found
