"""Writes expressions and axioms in Manchester syntax, as Protégé displays them."""

import re
from collections.abc import Callable

from cemap.logic.syntax import (
    RDF,
    XSD,
    And,
    Axiom,
    Datatype,
    Entity,
    Facets,
    HasSelf,
    Literal,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    Term,
    top,
)

Namer = Callable[[Entity], str]

FACETS = {
    ">=": XSD + "minInclusive",
    ">": XSD + "minExclusive",
    "<=": XSD + "maxInclusive",
    "<": XSD + "maxExclusive",
    "langRange": RDF + "langRange",
    **{name: XSD + name for name in ("length", "minLength", "maxLength", "pattern")},
}
BARE_LITERALS = {
    XSD + "integer": re.compile(r"[+-]?[0-9]+"),
    XSD + "decimal": re.compile(r"[+-]?[0-9]+\.[0-9]+"),
    XSD + "boolean": re.compile(r"true|false"),
}
_FACET_NAMES = {iri: name for name, iri in FACETS.items()}
_PLURAL_KINDS = {
    "EquivalentTo": "EquivalentClasses",
    "DisjointWith": "DisjointClasses",
    "SameAs": "SameIndividual",
    "DifferentFrom": "DifferentIndividuals",
}


def show(term: Term, name: Namer) -> str:
    def inner(operand: Term, bracketed: tuple[type, ...]) -> str:
        return f"({show(operand, name)})" if isinstance(operand, bracketed) else show(operand, name)

    match term:
        case And(operands) | Or(operands):
            word = " and " if isinstance(term, And) else " or "
            return word.join(inner(operand, (And, Or)) for operand in operands)
        case Not(operand):
            return f"not {inner(operand, (And, Or, Not, Restriction, HasSelf))}"
        case OneOf(members):
            return "{" + ", ".join(show(member, name) for member in members) + "}"
        case Restriction(property, "some", OneOf((member,))):
            return f"{show(property, name)} value {show(member, name)}"
        case Restriction(property, quantifier, filler, count):
            shown = inner(filler, (And, Or, Not, Restriction, HasSelf))
            if quantifier in ("some", "only"):
                return f"{show(property, name)} {quantifier} {shown}"
            return f"{show(property, name)} {quantifier} {count}" + ("" if filler == top(property) else f" {shown}")
        case HasSelf(property):
            return f"{show(property, name)} Self"
        case Facets(datatype, bounds):
            limits = (f"{_FACET_NAMES.get(facet, f'<{facet}>')} {show(bound, name)}" for facet, bound in bounds)
            return f"{name(datatype)}[{', '.join(limits)}]"
        case Literal():
            return _literal(term, name)
        case Property(inverse=True):
            return f"inverse {name(term)}"
    return name(term)


def _literal(literal: Literal, name: Namer) -> str:
    if literal.datatype in BARE_LITERALS and BARE_LITERALS[literal.datatype].fullmatch(literal.text):
        return literal.text
    quoted = '"' + literal.text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    if literal.language:
        return f"{quoted}@{literal.language}"
    return quoted if literal.datatype == XSD + "string" else f"{quoted}^^{name(Datatype(literal.datatype))}"


def show_axiom(axiom: Axiom, name: Namer) -> str:
    kind, parts = axiom.kind, [show(operand, name) for operand in axiom.operands]
    if not parts:
        return f"{kind}: {axiom.text}"
    if kind in ("Fact", "NotFact"):
        return ("not " if kind == "NotFact" else "") + " ".join(parts)
    if kind == "SubPropertyChain":
        return f"{' o '.join(parts[1:])} SubPropertyOf {parts[0]}"
    if len(parts) == 1 or (len(parts) > 2 and kind in _PLURAL_KINDS) or kind.endswith("Properties"):
        return f"{_PLURAL_KINDS.get(kind, kind)}: {', '.join(parts)}"
    return f"{parts[0]} {kind} {', '.join(parts[1:])}"
