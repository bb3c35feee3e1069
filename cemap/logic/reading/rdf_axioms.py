"""Reads axioms from RDF triples. A logical triple that is not part of a well-formed axiom becomes an `Unread` axiom."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from cemap.logic.names import PREFIXES, local_name
from cemap.logic.reading.document import Content, Declarations, Document, in_order, notes_among
from cemap.logic.reading.rdf_expressions import CONSTRUCTORS, PARTS, Malformed, RdfGraph, is_blank
from cemap.logic.reading.sniffing import not_an_ontology
from cemap.logic.reading.triples import Node, Triple, triples_of
from cemap.logic.syntax import OWL, RDF, RDFS, SWRL, XSD, Axiom, Class, Datatype, Individual, Literal, Property, Term

_TYPE = RDF + "type"
_CHARACTERISTICS = {
    f"{OWL}{name}Property": name
    for name in ("Functional", "InverseFunctional", "Transitive", "Symmetric", "Asymmetric", "Reflexive", "Irreflexive")
}
_BETWEEN_CLASSES = {
    RDFS + "subClassOf": "SubClassOf",
    OWL + "equivalentClass": "EquivalentTo",
    OWL + "disjointWith": "DisjointWith",
}
_BETWEEN_PROPERTIES = {
    RDFS + "subPropertyOf": "SubPropertyOf",
    OWL + "equivalentProperty": "EquivalentProperties",
    OWL + "propertyDisjointWith": "DisjointProperties",
    OWL + "inverseOf": "InverseOf",
}
_BETWEEN_INDIVIDUALS = {OWL + "sameAs": "SameAs", OWL + "differentFrom": "DifferentFrom"}
_ABOUT_PROPERTIES = {RDFS + "domain", RDFS + "range", *_BETWEEN_PROPERTIES}
_GROUPS = {OWL + name for name in ("AllDisjointClasses", "AllDifferent", "AllDisjointProperties")}
_NEGATIVE_FACT = OWL + "NegativePropertyAssertion"
_FIELDS = {
    OWL + name
    for name in (
        "members",
        "distinctMembers",
        "sourceIndividual",
        "assertionProperty",
        "targetIndividual",
        "targetValue",
    )
}
_ANNOTATIONS = {
    *(RDFS + name for name in ("label", "comment", "seeAlso", "isDefinedBy")),
    *(OWL + name for name in ("versionInfo", "priorVersion", "backwardCompatibleWith", "incompatibleWith")),
    *(OWL + name for name in ("deprecated", "annotatedSource", "annotatedProperty", "annotatedTarget")),
}
_NOT_LOGICAL = {*_ANNOTATIONS, OWL + "imports", OWL + "versionIRI", RDF + "first", RDF + "rest"}
_DECLARING_TYPES = {
    *(OWL + name for name in ("Class", "ObjectProperty", "DatatypeProperty", "AnnotationProperty", "NamedIndividual")),
    *(OWL + name for name in ("Ontology", "OntologyProperty", "Restriction", "DataRange", "Axiom", "Annotation")),
    *(OWL + name for name in ("DeprecatedClass", "DeprecatedProperty")),
    *(RDFS + "Class", RDFS + "Datatype", RDFS + "Resource", RDF + "Property", RDF + "List"),
}
_LOOKALIKES = {local_name(iri).lower() for iri in (*_BETWEEN_CLASSES, *CONSTRUCTORS, OWL + "onProperty")}


def document(parsed: Any) -> Document:
    triples = list(dict.fromkeys(triples_of(parsed)))
    graph = RdfGraph(triples)

    def typed(*types: str) -> frozenset[str]:
        return frozenset(subject for subject, predicate, node in triples if predicate == _TYPE and node in types)

    if not any(
        predicate.startswith((OWL, RDFS + "sub")) or (isinstance(node, str) and node.startswith((OWL, RDFS)))
        for _, predicate, node in triples
    ):
        raise not_an_ontology("RDF data without any OWL classes or axioms")
    headers = sorted(typed(OWL + "Ontology"))
    versions = [str(version) for header in headers for version in graph.values(header, OWL + "versionIRI")]
    imports = [node.text if isinstance(node, Literal) else node for _, p, node in triples if p == OWL + "imports"]
    declarations = Declarations(
        typed(OWL + "ObjectProperty"), typed(OWL + "DatatypeProperty"), typed(OWL + "AnnotationProperty")
    )
    prefixes = tuple((f"{prefix}:", str(iri)) for prefix, iri in parsed.namespaces())
    content = partial(_content, triples, graph)
    return Document((*headers, *versions), tuple(sorted(imports)), declarations, content, prefixes)


def _content(triples: Sequence[Triple], graph: RdfGraph, declared: Declarations) -> Content:
    graph.data_properties = declared.data | (frozenset(_used_with_data(triples, graph)) - declared.objects)
    annotations = _annotation_properties(triples, declared)
    properties = declared.objects | declared.data | (frozenset(_used_as_properties(triples)) - annotations)
    content = Content()
    annotated: dict[Axiom, set[tuple[str, str]]] = {}
    for triple in triples:
        subject, predicate, node = triple
        if predicate == RDFS + "label" and isinstance(node, Literal):
            content.labels.append((subject, node))
        if predicate == OWL + "annotatedProperty" and (notes := _notes(graph, subject)):
            with suppress(Malformed):  # the triple itself is then reported
                source, target = (graph.one(subject, OWL + end) for end in ("annotatedSource", "annotatedTarget"))
                if axiom := _axiom(graph, (str(source), str(node), target), properties):
                    annotated.setdefault(in_order(axiom), set()).update(notes)
        if predicate in _NOT_LOGICAL or (predicate in _ABOUT_PROPERTIES and subject in annotations):
            continue
        try:
            if predicate == _TYPE and node in _DECLARING_TYPES:
                content.entities += _declared(graph, subject, node) if not is_blank(subject) else []
            elif axiom := _axiom(graph, triple, properties):
                stands_alone = node in _GROUPS or node == _NEGATIVE_FACT
                content.axioms.append(replace(axiom, notes=_notes(graph, subject)) if stands_alone else axiom)
        except Malformed:
            content.axioms.append(_unread(graph, triple))
    if annotated:
        content.axioms = [axiom for axiom in content.axioms if in_order(axiom) not in annotated]
        content.axioms += [replace(axiom, notes=tuple(sorted(notes))) for axiom, notes in annotated.items()]
    # An expression that no axiom uses says nothing, unless it is the wreck of one that should have.
    used = {node for _, _, node in triples} | graph.visited
    for orphan in [node for node in graph.about if is_blank(node) and node not in used]:
        try:
            if graph.about[orphan].keys() & (CONSTRUCTORS | PARTS):
                graph.concept(orphan, graph.is_data_range(orphan))
        except Malformed:
            content.axioms.append(Axiom("Unread", text=_describe(graph, orphan)))
    return content


def _notes(graph: RdfGraph, node: Node) -> tuple[tuple[str, str], ...]:
    return notes_among((predicate, value) for predicate, values in graph.about[node].items() for value in values)


def _annotation_properties(triples: Sequence[Triple], declared: Declarations) -> frozenset[str]:
    """An undeclared property under an annotation property, as `skos:prefLabel` is under `rdfs:label`, is one too."""
    logical = declared.objects | declared.data
    under: dict[Node, list[str]] = {}
    for subject, predicate, node in triples:
        if predicate == RDFS + "subPropertyOf" and subject not in logical:
            under.setdefault(node, []).append(subject)
    found = list((declared.annotations | _ANNOTATIONS) - logical)
    for iri in found:
        found += under.pop(iri, ())
    return frozenset(found)


def _used_with_data(triples: Sequence[Triple], graph: RdfGraph) -> Iterator[str]:
    """Files written by hand often leave properties undeclared."""
    for subject, predicate, node in triples:
        if predicate == RDFS + "range" and graph.is_data_range(node):
            yield subject
        elif predicate == OWL + "onProperty" and isinstance(node, str):
            fillers = graph.values(subject, *(OWL + p for p in ("someValuesFrom", "allValuesFrom", "onDataRange")))
            values = graph.values(subject, OWL + "hasValue")
            if any(map(graph.is_data_range, fillers)) or any(isinstance(value, Literal) for value in values):
                yield node


def _used_as_properties(triples: Sequence[Triple]) -> Iterator[str]:
    for subject, predicate, node in triples:
        if predicate in _ABOUT_PROPERTIES or (predicate == _TYPE and node in _CHARACTERISTICS):
            yield subject
        if isinstance(node, str) and (predicate in _BETWEEN_PROPERTIES or predicate == OWL + "onProperty"):
            yield node


def _declared(graph: RdfGraph, iri: str, kind: Node) -> list[Class | Datatype | Individual | Property]:
    if kind in (OWL + "Class", RDFS + "Class"):
        return [Class(iri)]
    if kind in (OWL + "ObjectProperty", OWL + "DatatypeProperty"):
        return [graph.property(iri)]
    return [Individual(iri)] if kind == OWL + "NamedIndividual" else []


def _axiom(graph: RdfGraph, triple: Triple, properties: frozenset[str]) -> Axiom | None:
    subject, predicate, node = triple
    if predicate == _TYPE:
        return _typing(graph, subject, node)
    if predicate == OWL + "equivalentClass" and graph.is_data_range(subject):
        return Axiom("DatatypeDefinition", (graph.concept(subject, data=True), graph.concept(node, data=True)))
    if predicate in _BETWEEN_CLASSES:
        return Axiom(_BETWEEN_CLASSES[predicate], (graph.concept(subject), graph.concept(node)))
    if predicate in _BETWEEN_INDIVIDUALS:
        return Axiom(_BETWEEN_INDIVIDUALS[predicate], (graph.member(subject), graph.member(node)))
    if predicate in CONSTRUCTORS or predicate in PARTS or (predicate == OWL + "inverseOf" and is_blank(subject)):
        if is_blank(subject) or (predicate in PARTS and CONSTRUCTORS.intersection(graph.about[subject])):
            return None
        data = graph.is_data_range(subject)  # OWL 1 lets a named class be an expression itself
        operands = graph.concept(subject, data), graph.construct(subject, data)
        return Axiom("DatatypeDefinition" if data else "EquivalentTo", operands)
    if predicate in _ABOUT_PROPERTIES:
        return _about_property(graph, graph.property(subject), predicate, node)
    if predicate == OWL + "disjointUnionOf":
        return Axiom("DisjointUnionOf", tuple(map(graph.concept, (subject, *graph.items(node)))))
    if predicate == OWL + "propertyChainAxiom":
        return Axiom("SubPropertyChain", tuple(map(graph.property, (subject, *graph.items(node)))))
    if predicate == OWL + "hasKey":
        return Axiom("HasKey", (graph.concept(subject), *map(graph.property, graph.items(node))))
    if predicate in _FIELDS and {*_GROUPS, _NEGATIVE_FACT}.intersection(graph.values(subject, _TYPE)):
        return None
    if predicate in properties:
        property = graph.property(predicate)
        return Axiom("Fact", (graph.member(subject), property, graph.member(node, property.is_data)))
    if predicate.startswith((OWL, RDFS, RDF)) or local_name(predicate).lower() in _LOOKALIKES:
        raise Malformed  # such as rdfs:subclassOf, or the right word in the wrong namespace
    return None  # no axiom mentions this predicate, so it is an annotation


def _about_property(graph: RdfGraph, property: Property, predicate: str, node: Node) -> Axiom:
    if predicate == RDFS + "domain":
        return Axiom("Domain", (property, graph.concept(node)))
    if predicate == RDFS + "range":
        return Axiom("Range", (property, graph.concept(node, property.is_data)))
    other = graph.property(node)
    if other.is_data != property.is_data and not other.iri.startswith(OWL):
        raise Malformed
    return Axiom(_BETWEEN_PROPERTIES[predicate], (property, other))


def _typing(graph: RdfGraph, subject: str, node: Node) -> Axiom | None:
    if isinstance(node, Literal):
        raise Malformed
    if node in _CHARACTERISTICS:
        property = graph.property(subject)
        if property.is_data and _CHARACTERISTICS[node] == "Transitive":
            raise Malformed
        return Axiom(_CHARACTERISTICS[node], (property,))
    if node in _GROUPS:
        items = graph.items(graph.one(subject, OWL + "members", OWL + "distinctMembers"))
        if len(items) < 2:
            return None
        if node == OWL + "AllDisjointClasses":
            return Axiom("DisjointWith", tuple(map(graph.concept, items)))
        if node == OWL + "AllDifferent":
            return Axiom("DifferentFrom", tuple(map(graph.member, items)))
        return Axiom("DisjointProperties", tuple(map(graph.property, items)))
    if node == _NEGATIVE_FACT:
        property = graph.property(graph.one(subject, OWL + "assertionProperty"))
        source: Term = graph.member(graph.one(subject, OWL + "sourceIndividual"))
        target = graph.member(graph.one(subject, OWL + "targetIndividual", OWL + "targetValue"), property.is_data)
        return Axiom("NotFact", (source, property, target))
    if node == SWRL + "Imp":
        return Axiom("Rule", text=" -> ".join(_atoms(graph, subject, side) for side in ("body", "head")))
    if node.startswith(SWRL):
        return None
    if node.startswith((OWL, RDFS, RDF, XSD)) and node not in (OWL + "Thing", OWL + "Nothing"):
        raise Malformed
    return Axiom("Type", (graph.member(subject), graph.concept(node)))


def _atoms(graph: RdfGraph, rule: str, side: str) -> str:
    predicates = [SWRL + name for name in ("classPredicate", "propertyPredicate", "builtin", "dataRange")]
    atoms = graph.items(graph.one(rule, SWRL + side))
    return ", ".join(sorted(_describe(graph, name) for atom in atoms for name in graph.values(atom, *predicates)))


def _unread(graph: RdfGraph, triple: Triple) -> Axiom:
    return Axiom("Unread", text=" ".join(_describe(graph, node) for node in triple))


def _describe(graph: RdfGraph, node: Node, levels: int = 2) -> str:
    """Turtle, roughly, and without the names of blank nodes, which change from one reading to the next."""
    if isinstance(node, Literal):
        return f'"{node.text[:40]}"'
    if not is_blank(node):
        return next((prefix for prefix, iri in PREFIXES.items() if node.startswith(iri)), "") + local_name(node)
    if not levels:
        return "[...]"
    pairs = sorted(
        f"{_describe(graph, predicate)} {_describe(graph, values[0], levels - 1)}"
        for predicate, values in sorted(graph.about.get(node, {}).items())[:8]
        if predicate != _TYPE and len(values) == 1
    )
    return f"[{'; '.join(pairs)}]"
