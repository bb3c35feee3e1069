"""OWL ontologies, a reasoner for questions about one thing, and its proofs in Manchester syntax and in English."""

from cemap.logic.english.phrases import phrase
from cemap.logic.justification import Justification
from cemap.logic.ontology import Ontology
from cemap.logic.reading.loading import read_ontology
from cemap.logic.reasoning.reasoner import Reasoner
from cemap.logic.syntax import Concept, Observation
from cemap.logic.writing.exporting import export
from cemap.logic.writing.extending import extended
from cemap.logic.writing.storing import write_ontology

__all__ = [
    "Concept",
    "Justification",
    "Observation",
    "Ontology",
    "Reasoner",
    "export",
    "extended",
    "phrase",
    "read_ontology",
    "write_ontology",
]
