"""Sorts axioms into those that the reasoner uses in full, uses in part, and leaves out.

Using less of an ontology is sound: whatever follows from a part follows from the whole. It is not complete.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cemap.logic import datatypes
from cemap.logic.reasoning.hierarchy import Hierarchy
from cemap.logic.syntax import (
    ANONYMOUS,
    ANY_VALUE,
    OWL,
    Axiom,
    Datatype,
    Facets,
    HasSelf,
    Individual,
    Literal,
    OneOf,
    Property,
    Restriction,
    Term,
    walk,
)

_UNSUPPORTED_KINDS = {
    "InverseOf": "inverse properties",
    "InverseFunctional": "an inverse functional property",
    "Symmetric": "a symmetric property",
    "Asymmetric": "an asymmetric property",
    "Reflexive": "a reflexive property",
    "Irreflexive": "an irreflexive property",
    "DisjointProperties": "disjoint properties",
    "SubPropertyChain": "a property chain",
    "HasKey": "a key",
    "DatatypeDefinition": "a datatype definition",
    "Rule": "a rule",
    "Unread": "not a well-formed OWL axiom",
}


@dataclass(frozen=True)
class Gap:
    axiom: Axiom
    reason: str


@dataclass(frozen=True)
class Coverage:
    used: tuple[Axiom, ...]
    left_out: tuple[Gap, ...]
    partly_used: tuple[Gap, ...]  # these are in `used` too
    hierarchy: Hierarchy


def cover(axioms: Sequence[Axiom]) -> Coverage:
    used, left_out = [], []
    for axiom in axioms:
        if _says_nothing(axiom):
            continue
        if reason := _UNSUPPORTED_KINDS.get(axiom.kind) or unsupported(axiom.operands):
            left_out.append(Gap(axiom, reason))
        else:
            used.append(axiom)
    hierarchy = Hierarchy(used)
    partly_used = [Gap(axiom, reason) for axiom in used if (reason := _approximated_axiom(axiom, hierarchy))]
    return Coverage(tuple(used), tuple(left_out), tuple(partly_used), hierarchy)


def unsupported(terms: Iterable[Term]) -> str | None:
    """Names the first construct that the reasoner cannot use."""
    for term in walk(*terms):
        match term:
            case Property(inverse=True):
                return "an inverse property"
            case Property(iri) if iri.startswith(OWL):
                return "the top or bottom property"
            case HasSelf():
                return "a Self restriction"
            case Facets() if datatypes.range_of(term) is None:
                return "a facet other than a bound on a number"
            case Datatype(iri) if iri not in datatypes.KNOWN and term != ANY_VALUE:
                return f"the datatype <{iri}>"
            case Literal(text, datatype) if datatypes.value_of(term) is None:
                return f"the value {text[:40]!r} of type <{datatype}>"
            case Individual() if term == ANONYMOUS:
                return "an anonymous individual"
    return None


def approximated(terms: Iterable[Term], hierarchy: Hierarchy) -> str | None:
    """Names the first construct that the reasoner uses soundly, but from which it may miss a consequence."""
    for term in walk(*terms):
        match term:
            case OneOf((Individual(), *_)):
                return "an individual in a class expression"
            case Restriction(property, quantifier, _, count) if hierarchy.transitive_under(property):
                if count > (1 if quantifier == "min" else 0):
                    return "counting over a transitive property"
    return None


def _approximated_axiom(axiom: Axiom, hierarchy: Hierarchy) -> str | None:
    match axiom.kind, axiom.operands:
        case "Fact" | "NotFact", (_, _, Individual()):
            return "a relation between individuals"
        case "Functional", (Property() as property,) if hierarchy.transitive_under(property):
            return "counting over a transitive property"
    return approximated(axiom.operands, hierarchy)


def _says_nothing(axiom: Axiom) -> bool:
    """Protégé writes `SubPropertyOf owl:topObjectProperty`, which holds of every property."""
    match axiom.kind, axiom.operands:
        case "SubPropertyOf", (_, Property(iri)):
            return iri in (OWL + "topObjectProperty", OWL + "topDataProperty")
    return False
