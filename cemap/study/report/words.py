"""A bundle's names as the report says them."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cemap.bundle.manifest import whole_manifest
from cemap.errors import CemapError
from cemap.explain.glossary import Term, glossary
from cemap.labels.attributes import attributes_for, stored_attributes
from cemap.logic import read_ontology


@dataclass(frozen=True)
class Words:
    """A name that the bundle does not know stays as it is."""

    outputs: Mapping[str, Term] = field(default_factory=dict)
    concepts: Mapping[str, Term] = field(default_factory=dict)

    def output(self, name: str, holds: bool = True) -> str:
        return _side(self.outputs, name, holds)

    def concept(self, name: str, holds: bool = True) -> str:
        return _side(self.concepts, name, holds)


def words_of(bundle: Path, compared: Iterable[str]) -> Words:
    """Needs no model. A report can still be written once its bundle has been moved away.

    The `compared` concepts need have no mapper in the bundle.
    """
    if not (manifest := whole_manifest(bundle)):
        return Words()
    ontology, concepts = read_ontology(bundle / manifest.ontology), [card.concept for card in manifest.mappers]
    for concept in compared:
        with suppress(CemapError):  # the bundle may have been saved again, with another ontology
            ontology.parse(concept)
            concepts.append(concept)
    found = glossary(ontology, manifest.network.output, attributes_for(concepts, stored_attributes(manifest.origin)))
    return Words(found.outputs, found.concepts)


def _side(terms: Mapping[str, Term], name: str, holds: bool) -> str:
    term = terms.get(name, Term(name, f"not {name}"))
    return term.affirmed if holds else term.denied
