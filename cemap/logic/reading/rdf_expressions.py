"""Rebuilds class expressions, data ranges and lists from blank nodes, as in the OWL 2 mapping to RDF graphs."""

import re
from collections import defaultdict
from collections.abc import Sequence

from cemap.logic import limits
from cemap.logic.reading.document import TOO_DEEP, Unreadable, checked_count
from cemap.logic.reading.triples import Node, Triple
from cemap.logic.syntax import (
    ANONYMOUS,
    ANY_VALUE,
    OWL,
    RDF,
    RDFS,
    XSD,
    Class,
    Concept,
    Datatype,
    Facets,
    HasSelf,
    Individual,
    Literal,
    Not,
    OneOf,
    Property,
    Restriction,
    all_of,
    any_of,
    top,
)

_COUNTS = {
    "minCardinality": "min",
    "maxCardinality": "max",
    "cardinality": "exactly",
    "minQualifiedCardinality": "min",
    "maxQualifiedCardinality": "max",
    "qualifiedCardinality": "exactly",
}
_BOOLEANS = ("intersectionOf", "unionOf", "complementOf", "datatypeComplementOf", "oneOf", "withRestrictions")
CONSTRUCTORS = {OWL + name for name in (*_BOOLEANS, "someValuesFrom", "allValuesFrom", "hasValue", "hasSelf", *_COUNTS)}
PARTS = {OWL + name for name in ("onProperty", "onProperties", "onClass", "onDataRange", "onDatatype")}
_OTHER_DATATYPES = {
    ANY_VALUE.iri,
    *(OWL + name for name in ("real", "rational")),
    *(RDF + name for name in ("PlainLiteral", "langString", "XMLLiteral")),
}
_DATATYPE_TYPES = {RDFS + "Datatype", OWL + "DataRange"}


class Malformed(Exception):
    """These triples are not the OWL construct that their place calls for."""


def is_blank(node: Node) -> bool:
    return isinstance(node, str) and node.startswith("_:")


class RdfGraph:
    def __init__(self, triples: Sequence[Triple], data_properties: frozenset[str] = frozenset()) -> None:
        self.about: dict[Node, dict[str, list[Node]]] = defaultdict(dict)
        for subject, predicate, node in triples:
            self.about[subject].setdefault(predicate, []).append(node)
        self.data_properties = data_properties
        self.visited: set[Node] = set()
        self._terms_left = 10_000 + limits.TERMS_PER_TRIPLE * len(triples)

    def values(self, node: Node, *predicates: str) -> list[Node]:
        about = self.about.get(node, {})
        return [value for predicate in predicates for value in about.get(predicate, ())]

    def one(self, node: Node, *predicates: str) -> Node:
        values = self.values(node, *predicates)
        if len(values) != 1:
            raise Malformed
        return values[0]

    def items(self, node: Node) -> list[Node]:
        cells: dict[Node, Node] = {}
        while node != RDF + "nil":
            self._visit(node)
            if node in cells:
                raise Malformed
            cells[node] = self.one(node, RDF + "first")
            node = self.one(node, RDF + "rest")
        return [item for item in cells.values() if item != RDF + "nil"]  # owlready2 writes the empty list as (nil)

    def is_data_range(self, node: Node) -> bool:
        built_in = isinstance(node, str) and (node.startswith(XSD) or node in _OTHER_DATATYPES)
        return built_in or not _DATATYPE_TYPES.isdisjoint(self.values(node, RDF + "type"))

    def property(self, node: Node) -> Property:
        if is_blank(node):
            return Property(_iri(self.one(node, OWL + "inverseOf")), inverse=True)
        return Property(_iri(node), node in self.data_properties)

    def member(self, node: Node, data: bool = False) -> Individual | Literal:
        if isinstance(node, Literal) != data:
            raise Malformed
        return node if isinstance(node, Literal) else ANONYMOUS if is_blank(node) else Individual(node)

    def concept(self, node: Node, data: bool = False, level: int = 0) -> Concept:
        self._visit(node)
        if is_blank(node):
            return self.construct(node, data, level)
        if not data and self.is_data_range(node):
            raise Malformed
        return Datatype(_iri(node)) if data else Class(_iri(node))

    def construct(self, node: Node, data: bool, level: int = 0) -> Concept:
        if level >= limits.NESTING:
            raise Unreadable(TOO_DEEP)
        found = CONSTRUCTORS.intersection(self.about.get(node, ()))
        if len(found) != 1:
            raise Malformed
        (predicate,) = found
        name, value = predicate.removeprefix(OWL), self.one(node, predicate)
        if name in ("intersectionOf", "unionOf"):
            operands = tuple(self.concept(item, data, level + 1) for item in self.items(value))
            if data and not operands:
                raise Malformed
            return all_of(operands) if name == "intersectionOf" else any_of(operands)
        if name in ("complementOf", "datatypeComplementOf"):
            return Not(self.concept(value, data, level + 1))
        if name == "oneOf":
            members = tuple(self.member(item, data) for item in self.items(value))
            return OneOf(members) if members else Not(ANY_VALUE) if data else any_of(())
        if (name == "withRestrictions") != data:
            raise Malformed
        if data:
            datatype = Datatype(_iri(self.one(node, OWL + "onDatatype")))
            return Facets(datatype, tuple(self._facet(item) for item in self.items(value)))
        return self._restriction(node, name, value, level + 1)

    def _restriction(self, node: Node, name: str, value: Node, level: int) -> Concept:
        property = self.property(self.one(node, OWL + "onProperty"))
        if name == "hasSelf":
            return HasSelf(property)
        if name == "hasValue":
            return Restriction(property, "some", OneOf((self.member(value, property.is_data),)))
        if name not in _COUNTS:
            quantifier = "some" if name == "someValuesFrom" else "only"
            return Restriction(property, quantifier, self.concept(value, property.is_data, level))
        if not isinstance(value, Literal) or not re.fullmatch(r"\s*\+?[0-9]{1,99}\s*", value.text):
            raise Malformed
        filler, qualifiers = top(property), (OWL + "onClass", OWL + "onDataRange")
        if "ualified" in name or self.values(node, *qualifiers):
            filler = self.concept(self.one(node, *qualifiers), property.is_data, level)
        return Restriction(property, _COUNTS[name], filler, checked_count(int(value.text)))

    def _facet(self, node: Node) -> tuple[str, Literal]:
        for facet, (bound, *_) in self.about.get(node, {}).items():
            if isinstance(bound, Literal):
                return facet, bound
        raise Malformed

    def _visit(self, node: Node) -> None:
        self.visited.add(node)
        self._terms_left -= 1
        if self._terms_left < 0:
            raise Unreadable(
                "its expressions share blank nodes so often that they are too large. Name the shared parts."
            )


def _iri(node: Node) -> str:
    if isinstance(node, Literal) or is_blank(node):
        raise Malformed
    return node
