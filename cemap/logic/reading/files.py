"""Opens one file, whatever its syntax."""

import codecs
from pathlib import Path

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.reading import horned, rdf_axioms, triples
from cemap.logic.reading.document import Document, Unreadable
from cemap.logic.reading.sniffing import not_an_ontology, sniff
from cemap.logic.reading.xml_check import outline
from cemap.logic.syntax import OWL, RDF, RDFS


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limits.FILE_BYTES + 1)
    except OSError as error:
        remote = str(path).startswith(("http:", "https:"))
        fix = "Download it first: cemap reads local files only." if remote else "Give the path of an OWL file."
        raise CemapError(f"Cannot open the ontology {path}: {error.strerror}. {fix}") from error
    return content


def open_document(content: bytes) -> Document:
    content = content.removeprefix(codecs.BOM_UTF8)
    syntax = sniff(content)
    if syntax == "XML":
        return _open_xml(content.lstrip())
    try:
        text = content.decode("utf-8").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from error
    return rdf_axioms.document(triples.from_turtle(text)) if syntax == "Turtle" else horned.from_text(text, syntax)


def _open_xml(content: bytes) -> Document:
    found = outline(content)
    if found.root == RDF + "RDF":
        return rdf_axioms.document(triples.from_rdf_xml(content, found.unusual))
    if found.root == OWL + "Ontology" and not found.uses_rdf:
        return horned.from_owl_xml(content, found.depth)
    if found.root.startswith((OWL, RDF, RDFS)):
        raise Unreadable("its RDF/XML has no <rdf:RDF> element around it. Add one.")
    raise not_an_ontology(f"XML of another kind, with the root element {found.root}")
