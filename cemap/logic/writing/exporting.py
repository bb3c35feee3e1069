"""Writes an ontology and its imports as one file, with every annotation of the files that it was read from.

rdflib holds the RDF files and py-horned-owl the others, and horned converts between the two. It mishandles a group of
three or more disjoint classes in both directions, so a group crosses over as the disjoint union of a made-up class.
The result is read back before it is saved, and is refused if an axiom is missing.
"""

import io
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from cemap.errors import CemapError
from cemap.logic.functional import functional_syntax
from cemap.logic.names import PREFIXES
from cemap.logic.ontology import Ontology
from cemap.logic.reading import horned, triples
from cemap.logic.reading.document import Unreadable
from cemap.logic.reading.files import open_document, parse
from cemap.logic.reading.loading import assembled
from cemap.logic.syntax import CEMAP, SWRL, Axiom

_RDF = {".ttl": "turtle", ".owl": "xml", ".rdf": "xml", ".nt": "nt"}
_OTHERS = {".ofn": "ofn", ".owx": "owx"}
_GROUP = CEMAP + "group:"
_PAIRED_IN_RDF = ("EquivalentTo", "SameAs", "EquivalentProperties")


def export(ontology: Ontology, path: str | PathLike[str]) -> Path:
    """The suffix chooses the syntax."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in _RDF | _OTHERS:
        raise CemapError(f"Cannot tell a syntax from the name {path}. End it in one of {', '.join(_RDF | _OTHERS)}.")
    files = [parse(source.content) for source in ontology.sources]
    graphs, others = ([file.held for file in files if file.is_rdf == is_rdf] for is_rdf in (True, False))
    identity = next(filter(None, (open_document(source.content).iris for source in _users_first(ontology))), ())
    iri = next((iri for iri in identity if not iri.startswith("_:")), CEMAP + "ontology")
    prefixes = {"cemap:": CEMAP, **dict(ontology.prefixes), **PREFIXES}
    try:
        if suffix in _RDF:
            text = _serialized(_one_graph([*graphs, *map(_as_graph, others)], iri), prefixes, _RDF[suffix])
        else:
            converted = [_from_graph(_one_graph(graphs, iri), ontology)] if graphs else []
            text = _one_ontology([*others, *converted], iri, prefixes).save_to_string(_OTHERS[suffix])
        lost = _lost(ontology, text)
    except Unreadable as error:
        raise CemapError(f"Cannot write the ontology as {suffix}. Choose the syntax that it came in.") from error
    if lost:
        raise CemapError(
            f"A {suffix} file would lose the axiom {ontology.show(lost[0])}. Choose the syntax that it came in."
        )
    try:
        path.write_text(text, encoding="utf-8")
    except OSError as error:
        raise CemapError(f"Cannot write the ontology to {path}: {error.strerror}. Choose another path.") from error
    return path


def _users_first(ontology: Ontology) -> list[Any]:
    return sorted(ontology.sources, key=lambda source: source.content.startswith(f"Ontology(<{CEMAP}".encode()))


def _lost(ontology: Ontology, text: str) -> list[Axiom]:
    """Counts by kind and notes, since a syntax may respell a value or the order of a list."""
    document = open_document(text.encode())
    written = assembled(document.content(document.declarations), (), {})
    unmatched = [(axiom.kind, axiom.notes) for axiom in set(written.axioms).difference(ontology.axioms)]
    kept, lost = set(written.axioms), []
    for axiom in ontology.axioms:
        if axiom not in kept and not (axiom.kind in _PAIRED_IN_RDF and len(axiom.operands) > 2):
            if (axiom.kind, axiom.notes) in unmatched:
                unmatched.remove((axiom.kind, axiom.notes))
            else:
                lost.append(axiom)
    return lost


def _one_graph(graphs: Sequence[Any], iri: str) -> Any:
    from rdflib import OWL, RDF, Graph, URIRef

    whole, header = Graph(bind_namespaces="none"), URIRef(iri)
    whole.add((header, RDF.type, OWL.Ontology))
    for graph in graphs:
        headers = set(graph.subjects(RDF.type, OWL.Ontology))
        for subject, predicate, node in graph:
            if predicate != OWL.imports and (predicate != OWL.versionIRI or subject == header):
                whole.add((header if subject in headers else subject, predicate, node))
    return whole


def _serialized(graph: Any, prefixes: dict[str, str], format: str) -> str:
    from rdflib import XSD, Literal
    from rdflib.plugins.serializers.turtle import TurtleSerializer

    class Exact(TurtleSerializer):
        """rdflib's own rounds a double to seven digits, and respells other values."""

        def label(self, node: Any, position: int) -> str:
            if isinstance(node, Literal) and node.datatype not in (None, XSD.integer):
                quoted = Literal(str(node)).n3()
                return quoted if node.datatype == XSD.string else f"{quoted}^^{self.label(node.datatype, position)}"
            return super().label(node, position)

    for prefix, namespace in prefixes.items():
        graph.bind(prefix.removesuffix(":"), namespace)
    if format != "turtle":
        return str(graph.serialize(format=format))
    stream = io.BytesIO()
    Exact(graph).serialize(stream)
    return stream.getvalue().decode()


