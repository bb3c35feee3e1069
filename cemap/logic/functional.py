"""Writes an ontology in OWL functional syntax, imports included, for another program to read."""

from typing import Any

from cemap.logic.ontology import Ontology
from cemap.logic.syntax import (
    ANONYMOUS,
    CEMAP,
    RDFS,
    And,
    Axiom,
    Class,
    Datatype,
    Facets,
    HasSelf,
    Individual,
    Literal,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    Term,
    walk,
)

# {} stands for Object or Data.
_AXIOMS = {
    "EquivalentTo": "EquivalentClasses",
    "DisjointWith": "DisjointClasses",
    "DisjointUnionOf": "DisjointUnion",
    "SameAs": "SameIndividual",
    "DifferentFrom": "DifferentIndividuals",
    "SubClassOf": "SubClassOf",
    "SubPropertyOf": "Sub{}PropertyOf",
    "EquivalentProperties": "Equivalent{}Properties",
    "DisjointProperties": "Disjoint{}Properties",
    "InverseOf": "InverseObjectProperties",
    "Domain": "{}PropertyDomain",
    "Range": "{}PropertyRange",
}
_QUANTIFIERS = {
    "some": "SomeValuesFrom(",
    "only": "AllValuesFrom(",
    "min": "MinCardinality({} ",
    "max": "MaxCardinality({} ",
    "exactly": "ExactCardinality({} ",
}


def can_write(axiom: Axiom) -> bool:
    """Rules and unread triples are kept only as text, and anonymous individuals are not told apart."""
    return bool(axiom.operands) and ANONYMOUS not in walk(*axiom.operands)


def functional_syntax(ontology: Ontology, header: str = "") -> str:
    """`header` is for the ontology's IRI and its imports."""
    kinds: dict[type, str] = {Class: "Class", Individual: "NamedIndividual", Datatype: "Datatype"}
    declarations = [
        f"Declaration({kinds.get(type(entity)) or _sort(entity) + 'Property'}(<{entity.iri}>))"
        for entity in ontology.entities
    ]
    axioms = list(filter(can_write, ontology.axioms))
    noted = sorted({name for axiom in axioms for name, _ in axiom.notes})
    declarations += [f"Declaration(AnnotationProperty(<{CEMAP}{name}>))" for name in noted]
    labels = [f"AnnotationAssertion(<{RDFS}label> <{iri}> {_term(Literal(text))})" for iri, text in ontology.labels]
    return "\n".join([f"Ontology({header}", *declarations, *labels, *map(_annotated, axioms), ")\n"])


def _annotated(axiom: Axiom) -> str:
    notes = "".join(f"Annotation(<{CEMAP}{name}> {_term(Literal(text))}) " for name, text in axiom.notes)
    return _axiom(axiom).replace("(", f"({notes}", 1)


def _axiom(axiom: Axiom) -> str:
    kind, operands = axiom.kind, axiom.operands
    sort = next((_sort(operand) for operand in operands if isinstance(operand, Property)), "")
    data = kind == "DatatypeDefinition" or (kind, sort) == ("Range", "Data")
    first, *rest = (_term(operand, data) for operand in operands)
    match kind:
        case "Type":
            return f"ClassAssertion({rest[0]} {first})"
        case "Fact" | "NotFact":
            return f"{'Negative' * (kind == 'NotFact')}{sort}PropertyAssertion({rest[0]} {first} {rest[1]})"
        case "SubPropertyChain":
            return f"SubObjectPropertyOf(ObjectPropertyChain({' '.join(rest)}) {first})"
        case "HasKey":
            keys = (" ".join(_term(key) for key in operands[1:] if _sort(key) == side) for side in ("Object", "Data"))
            return f"HasKey({first} ({next(keys)}) ({next(keys)}))"
    name = kind if kind == "DatatypeDefinition" else _AXIOMS.get(kind, kind + "{}Property").format(sort)
    return f"{name}({' '.join([first, *rest])})"


def _term(term: Term, data: bool = False) -> str:
    def joined(name: str, parts: tuple[Term, ...]) -> str:
        return f"{'Data' if data else 'Object'}{name}({' '.join(_term(part, data) for part in parts)})"

    match term:
        case And(operands) | Or(operands):
            return joined("IntersectionOf" if isinstance(term, And) else "UnionOf", operands)
        case Not(operand):
            return joined("ComplementOf", (operand,))
        case OneOf(members):
            return joined("OneOf", members)
        case Restriction(property, quantifier, filler, count):
            opening = _sort(property) + _QUANTIFIERS[quantifier].format(count)
            return f"{opening}{_term(property)} {_term(filler, property.is_data)})"
        case HasSelf(property):
            return f"ObjectHasSelf({_term(property)})"
        case Facets(datatype, bounds):
            return f"DatatypeRestriction(<{datatype.iri}> {' '.join(f'<{f}> {_term(bound)}' for f, bound in bounds)})"
        case Literal(text, datatype, language):
            quoted = '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
            return f"{quoted}@{language}" if language else f"{quoted}^^<{datatype}>"
        case Property(iri, inverse=True):
            return f"ObjectInverseOf(<{iri}>)"
    return f"<{term.iri}>"


def _sort(property: Any) -> str:
    return "Data" if property.is_data else "Object"
