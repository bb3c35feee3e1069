"""Phrases for an ontology's concepts, from the labels of its classes."""

from collections.abc import Mapping, Sequence
from typing import Any

from cemap.errors import CemapError
from cemap.labels.headings import Headings
from cemap.labels.roles import Roles
from cemap.logic import Concept, Observation, Ontology, Reasoner, phrase
from cemap.logic.reasoning.inclusions import inclusions
from cemap.logic.syntax import THING, Class


def with_phrases(concepts: Any, ontology: Ontology, subject: str, *, sentences: bool) -> dict[str, Any]:
    """`concepts` is None for all the basic ones, a list of names, or a mapping in which some phrases are None."""

    def described(concept: Concept) -> str:
        label = ontology.names.labels.get(concept.iri, "") if isinstance(concept, Class) else ""
        if label.endswith(".") or subject.split()[-1].lower() in label.lower().split():  # it is a whole phrase
            return label
        predicate = phrase(ontology, Observation(concept, True))
        return f"{subject[0].upper()}{subject[1:]} {predicate}." if sentences else f"{subject} that {predicate}"

    reasoner = Reasoner(ontology)
    if concepts is None:
        if not (basic := _basic_concepts(reasoner)):
            raise CemapError("The ontology defines each of its classes by others. List the concepts to be labelled.")
        return {ontology.show(concept): described(concept) for concept in basic}
    if isinstance(concepts, Sequence) and all(isinstance(name, str) for name in concepts):
        concepts = dict.fromkeys([concepts] if isinstance(concepts, str) else concepts)
    if not isinstance(concepts, Mapping):
        raise CemapError('With an ontology, give the concepts as a list of names, such as ["has some Car"].')
    headings, completed = Headings(reasoner, [THING]), dict(concepts)
    for name in [name for name, value in concepts.items() if value is None]:
        try:
            completed[name] = described(headings.resolve(str(name)))
        except CemapError as error:
            raise CemapError(f"The concept {name!r} {error}") from None
    return completed


def _basic_concepts(reasoner: Reasoner) -> list[Concept]:
    """What the classes say about an input, but for those that the reasoner derives from a definition or a rule."""
    ontology, roles = reasoner.ontology, Roles(reasoner, [THING])
    included = [pair for axiom in ontology.axioms for pair in inclusions(axiom)]
    defined = {sup for sub, sup in included if not isinstance(sub, Class)}
    derived = defined | {sup for sub, sup in included if sub in defined}
    basic = (each for each in ontology.classes if isinstance(each, Class) and each not in derived)
    return list(dict.fromkeys(meaning for each in basic for meaning in roles.meanings(each)))
