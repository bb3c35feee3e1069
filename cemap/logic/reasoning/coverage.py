"""Sorts axioms into those that the reasoner uses in full, uses in part, and leaves out.

Using less of an ontology is sound: whatever follows from a part follows from the whole. It is not complete.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from cemap.logic import datatypes, limits
from cemap.logic.reasoning.hierarchy import Hierarchy
from cemap.logic.reasoning.inclusions import exclusive, has_inverse, inclusions, is_indirect, property_chain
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
    inverse,
    walk,
)

_INVERSES = 10  # how much heavier an ontology is for the tableau if it uses properties in both directions
_COUNTED_BOTH_WAYS = "counting over a property whose inverse is used"
_FOLLOWED_BRIEFLY = "an inverse or a chain, among too many to follow each to its end"
_UNSUPPORTED_KINDS = {
    "Asymmetric": "an asymmetric property",
    "Reflexive": "a reflexive property",
    "Irreflexive": "an irreflexive property",
    "DisjointProperties": "disjoint properties",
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
class Usage:
    """The families of properties that some concepts restrict, and those among them that they count."""

    restricted: frozenset[Property]
    counted: frozenset[Property]


@dataclass(frozen=True)
class AxiomCoverage:
    used: tuple[Axiom, ...]
    left_out: tuple[Gap, ...]
    partly_used: tuple[Gap, ...]  # these are in `used` too
    hierarchy: Hierarchy
    usage: Usage
    is_large: bool
    is_brief: bool  # see saturation.py

    def approximates(self, concepts: Sequence[Term]) -> str | None:
        """Why a consequence may be missed in a question about these concepts, whatever its axioms."""
        if self.is_brief and has_inverse(concepts):
            return _FOLLOWED_BRIEFLY
        asked = _usage(concepts, self.hierarchy)
        facing = {self.hierarchy.family(inverse(family)) for family in asked.restricted}
        if not facing.isdisjoint(self.usage.counted):
            return _COUNTED_BOTH_WAYS
        return _approximated(concepts, self.hierarchy, self.usage.restricted | asked.restricted)


def cover(axioms: Sequence[Axiom]) -> AxiomCoverage:
    axioms = [axiom for axiom in axioms if not _says_nothing(axiom)]
    reasons = {axiom: reason for axiom in axioms if (reason := _unsupported_axiom(axiom))}
    hierarchy = Hierarchy(axiom for axiom in axioms if axiom not in reasons)
    if irregular := {axiom for axiom in hierarchy.irregular() if axiom.kind != "Transitive"}:
        reasons |= dict.fromkeys(irregular, "a circular property chain, which OWL forbids")
        hierarchy = Hierarchy(axiom for axiom in axioms if axiom not in reasons)
    left_out = [Gap(axiom, reasons[axiom]) for axiom in axioms if axiom in reasons] if reasons else []
    used = [axiom for axiom in axioms if axiom not in reasons] if reasons else axioms
    said = [_said(axiom) for axiom in used]
    links = [Restriction(link, "some", ANY_VALUE) for axiom in used for link in property_chain(axiom)[1:]]
    usage = _usage([*links, *(term for terms in said for term in terms)], hierarchy)
    heft = sum(map(weight, used))
    has_inverses = any(hierarchy.family(inverse(family)) in usage.restricted for family in usage.restricted)
    is_large = heft * (_INVERSES if has_inverses else 1) > limits.LARGE
    is_brief = heft > limits.LARGE and len(_far_reaching(used, hierarchy, usage)) > limits.FAR_REACHING
    partly_used = [
        Gap(axiom, reason)
        for axiom, terms in zip(used, said, strict=True)
        if (reason := _relates_individuals(axiom) or _approximated(terms, hierarchy, usage.restricted))
        or (reason := _FOLLOWED_BRIEFLY if is_brief and is_indirect(axiom) else None)
    ]
    return AxiomCoverage(tuple(used), tuple(left_out), tuple(partly_used), hierarchy, usage, is_large, is_brief)


def weight(axiom: Axiom) -> int:
    """The tableau slows down with each axiom about related things, and far less with the others."""
    related = any(isinstance(term, Restriction) and not term.property.is_data for term in walk(*axiom.operands))
    return 200 if axiom.kind == "SubPropertyChain" else 10 if related else 1


def _far_reaching(axioms: Sequence[Axiom], hierarchy: Hierarchy, usage: Usage) -> set[Restriction]:
    """The restrictions whose effects travel onwards, any number of steps and along several properties."""
    pairs = [pair for axiom in axioms for pair in inclusions(axiom)]
    conditions = walk(*(sub for sub, _ in pairs), *(each for axiom in axioms for each in exclusive(axiom)))
    two_way = {
        term
        for term in conditions
        if isinstance(term, Restriction) and hierarchy.chained_under(term.property)
        if hierarchy.family(inverse(term.property)) in usage.restricted
    }
    return two_way | {
        term
        for term in walk(*(sup for _, sup in pairs))
        if isinstance(term, Restriction) and term.quantifier == "only"
        if any(
            len(set(chain.links)) > 1
            for each in hierarchy.chained_under(term.property)
            for chain in hierarchy.chains[each]
        )
    }


def _unsupported_axiom(axiom: Axiom) -> str | None:
    if axiom.kind in ("InverseOf", "InverseFunctional", "Symmetric", "SubPropertyChain"):
        if any(isinstance(operand, Property) and operand.is_data for operand in axiom.operands):
            return "a data property in the place of an object property"
        if axiom.kind == "SubPropertyChain" and len(axiom.operands) < 3:
            return "a chain of fewer than two properties"
    return _UNSUPPORTED_KINDS.get(axiom.kind) or unsupported(axiom.operands)


def unsupported(terms: Iterable[Term]) -> str | None:
    """Names the first construct that the reasoner cannot use."""
    for term in walk(*terms):
        match term:
            case Property(is_data=True, inverse=True):
                return "the inverse of a data property"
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


def _approximated(terms: Iterable[Term], hierarchy: Hierarchy, restricted: frozenset[Property]) -> str | None:
    """Names the first construct that the reasoner uses soundly, but from which it may miss a consequence."""
    for term in walk(*terms):
        match term:
            case OneOf((Individual(), *_)):
                return "an individual in a class expression"
            case Restriction(property) if _counts(term):
                if hierarchy.chained_under(property):
                    return "counting over a transitive property, or over a chain"
                if hierarchy.family(inverse(property)) in restricted:
                    return _COUNTED_BOTH_WAYS
    return None


def _usage(terms: Iterable[Term], hierarchy: Hierarchy) -> Usage:
    found = [term for term in walk(*terms) if isinstance(term, Restriction) and not term.property.is_data]
    restricted, counted = ({each.property for each in some} for some in (found, filter(_counts, found)))
    return Usage(frozenset(map(hierarchy.family, restricted)), frozenset(map(hierarchy.family, counted)))


def _counts(restriction: Restriction) -> bool:
    return restriction.count > (1 if restriction.quantifier == "min" else 0)


def _said(axiom: Axiom) -> tuple[Term, ...]:
    """Its operands, or the restrictions that an axiom about a property amounts to."""
    if axiom.kind in ("Domain", "Range", "Functional", "InverseFunctional"):
        return inclusions(axiom)[0]
    return axiom.operands


def _relates_individuals(axiom: Axiom) -> str | None:
    is_relation = axiom.kind in ("Fact", "NotFact") and isinstance(axiom.operands[2], Individual)
    return "a relation between individuals" if is_relation else None


def _says_nothing(axiom: Axiom) -> bool:
    """Protégé writes `SubPropertyOf owl:topObjectProperty`, which holds of every property."""
    match axiom.kind, axiom.operands:
        case "SubPropertyOf", (_, Property(iri)):
            return iri in (OWL + "topObjectProperty", OWL + "topDataProperty")
    return False
