"""Reads OWL/XML, functional syntax, Manchester syntax and OBO with py-horned-owl, and copies its objects into ours."""

import re
from dataclasses import replace
from functools import partial
from typing import Any

from cemap.logic import datatypes, limits
from cemap.logic.names import PREFIXES, local_name
from cemap.logic.reading.document import (
    TOO_DEEP,
    Content,
    Declarations,
    Document,
    Unreadable,
    checked_count,
    notes_among,
)
from cemap.logic.reading.obo import OboFile
from cemap.logic.reading.preparing import prepared, prepared_xml
from cemap.logic.syntax import (
    ANONYMOUS,
    ANY_VALUE,
    RDF,
    RDFS,
    THING,
    XSD,
    Axiom,
    Class,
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
    walk,
)

# Each axiom's kind in Manchester, and the attributes that hold its operands, by horned's name without Object or Data.
_AXIOMS = {
    "SubClassOf": ("SubClassOf", "sub", "sup"),
    "EquivalentClasses": ("EquivalentTo", "first"),
    "DisjointClasses": ("DisjointWith", "first"),
    "DisjointUnion": ("DisjointUnionOf", "first", "second"),
    "SubPropertyOf": ("SubPropertyOf", "sub", "sup"),
    "EquivalentProperties": ("EquivalentProperties", "first"),
    "DisjointProperties": ("DisjointProperties", "first"),
    "InverseProperties": ("InverseOf", "first", "second"),
    "PropertyDomain": ("Domain", "ope", "dp", "ce"),
    "PropertyRange": ("Range", "ope", "dp", "ce", "dr"),
    "typeDefinition": ("DatatypeDefinition", "kind", "range"),
    "HasKey": ("HasKey", "ce", "vpe"),
    "SameIndividual": ("SameAs", "first"),
    "DifferentIndividuals": ("DifferentFrom", "first"),
    "ClassAssertion": ("Type", "i", "ce"),
    "PropertyAssertion": ("Fact", "source", "ope", "dp", "target"),
    "NegativePropertyAssertion": ("NotFact", "source", "ope", "dp", "target"),
}
_QUANTIFIERS = {
    "SomeValuesFrom": "some",
    "AllValuesFrom": "only",
    "MinCardinality": "min",
    "MaxCardinality": "max",
    "ExactCardinality": "exactly",
}


def from_owl_xml(content: bytes, xml_depth: int) -> Any:
    if xml_depth > limits.NESTING + 5:
        raise Unreadable(TOO_DEEP)
    return parse(prepared_xml(content), "owx", "OWL/XML")


def from_text(text: str, syntax: str) -> Any:
    if syntax == "OBO":
        return _from_obo(text)
    return parse(prepared(text, syntax), "ofn" if syntax == "functional" else "omn", f"{syntax} syntax", text)


def _from_obo(text: str) -> Any:
    file = OboFile(text)
    parsed = parse(file.text, "obo", "OBO", text)
    probed = [each.component for each in parse(file.probing(), "obo", "OBO").get_components()]
    iris = {_iri(part.sub.first): _iri(part.sup.ope.first) for part in probed if type(part).__name__ == "SubClassOf"}
    for extra in (file.restated(iris), *file.embedded()):
        for each in from_text(extra, "functional").get_components():
            if type(each.component).__name__ not in ("OntologyID", "DocIRI"):
                parsed.add_component(each.component, each.ann)
    return parsed


def parse(text: str, format: str, syntax: str, original: str | None = None) -> Any:
    import pyhornedowl

    try:
        return pyhornedowl.open_ontology_from_string(text, format)  # type: ignore[arg-type]
    except BaseException as error:  # a panic in Rust is not an Exception
        if not isinstance(error, ValueError) and type(error).__name__ != "PanicException":
            raise
        raise Unreadable(f"it is not valid {syntax}{_cause(str(error), text, original)}") from error


def document(parsed: Any) -> Document:
    annotated = parsed.get_components()
    components = [each.component for each in annotated]

    def iris(kind: str) -> frozenset[str]:
        return frozenset(_iri(part.first.first) for part in components if type(part).__name__ == kind)

    return Document(
        tuple(str(iri) for iri in (parsed.get_iri(), parsed.get_version_iri()) if iri),
        tuple(sorted(str(part.first) for part in components if type(part).__name__ == "Import")),
        Declarations(iris("DeclareObjectProperty"), iris("DeclareDataProperty"), iris("DeclareAnnotationProperty")),
        partial(_content, list(zip(components, (each.ann for each in annotated), strict=True))),
        tuple((f"{prefix}:", iri) for prefix, iri in parsed.prefix_mapping),
    )


def _cause(message: str, text: str, original: str | None) -> str:
    reason = re.search(r'ValidityError\("(.*?)",', message)
    offset = re.search(r"Byte(?:Position|Span)\((\d+)", message)
    because = f" ({reason[1]})" if reason else ""
    if not offset or original is None:
        return f"{because or f' ({message[:200]})'}. Correct it, or save it again."
    line = text.encode()[: int(offset[1])].count(b"\n")
    shown = (original + "\n").split("\n")[line].strip()[:100]
    return f" at line {line + 1}{because}: {shown!r}. Correct it there, or save the file again."


def _content(components: list[Any], declared: Declarations) -> Content:
    # Manchester files may leave a data property undeclared, and only some of its uses give it away.
    guessed = _copied(components, _Copier(declared.data - declared.objects))
    terms = walk(*(operand for axiom in guessed.axioms for operand in axiom.operands))
    data = {term.iri for term in terms if isinstance(term, Property) and term.is_data}
    return guessed if data <= declared.data else _copied(components, _Copier((declared.data | data) - declared.objects))


