"""Opens one file, whatever its syntax."""

import codecs
import gzip
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.reading import horned, rdf_axioms, triples
from cemap.logic.reading.document import Document, Unreadable
from cemap.logic.reading.sniffing import not_an_ontology, sniff
from cemap.logic.reading.xml_check import check_xml
from cemap.logic.syntax import OWL, RDF, RDFS


@dataclass(frozen=True)
class Parsed:
    """A file as a library holds it, with all of its annotations."""

    held: Any  # an rdflib graph, or else a py-horned-owl ontology
    is_rdf: bool


def read_bytes(path: Path) -> bytes:
    """The file, unpacked if it is gzipped, and cut one byte past the limit on size."""
    try:
        with path.open("rb") as file:
            unpacked = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            content = unpacked.read(limits.FILE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise CemapError(f"Cannot unpack the ontology {path}: it is cut short or damaged. Get it again.") from error
    except OSError as error:
        remote = str(path).startswith(("http:", "https:"))
        fix = "Download it first: cemap reads local files only." if remote else "Give the path of an OWL file."
        raise CemapError(f"Cannot open the ontology {path}: {error.strerror}. {fix}") from error
    return content


def open_document(content: bytes) -> Document:
    parsed = parse(content)
    return rdf_axioms.document(parsed.held) if parsed.is_rdf else horned.document(parsed.held)


def parse(content: bytes) -> Parsed:
    content = content.removeprefix(codecs.BOM_UTF8)
    syntax = sniff(content)
    if syntax == "XML":
        return _parse_xml(content.lstrip())
    try:
        text = content.decode("utf-8").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise Unreadable(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from error
    is_rdf = syntax == "Turtle"
    return Parsed(triples.parse(text, syntax) if is_rdf else horned.from_text(text, syntax), is_rdf)


def _parse_xml(content: bytes) -> Parsed:
    found = check_xml(content)
    if found.root == RDF + "RDF":
        return Parsed(triples.parse(content, "RDF/XML"), is_rdf=True)
    if found.root == OWL + "Ontology" and not found.uses_rdf:
        return Parsed(horned.from_owl_xml(content, found.depth), is_rdf=False)
    if found.root.startswith((OWL, RDF, RDFS)):
        raise Unreadable("its RDF/XML has no <rdf:RDF> element around it. Add one.")
    raise not_an_ontology(f"XML of another kind, with the root element {found.root}")
