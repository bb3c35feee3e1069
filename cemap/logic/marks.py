"""How OWL holds what is not plain knowledge: learned rules, soft axioms and assumptions, each marked by a note."""

from collections.abc import Sequence
from dataclasses import replace

from cemap.logic.ontology import Ontology
from cemap.logic.syntax import Axiom, Class, Concept, Not, Observation, all_of, asserted

INPUT = Class("urn:cemap:terms#NetworkInput")  # what is given is said of this class, and not of the inputs' parts


def is_marked(axiom: Axiom, note: str) -> bool:
    return dict(axiom.notes).get(note, "false").strip().lower() not in ("false", "no", "0")


def is_soft(axiom: Axiom) -> bool:
    return is_marked(axiom, "soft") or is_marked(axiom, "learned")


def is_assumption(axiom: Axiom) -> bool:
    return axiom.kind == "SubClassOf" and axiom.operands[0] == INPUT


def hard_part(ontology: Ontology) -> Ontology:
    axioms = tuple(axiom for axiom in ontology.axioms if not is_soft(axiom) and not is_assumption(axiom))
    return ontology if len(axioms) == len(ontology.axioms) else replace(ontology, axioms=axioms)


def assumption(given: Concept) -> Axiom:
    return Axiom("SubClassOf", (INPUT, given), notes=(("assumed", "true"),))


def assumptions(ontology: Ontology) -> list[Observation]:
    return [observation_of(axiom.operands[1]) for axiom in ontology.axioms if is_assumption(axiom)]  # type: ignore[arg-type]


def observation_of(concept: Concept) -> Observation:
    return Observation(concept.operand, False) if isinstance(concept, Not) else Observation(concept, True)


def learned(body: Sequence[Observation], head: Observation, right: int, support: int) -> Axiom:
    """Of `support` held-out inputs that meet the body, `right` got the head."""
    precision = [("precision", f"{right / support:.3f}")] if support else []
    notes = (("learned", "true"), *precision, ("support", str(support)))
    return Axiom("SubClassOf", (all_of(tuple(map(asserted, body))), asserted(head)), notes=notes)
