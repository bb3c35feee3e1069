"""A minimal set of observations and axioms, with its proof in order and in English."""

from collections.abc import Sequence
from dataclasses import dataclass

from cemap.logic.english.proofs import narrate, state
from cemap.logic.english.steps import steps
from cemap.logic.ontology import Ontology
from cemap.logic.syntax import NOTHING, Axiom, Observation, asserted


@dataclass(frozen=True)
class ProofStep:
    text: str
    axioms: tuple[str, ...]  # none for a supposition


@dataclass(frozen=True)
class Justification:
    """The conclusion follows from these observations and axioms, and no longer does if any one is removed."""

    observations: tuple[Observation, ...]
    axioms: tuple[str, ...]  # in Manchester syntax, from the observations to the conclusion
    text: str
    assumptions: tuple[str, ...] = ()  # those of the axioms that close a class, and are not in the ontology
    steps: tuple[ProofStep, ...] = ()


def present(
    ontology: Ontology, observations: Sequence[Observation], axioms: Sequence[Axiom], conclusion: Observation | None
) -> Justification:
    facts = sorted(map(asserted, observations), key=ontology.show)  # the same proof, in whatever order they come
    goal = NOTHING if conclusion is None else asserted(conclusion)
    proof = steps(facts, axioms, goal)
    ordered = dict.fromkeys([*(rule.axiom for step in proof for rule in step.rules), *axioms])
    shown = {axiom: ontology.show(axiom) for axiom in ordered}
    return Justification(
        tuple(observations),
        tuple(shown.values()),
        narrate(ontology, facts, proof, goal),
        tuple(shown[axiom] for axiom in ordered if axiom.assumed),
        tuple(
            ProofStep(state(ontology, step), tuple(dict.fromkeys(shown[rule.axiom] for rule in step.rules)))
            for step in proof
        ),
    )