def _copied(components: list[Any], copy: "_Copier") -> Content:
    content = Content()
    for part, annotations in components:
        name = type(part).__name__
        if name == "AnnotationAssertion":
            if _iri(part.ann.ap.first) == RDFS + "label" and hasattr(part.ann.av, "literal"):
                content.labels.append((_iri(part.subject), copy(part.ann.av)))
        elif "Annotation" in name or name in ("OntologyID", "DocIRI", "Import", "DeclareDatatype"):
            continue
        else:
            try:
                if name.startswith("Declare"):
                    content.entities.append(copy(part.first))
                else:
                    notes = notes_among(
                        (_iri(each.ap.first), copy(each.av)) for each in annotations if hasattr(each.av, "literal")
                    )
                    content.axioms.append(replace(_axiom(part, copy), notes=notes))
            except _Mistyped:
                content.axioms.append(Axiom("Unread", text=_shorten(str(part))))
    return content


def _axiom(part: Any, copy: "_Copier") -> Axiom:
    name = re.sub("Object|Data", "", type(part).__name__)
    if name == "Rule":
        sides = (
            ", ".join(sorted(local_name(_shorten(str(getattr(a, "pred", a)))) for a in side))
            for side in (part.body, part.head)
        )
        return Axiom("Rule", text=" -> ".join(sides))
    if name == "SubPropertyOf" and isinstance(part.sub, list):
        return Axiom("SubPropertyChain", tuple(map(copy, (part.sup, *part.sub))))
    kind, *attributes = _AXIOMS.get(name, (name.removesuffix("Property"), "first"))
    values = [getattr(part, attribute) for attribute in attributes if hasattr(part, attribute)]
    flat = [item for value in values for item in (value if isinstance(value, list) else [value])]
    operands = tuple(map(copy, flat))
    kinds = {operand.is_data for operand in operands if isinstance(operand, Property)}
    if kind in ("Range", "Fact", "NotFact", "Transitive") and kinds != {"Data" in type(part).__name__}:
        raise _Mistyped
    if kind in ("SubPropertyOf", "EquivalentProperties") and len(kinds) > 1:
        raise _Mistyped
    return Axiom(kind, operands)


class _Mistyped(Exception):
    """A data property is used as an object property, or a class as a data range."""


class _Copier:
    """In Manchester syntax `weight min 1` could be either kind of restriction, so declarations overrule horned."""

    def __init__(self, data_properties: frozenset[str]) -> None:
        self.data_properties = data_properties

    def __call__(self, item: Any, data: bool = False) -> Any:
        full_name = type(item).__name__
        match full_name:
            case "Class" if data:
                return ANY_VALUE if _iri(item.first) == THING.iri else Datatype(_iri(item.first))
            case "Class" if _iri(item.first).startswith(XSD):
                raise _Mistyped
            case "Class":
                return Class(_iri(item.first))
            case "Datatype":
                return Datatype(_iri(item.first))
            case "NamedIndividual" | "AnonymousIndividual":
                return Individual(_iri(item.first)) if full_name == "NamedIndividual" else ANONYMOUS
            case "ObjectProperty" | "DataProperty" | "AnnotationProperty":
                return Property(
                    _iri(item.first), full_name == "DataProperty" or _iri(item.first) in self.data_properties
                )
            case "InverseObjectProperty":
                return Property(_iri(item.first.first), inverse=True)
            case "SimpleLiteral" | "LanguageLiteral" | "DatatypeLiteral":
                datatype = _iri(item.datatype_iri) if full_name == "DatatypeLiteral" else None
                # horned keeps the f of Manchester's 1.5f
                text = re.sub(r"(?<=[0-9])[fF]$", "", item.literal) if datatype == XSD + "float" else item.literal
                return datatypes.literal(text, datatype, getattr(item, "lang", None))
            case "DatatypeRestriction":
                return Facets(self(item.first), tuple((_facet(bound.f), self(bound.l)) for bound in item.second))
        name = re.sub("^Object|^Data", "", full_name)
        if name in ("IntersectionOf", "UnionOf"):
            return (all_of if name == "IntersectionOf" else any_of)(tuple(self(part, data) for part in item.first))
        if name == "ComplementOf":
            return Not(self(item.first, data))
        if data and full_name.startswith("Object"):
            raise _Mistyped
        if name == "OneOf":
            return OneOf(tuple(map(self, item.first)))
        if name == "HasSelf":
            return HasSelf(self(item.first))
        property = self(item.ope if hasattr(item, "ope") else item.dp)
        if name == "HasValue":
            value = self(item.i if hasattr(item, "i") else item.l)
            if isinstance(value, Literal) != property.is_data:
                raise _Mistyped
            return Restriction(property, "some", OneOf((value,)))
        filler = self(item.bce if hasattr(item, "bce") else item.dr, property.is_data)
        count = checked_count(getattr(item, "n", 0))
        return Restriction(property, _QUANTIFIERS[name], filler, count)


def _iri(iri: object) -> str:
    prefix, colon, name = str(iri).partition(":")
    return PREFIXES.get(prefix + colon, prefix + colon) + name


def _facet(facet: object) -> str:
    name = str(facet).removeprefix("Facet.")
    return (RDF if name == "LangRange" else XSD) + name[0].lower() + name[1:]


def _shorten(text: str) -> str:
    return re.sub(r"<[^<>]*[#/]([^<>]*)>", r"\1", text)