def _as_graph(parsed: Any) -> Any:
    import pyhornedowl.model as model
    from rdflib import OWL, RDF, BNode

    for number, each in enumerate(parsed.get_components()):
        if isinstance(each.component, model.DisjointClasses) and len(each.component.first) > 2:
            parsed.remove_component(each.component)
            group = model.Class(model.IRI.parse(f"{_GROUP}{number}"))
            parsed.add_component(model.DisjointUnion(group, each.component.first), each.ann)
    graph = triples.parse(parsed.save_to_string("ttl"), "Turtle")  # its RDF/XML breaks annotated lists
    for group, members in list(graph.subject_objects(OWL.disjointUnionOf)):
        if group.startswith(_GROUP):
            node = next(graph.subjects(OWL.annotatedSource, group), None) or BNode()
            graph.remove((group, None, None))
            for predicate in (RDF.type, OWL.annotatedSource, OWL.annotatedProperty, OWL.annotatedTarget):
                graph.remove((node, predicate, None))
            graph.add((node, RDF.type, OWL.AllDisjointClasses))
            graph.add((node, OWL.members, members))
    return graph


def _from_graph(graph: Any, ontology: Ontology) -> Any:
    """horned skips whatever is not declared, and files written by hand declare little."""
    import pyhornedowl.model as model
    from rdflib import OWL, RDF, BNode, URIRef

    declarations = horned.from_text(functional_syntax(Ontology(ontology.entities, ())), "functional")
    graph += (triple for triple in _as_graph(declarations) if triple[2] != OWL.Ontology)
    logical = {entity.iri for entity in ontology.entities}
    for predicate in set(graph.predicates()):
        if str(predicate) not in logical and not str(predicate).startswith((*PREFIXES.values(), SWRL)):
            graph.add((predicate, RDF.type, OWL.AnnotationProperty))
    for node in list(graph.subjects(OWL.onProperty)):
        graph.add((node, RDF.type, OWL.Restriction))
    for predicate in (OWL.intersectionOf, OWL.unionOf, OWL.complementOf, OWL.oneOf):
        for node in list(graph.subjects(predicate)):
            if (node, RDF.type, None) not in graph:
                graph.add((node, RDF.type, OWL.Class))
    annotations = {}
    for number, node in enumerate(list(graph.subjects(RDF.type, OWL.AllDisjointClasses))):
        group = URIRef(f"{_GROUP}{number}")
        graph.add((group, RDF.type, OWL.Class)).add((group, OWL.disjointUnionOf, graph.value(node, OWL.members)))
        annotations[str(group)] = {
            model.Annotation(
                model.AnnotationProperty(model.IRI.parse(str(predicate))),
                model.IRI.parse(str(value)) if isinstance(value, URIRef) else model.SimpleLiteral(str(value)),
            )
            for predicate, value in graph.predicate_objects(node)
            if predicate != RDF.type and not isinstance(value, BNode)
        }
        graph.remove((node, None, None))
    parsed = horned.parse(graph.serialize(format="xml"), "rdf", "RDF/XML")
    for part in (each.component for each in parsed.get_components()):
        if isinstance(part, model.DisjointUnion | model.DeclareClass) and str(part.first.first) in annotations:
            parsed.remove_component(part)
            if isinstance(part, model.DisjointUnion):
                parsed.add_component(model.DisjointClasses(part.second), annotations[str(part.first.first)])
    return parsed


def _one_ontology(parts: Sequence[Any], iri: str, prefixes: dict[str, str]) -> Any:
    import pyhornedowl.model as model

    version = next((part.get_version_iri() for part in parts if str(part.get_iri()) == iri), None)
    whole = horned.parse(f"Ontology(<{iri}> {f'<{version}>' if version else ''})", "ofn", "functional syntax")
    for prefix, namespace in prefixes.items():
        whole.add_prefix_mapping(prefix.removesuffix(":"), namespace)
    for each in (each for part in parts for each in part.get_components()):
        if not isinstance(each.component, model.OntologyID | model.DocIRI | model.Import):
            whole.add_component(each.component, each.ann)
    return whole
