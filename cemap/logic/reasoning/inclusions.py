"""Restates axioms as inclusions `sub SubClassOf sup`, and as lists of concepts that exclude each other."""

from collections.abc import Sequence
from itertools import combinations, permutations
from typing import Any

from cemap.logic.syntax import (
    THING,
    Axiom,
    Concept,
    Not,
    OneOf,
    Property,
    Restriction,
    Term,
    any_of,
    inverse,
    top,
    walk,
)

Inclusion = tuple[Concept, Concept]


def inclusions(axiom: Axiom) -> list[Inclusion]:
    """All that the axiom says, apart from what the other functions here return."""
    operands: tuple[Any, ...] = axiom.operands
    match axiom.kind, operands:
        case "SubClassOf", (sub, sup):
            return [(sub, sup)]
        case "EquivalentTo", _:
            return _equivalent(operands)
        case "SameAs", _:
            return _equivalent(tuple(OneOf((individual,)) for individual in operands))
        case "DisjointUnionOf", (whole, *parts):
            return _equivalent((whole, any_of(tuple(parts))))
        case "Domain", (property, domain):
            return [(Restriction(property, "some", top(property)), domain)]
        case "Range", (property, range_):
            return [(THING, Restriction(property, "only", range_))]
        case "Functional", (property,):
            return [(THING, Restriction(property, "max", top(property), 1))]
        case "InverseFunctional", (property,):
            return [(THING, Restriction(inverse(property), "max", THING, 1))]
        case "Type", (individual, concept):
            return [(OneOf((individual,)), concept)]
        case "Fact" | "NotFact", (subject, property, value):
            fact = Restriction(property, "some", OneOf((value,)))
            return [(OneOf((subject,)), fact if axiom.kind == "Fact" else Not(fact))]
    return []


def exclusive(axiom: Axiom) -> tuple[Concept, ...]:
    """The concepts of which the axiom says that no two overlap."""
    operands: tuple[Any, ...] = axiom.operands
    if axiom.kind == "DifferentFrom":
        return tuple(OneOf((individual,)) for individual in operands)
    return {"DisjointWith": operands, "DisjointUnionOf": operands[1:]}.get(axiom.kind, ())


def property_inclusions(axiom: Axiom) -> list[tuple[Property, Property]]:
    operands: tuple[Any, ...] = axiom.operands
    match axiom.kind, operands:
        case "SubPropertyOf", (sub, sup):
            return [(sub, sup)]
        case "EquivalentProperties", _:
            return list(permutations(operands, 2))
        case "InverseOf", (first, second):
            return [(first, inverse(second)), (second, inverse(first))]
        case "Symmetric", (property,):
            return [(property, inverse(property))]
    return []


def is_indirect(axiom: Axiom) -> bool:
    """Whether it states a chain of properties, or speaks of an inverse."""
    return bool(property_chain(axiom)) or axiom.kind in ("InverseOf", "Symmetric") or has_inverse(axiom.operands)


def has_inverse(terms: Sequence[Term]) -> bool:
    return any(isinstance(term, Property) and term.inverse for term in walk(*terms))


def property_chain(axiom: Axiom) -> tuple[Property, ...]:
    """A property, and then the links of a chain that gives it. Nothing if the axiom states no chain."""
    operands: tuple[Any, ...] = axiom.operands
    return {"SubPropertyChain": operands, "Transitive": operands * 3}.get(axiom.kind, ())


def _equivalent(members: tuple[Concept, ...]) -> list[Inclusion]:
    return [pair for other in members[1:] for pair in ((other, members[0]), (members[0], other))]


def pairwise_disjoint(members: Sequence[Concept]) -> list[Inclusion]:
    return [(first, Not(second)) for first, second in combinations(members, 2)]
