"""Whether a name describes the thing that the network sees, or something that this thing is related to.

A name describes the thing itself if the axioms lead from it to an output, or from such a name to it. It describes a
related thing if it fills a restriction. With neither to go by, a class does as its relatives in the hierarchy do.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from cemap.logic import Concept, Observation, Reasoner
from cemap.logic.reasoning.coverage import unsupported
from cemap.logic.reasoning.inclusions import exclusive, inclusions, property_inclusions
from cemap.logic.syntax import (
    THING,
    XSD,
    And,
    Axiom,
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
    inverse,
    statements,
    top,
    walk,
)

T = TypeVar("T")
U = TypeVar("U")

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
        self._describing = _reach(_reach(said, conditions), consequences)
        sorts, children = _Sorts(reasoner.ontology.axioms), _reversed(self._parents)
        related = {each.property for each in self._describing if isinstance(each, Restriction)}
        apart = {property: sorts.apart_from(property) for property in related}
        self._relations = {property for property in related if not (said and apart[property].issuperset(said))}
        above = _reach(said, self._parents)
        self._kin = above | _reach({*said, *(parent for each in said for parent in self._parents[each])}, children)
        self._near = {statement for each in above for statement in (*conditions[each], *consequences[each])}
        # A topping shares `hasIngredient some Milk` with pizzas, but only what is no topping can have toppings.
        fillers = _reversed({each: filled for each, filled in self._fills.items() if isinstance(each, Class)})
        for property in self._relations & fillers.keys():
            self._describing -= (_reach(fillers[property], children) & apart[property]).difference(outputs)
        self._relatives: dict[Concept, set[Concept]] = defaultdict(set)
        for kind, parents in self._parents.items():
            for parent in parents - self._describing if kind not in self._describing else ():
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
        if entity in self._describing:
            if entity in self._kin:  # in a large ontology, nearly every class also fills some distant restriction
                direct = [restriction for restriction in direct if restriction in self._near]
            return [entity, *self._about_the_thing(direct)]
        ancestors = _reach([entity], self._parents) - self._describing
        found = (
            direct
            or self._restrictions(entity, ancestors)
            or self._restrictions(entity, _reach([entity], self._relatives))
        )
        return self._about_the_thing(found) or [entity, *found]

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

        return [each for each in restrictions if each.property in self._relations or fits(each)]


class _Sorts:
    """The stated hierarchy and what it keeps apart. A property stands for the class of the things that have it."""

    def __init__(self, axioms: Iterable[Axiom]) -> None:
        self._wider: dict[Term, set[Term]] = defaultdict(set)
        self._groups: list[list[Term]] = []  # in each, no two overlap
        for axiom in axioms:
            if members := exclusive(axiom):
                self._groups.append([sort for member in members if (sort := _sort(member))])
            for lower, upper in property_inclusions(axiom):
                self._wider[lower].add(upper)
                self._wider[inverse(lower)].add(inverse(upper))
            for sub, sup in inclusions(axiom):
                for kind in filter(None, map(_sort, sub.operands if isinstance(sub, Or) else (sub,))):
                    for part in sup.operands if isinstance(sup, And) else (sup,):
                        self._note(kind, part)
        self._narrower = _reversed(self._wider)

    def apart_from(self, sort: Term) -> set[Term]:
        above = _reach([sort], self._wider)
        met = (group for group in self._groups if not above.isdisjoint(group))
        return _reach((member for group in met for member in group if member not in above), self._narrower)

    def _note(self, kind: Term, said: Concept) -> None:
        match said:
            case Class():
                self._wider[kind].add(said)
            case Not(operand) if other := _sort(operand):
                self._groups.append([kind, other])
            case Restriction(property, "max" | "exactly", filler, 0) if filler == top(property):
                self._groups.append([kind, property])
            case Restriction(property, "only", filler) if kind == THING:
                self._wider[inverse(property)].update(_named(filler, And))
            case Restriction(property, quantifier, _, count) if quantifier == "some" or (count and quantifier != "max"):
                self._wider[kind].add(property)


def _sort(concept: Concept) -> Term | None:
    match concept:
        case Restriction(property, "some", filler) | Restriction(property, "min", filler, 1) if filler == top(property):
            return property
    return concept if isinstance(concept, Class) else None


def _reversed(edges: Mapping[T, Iterable[U]]) -> dict[U, set[T]]:
    found: dict[U, set[T]] = {}
    for start, ends in edges.items():
        for end in ends:
            found.setdefault(end, set()).add(start)
    return found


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
