"""A minimal set of observations and axioms, with its proof in order and in English."""

from collections.abc import Sequence
from dataclasses import dataclass

from cemap.logic.english import narrate
from cemap.logic.ontology import Ontology
from cemap.logic.steps import steps
from cemap.logic.syntax import NOTHING, Axiom, Observation, asserted


@dataclass(frozen=True)
class Justification:
    """The conclusion follows from these observations and axioms, and no longer does if any one is removed."""

    observations: tuple[Observation, ...]
    axioms: tuple[str, ...]  # in Manchester syntax, from the observations to the conclusion
    text: str
    assumptions: tuple[str, ...] = ()  # those of the axioms that close a class, and are not in the ontology


def present(
    ontology: Ontology, observations: Sequence[Observation], axioms: Sequence[Axiom], conclusion: Observation | None
) -> Justification:
    facts = sorted(map(asserted, observations), key=ontology.show)  # the same proof, in whatever order they come
    goal = NOTHING if conclusion is None else asserted(conclusion)
    proof = steps(facts, axioms, goal)
    ordered = dict.fromkeys([*(rule.axiom for step in proof for rule in step.rules), *axioms])
    return Justification(
        tuple(observations),
        tuple(map(ontology.show, ordered)),
        narrate(ontology, facts, proof, goal),
        tuple(ontology.show(axiom) for axiom in ordered if axiom.assumed),
    )
