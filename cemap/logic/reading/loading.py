"""Reads an ontology with everything that it imports, and merges the files into one `Ontology`."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from os import PathLike
from pathlib import Path
from typing import Any

from cemap.errors import CemapError
from cemap.logic import limits
from cemap.logic.names import is_opaque
from cemap.logic.ontology import Ontology, OntologyFile, spelled_out
from cemap.logic.reading.document import TOO_DEEP, Content, Document, Unreadable, in_order
from cemap.logic.reading.files import open_document, read_bytes
from cemap.logic.reading.imports import locate, same_iri
from cemap.logic.syntax import ANONYMOUS, CEMAP, Entity, Literal, Property, depth, walk


@dataclass
class _File:
    origin: Any  # a resolved path, or an owlready2 ontology
    name: str
    content: bytes
    document: Document
    imported_as: list[str] = field(default_factory=list)


def read_ontology(source: Any) -> Ontology:
    """Read a path, or an owlready2 ontology, with its imports. An `Ontology` is returned as it is."""
    if isinstance(source, Ontology):
        return source
    if isinstance(source, str | PathLike):
        source = Path(source).expanduser()
    elif not hasattr(source, "imported_ontologies"):
        raise CemapError(
            f"An ontology is a path or an owlready2 ontology, not a value of type {type(source).__name__}."
        )
    files = [_open(source, [])]
    for file in files:  # grows as imports are found
        for iri in file.document.imports:
            known = (
                other for other in files if same_iri(iri) in map(same_iri, (*other.document.iris, *other.imported_as))
            )
            found = next(known, None) or _import(iri, file, files)
            if iri not in found.imported_as:
                found.imported_as.append(iri)
    return _merge(files)


def _import(iri: str, importer: _File, files: list[_File]) -> _File:
    origin: Any
    if isinstance(importer.origin, Path):
        origin = locate(iri, importer.origin, files[0].origin)
        for file in files:
            if origin.samefile(file.origin):
                return file
    else:
        loaded = {same_iri(name): ontology for name, ontology in importer.origin.world.ontologies.items()}
        if (origin := loaded.get(same_iri(iri))) is None:
            raise CemapError(f"{importer.name} imports <{iri}>, which owlready2 has not loaded. Load it first.")
    if len(files) >= limits.IMPORTS:
        raise CemapError(f"{files[0].name} imports more than {limits.IMPORTS} files. Merge them, or import fewer.")
    files.append(_open(origin, files))
    return files[-1]


def _open(origin: Any, earlier: Sequence[_File]) -> _File:
    if isinstance(origin, Path):
        name, content = str(origin), read_bytes(origin)
    else:
        buffer = io.BytesIO()
        origin.save(buffer, format="ntriples")
        name, content = f"<{origin.base_iri}>", buffer.getvalue()
        if content.count(b"\n") <= 1:
            raise CemapError(f"The owlready2 ontology {name} is empty. Call its load() method first.")
    with _reading(name):
        if len(content) + sum(len(file.content) for file in earlier) > limits.FILE_BYTES:
            raise Unreadable(
                f"an ontology and its imports may hold {limits.FILE_BYTES // 10**6} MB. Extract the part that you need."
            )
        return _File(origin, name, content, open_document(content))


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except Unreadable as error:
        raise CemapError(f"Cannot read the ontology {name}: {error}") from error


def _merge(files: Sequence[_File]) -> Ontology:
    declared = reduce(or_, (file.document.declarations for file in files))
    whole = Content()
    for file in files:
        with _reading(file.name):
            content = file.document.content(declared)
            if any(depth(operand) > limits.NESTING for axiom in content.axioms for operand in axiom.operands):
                raise Unreadable(TOO_DEEP)
        whole.entities += content.entities
        whole.axioms += content.axioms
        whole.labels += content.labels
    sources = tuple(OntologyFile(file.content, tuple(file.imported_as)) for file in files)
    return assembled(whole, sources, dict(pair for file in reversed(files) for pair in file.document.prefixes))


def assembled(whole: Content, sources: tuple[OntologyFile, ...], prefixes: Mapping[str, str]) -> Ontology:
    terms = walk(*whole.entities, *(operand for axiom in whole.axioms for operand in axiom.operands))
    entities = {
        replace(term, inverse=False) if isinstance(term, Property) and term.inverse else term
        for term in terms
        if isinstance(term, Entity) and term != ANONYMOUS
    }
    return Ontology(
        tuple(sorted(entities, key=lambda entity: (entity.iri, repr(entity)))),
        tuple(sorted(set(map(in_order, whole.axioms)), key=spelled_out)),
        _best_labels(whole.labels, {entity.iri for entity in entities}),
        sources,
        tuple(sorted(prefixes.items())),
    )


def _best_labels(labels: Sequence[tuple[str, Literal]], iris: set[str]) -> tuple[tuple[str, str], ...]:
    """English, or else without a language. Another language fits the sentences worse than any readable name."""

    def rank(label: Literal) -> int:
        return {"en": 0, "": 1}.get(label.language.partition("-")[0], 2)

    best: dict[str, str] = {}
    for iri, label in sorted(labels, key=lambda pair: (rank(pair[1]), pair[1].language, pair[1].text)):
        if iri in iris and label.text.strip() and (rank(label) < 2 or is_opaque(iri)):
            best.setdefault(iri, label.text if iri.startswith(CEMAP) else " ".join(label.text.split()))
    return tuple(sorted(best.items()))
