"""Names in OWL for outputs and columns that no ontology describes."""

import re
from collections.abc import Sequence

from cemap.labels.headings import plain
from cemap.logic import Concept, Ontology, extended
from cemap.logic.english import words
from cemap.logic.names import Names, local_name
from cemap.logic.syntax import CEMAP, Axiom, Class, Entity, Literal, OneOf, Property, Restriction

TERMS = CEMAP + "terms#"
_KEYWORDS = {
    "not",
    "and",
    "or",
    "that",
    "inverse",
    "some",
    "only",
    "value",
    "min",
    "max",
    "exactly",
    "self",
    "thing",
    "nothing",
}
_ADJECTIVES = re.compile(r"(fe)?male|\w+(ional|ive|[tr]ic)")


def ontology_of_outputs(outputs: Sequence[str]) -> Ontology:
    """A class for each, which `parse` and `show` know by exactly that text. They are not made disjoint, so that rules
    which overlap and disagree contradict nothing.
    """
    labels: dict[Entity, str] = {}
    for unit, name in enumerate(outputs):
        is_name = name.isidentifier() and name.lower() not in _KEYWORDS
        labels[Class(TERMS + (name if is_name else f"output{unit:05}"))] = "" if is_name else name
    return extended(None, [], labels)


def are_made_up(ontology: Ontology, outputs: Sequence[str]) -> bool:
    """Whether the outputs are classes of `ontology_of_outputs`."""
    return all(isinstance(each, Class) and each.iri.startswith(TERMS) for each in map(ontology.parse, outputs))


class Vocabulary:
    """Collects new entities, and then adds them to the ontology."""

    def __init__(self, ontology: Ontology) -> None:
        self._ontology = ontology
        self._taken = {plain(local_name(entity.iri)) for entity in ontology.entities} | _KEYWORDS
        self._labels: dict[Entity, str] = {}

    def flag(self, heading: str) -> Concept:
        """`Married` reads "is married", and `vacuole` "has vacuole"."""
        concept, text = Class(self._iri(heading)), _words(heading)
        verb = "is" if words.is_adjective(text) or _ADJECTIVES.fullmatch(text) else "has"
        self._labels[concept] = text if words.is_predicate(text) else f"{verb} {text}"
        return concept

    def property(self, heading: str) -> Property:
        self._labels[made := Property(self._iri(heading), is_data=True)] = _words(heading)
        return made

    def categories(self, heading: str, values: Sequence[str]) -> dict[str, Concept | None]:
        made = self.property(heading)
        return {value: Restriction(made, "some", OneOf((Literal(value),))) for value in values}

    def added(self) -> Ontology:
        axioms = [Axiom("Functional", (each,)) for each in self._labels if isinstance(each, Property)]
        return extended(self._ontology, axioms, self._labels) if self._labels else self._ontology

    def _iri(self, heading: str) -> str:
        name = re.sub(r"\W+", "_", heading).strip("_")
        name = name if name.isidentifier() else f"column_{name.encode('ascii', 'ignore').decode()}"
        unique, count = name, 1
        while plain(unique) in self._taken:
            unique = f"{name}_{(count := count + 1)}"
        self._taken.add(plain(unique))
        return TERMS + unique


def _words(heading: str) -> str:
    concept = Class(TERMS + "heading")
    return words.words(concept, Names([concept], {concept.iri: heading}, {}))
