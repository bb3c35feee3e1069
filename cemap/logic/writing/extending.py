"""Adds axioms to an ontology. They go in a new main file that imports the old one, which stays byte for byte."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from cemap.logic.functional import functional_syntax
from cemap.logic.ontology import Ontology, OntologyFile
from cemap.logic.reading.document import Content, in_order
from cemap.logic.reading.files import open_document
from cemap.logic.reading.loading import assembled
from cemap.logic.syntax import CEMAP, Axiom, Entity, Literal


def extended(
    ontology: Ontology | None, axioms: Iterable[Axiom], labels: Mapping[Entity, str] | None = None
) -> Ontology:
    """Declares the entities in `axioms` and `labels`. One that has a label keeps it, and an empty label is none.

    An axiom that the ontology already states without notes is not added again: RDF could not tell the two apart.
    """
    old, labels = ontology or Ontology((), ()), labels or {}
    stated, labelled = set(old.axioms), dict(old.labels)
    added = Content(
        list(labels),
        [axiom for axiom in axioms if in_order(replace(axiom, notes=())) not in stated],
        [(entity.iri, Literal(text)) for entity, text in labels.items() if entity.iri not in labelled],
    )
    header, imported = f"<{CEMAP}ontology:{len(old.sources)}>", old.sources
    if old.sources:
        iri = f"{CEMAP}import:{len(old.sources)}"
        header += f" Import(<{iri}>)"
        imported = (replace(old.sources[0], imported_as=(iri, *old.sources[0].imported_as)), *old.sources[1:])
    text = functional_syntax(assembled(added, (), {}), header).encode()
    document = open_document(text)
    new = document.content(document.declarations)  # as it will be read back
    whole = Content(
        [*old.entities, *new.entities],
        [*old.axioms, *new.axioms],
        [*((iri, Literal(label)) for iri, label in old.labels), *new.labels],
    )
    return assembled(whole, (OntologyFile(text), *imported), dict(old.prefixes))
