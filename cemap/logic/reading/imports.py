"""Finds the local file for an imported IRI: by Protégé's catalog, by file name, or by the IRI that a file declares."""

from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree

from cemap.errors import CemapError
from cemap.logic.reading.document import DEFAULT_BASE, Unreadable
from cemap.logic.reading.files import open_document, read_bytes
from cemap.logic.reading.xml_check import check_xml

CATALOG = "catalog-v001.xml"
CATALOG_NAMESPACE = "urn:oasis:names:tc:entity:xmlns:xml:catalog"
_SUFFIXES = (".owl", ".rdf", ".xml", ".owx", ".ttl", ".nt", ".ofn", ".omn", ".obo")


def same_iri(iri: str) -> str:
    """Tools disagree about a final `#` or `/` on an ontology's IRI."""
    return iri.rstrip("#/")


def locate(iri: str, importer: Path, main: Path) -> Path:
    folders = list(dict.fromkeys((importer.parent, main.parent)))
    for folder in folders:
        for path in _named_outright(iri, folder):
            if path.is_file():
                return path
    name = unquote(same_iri(iri).rpartition("/")[2])
    neighbours = [
        path
        for folder in folders
        for path in sorted(folder.iterdir(), key=lambda path: (name not in _names(path), path.name))
        if path.name.lower().removesuffix(".gz").endswith(_SUFFIXES)
        if path.is_file() and path not in (importer, main)
    ]
    for path in neighbours:
        if _declares(path, iri):
            return path
    for path in neighbours:
        if name in _names(path):
            return path
    raise CemapError(
        f"{importer} imports <{iri}>, which is not in {importer.parent.resolve()}, and cemap never downloads. "
        f"Put a copy of that ontology in the folder, or give its path in {CATALOG}, as Protégé does."
    )


def _names(path: Path) -> tuple[str, ...]:
    return path.name, path.stem, Path(path.name.removesuffix(".gz")).stem


def _named_outright(iri: str, folder: Path) -> Iterator[Path]:
    catalog = folder / CATALOG
    if catalog.is_file():
        content = read_bytes(catalog)
        try:
            check_xml(content)
        except Unreadable as error:
            raise CemapError(f"Cannot read {catalog}: {error}") from error
        for entry in ElementTree.fromstring(content).iterfind(".//{*}uri"):
            if same_iri(entry.get("name", "")) == same_iri(iri):
                yield folder / unquote(entry.get("uri", "").removeprefix("file:"))
    if iri.startswith("file:"):
        yield folder / unquote(urlsplit(iri).path)
    relative_to = DEFAULT_BASE.rpartition("/")[0] + "/"
    if iri.startswith(relative_to) or ":" not in iri:
        yield folder / unquote(iri.removeprefix(relative_to))


def _declares(path: Path, iri: str) -> bool:
    try:
        content = read_bytes(path)
        mentioned = same_iri(iri).rpartition("/")[2].encode() in content
        return mentioned and same_iri(iri) in map(same_iri, open_document(content).iris)
    except (Unreadable, CemapError):
        return False  # a neighbour that nobody asked for may be anything
