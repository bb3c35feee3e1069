"""An ontology as immutable data, free of the libraries that parsed it."""

import hashlib
import json
from dataclasses import dataclass, field
from functools import cached_property

from cemap.logic import expressions, manchester
from cemap.logic.names import Names
from cemap.logic.syntax import NOTHING, THING, Axiom, Class, Concept, Entity, Term


@dataclass(frozen=True)
class OntologyFile:
    """One file as it was read, and the IRIs under which other files import it."""

    content: bytes
    imported_as: tuple[str, ...] = ()


@dataclass(frozen=True, repr=False)
class Ontology:
    """Entities, axioms and labels are sorted, so that neither a file's syntax nor the order of its axioms matters."""

    entities: tuple[Entity, ...]
    axioms: tuple[Axiom, ...]
    labels: tuple[tuple[str, str], ...] = ()  # (IRI, label)
    sources: tuple[OntologyFile, ...] = field(default=(), compare=False)  # the main file first
    prefixes: tuple[tuple[str, str], ...] = field(default=(), compare=False)  # such as ("obo:", its namespace)

    @cached_property
    def classes(self) -> tuple[Concept, ...]:
        return tuple(entity for entity in self.entities if isinstance(entity, Class) and entity not in (THING, NOTHING))

    @cached_property
    def names(self) -> Names:
        return Names(self.entities, dict(self.labels), dict(self.prefixes))

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the entities, axioms, notes and labels."""
        entities = [(type(entity).__name__, entity.iri) for entity in self.entities]
        axioms = [spelled_out(axiom) for axiom in self.axioms]
        return hashlib.sha256(json.dumps([entities, axioms, self.labels]).encode()).hexdigest()

    def parse(self, text: str) -> Concept:
        """Read a Manchester expression, such as `has some Car`."""
        return self.names.outputs.get(text) or expressions.parse(text, self.names)

    def show(self, item: Term | Axiom) -> str:
        """Write an expression or an axiom in Manchester syntax, with short names."""
        if isinstance(item, Axiom):
            return manchester.show_axiom(item, self.names.short)
        if isinstance(item, Class) and self.names.outputs.get(label := self.names.labels.get(item.iri, "")) == item:
            return label
        return manchester.show(item, self.names.short)

    def __repr__(self) -> str:
        return f"<Ontology of {len(self.classes)} classes and {len(self.axioms)} axioms>"


def spelled_out(axiom: Axiom) -> str:
    return manchester.show_axiom(axiom, full_iri) + (json.dumps(axiom.notes) if axiom.notes else "")


def full_iri(entity: Entity) -> str:
    return f"<{entity.iri}>"
