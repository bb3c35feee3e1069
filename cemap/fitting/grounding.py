"""What explanations will rest on: the user's ontology, what it must assume, and rules for what it leaves out."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cemap.errors import CemapError
from cemap.explain.reasons.knowledge import Knowledge
from cemap.explain.reasons.seen import bits_of
from cemap.fitting.assumptions import needed_assumptions, parsed_given
from cemap.fitting.coverage import Coverage, coverage, heads, justified_rows
from cemap.labels import Labels
from cemap.labels.attributes import Attribute, attributes_for
from cemap.logic import Observation, Ontology, extended
from cemap.logic.marks import assumption, learned
from cemap.rules.learning.conjunctions import DENIAL, PLAIN, VAGUE, Literals, learn
from cemap.rules.learning.record import Record
from cemap.rules.learning.thresholds import learn_thresholds

CHECKED_ROWS = 1000


@dataclass(frozen=True)
class Grounding:
    """The rows of `record` are those that rules may be learned from."""

    knowledge: Knowledge
    record: Record
    literals: Literals
    exclusive: bool

    @classmethod
    def of(
        cls,
        labels: Labels,
        record: Record,
        exclusive: bool,
        given: Sequence[str] | str | None = None,
        assume: bool = True,
    ) -> "Grounding":
        """With `assume`, it also takes as given whatever the ontology needs and every input seems to have."""
        ontology = labels.ontology
        if stated := parsed_given(ontology, given):
            ontology = extended(ontology, map(assumption, stated))
        knowledge = knowledge_of(ontology, record.concepts, labels.outputs)
        if assume and knowledge.has_axioms and (needed := needed_assumptions(knowledge, labels, record, exclusive)):
            knowledge = knowledge_of(extended(ontology, map(assumption, needed)), record.concepts, labels.outputs)
        return cls(knowledge, record, literals_of(record.concepts, labels.attributes), exclusive)

    def coverage(self) -> Coverage:
        rows = np.linspace(0, len(self.record) - 1, min(len(self.record), CHECKED_ROWS)).astype(int)
        return coverage(self.knowledge, self.record.take(rows), self.literals, self.exclusive)

    def with_rules(self, held_out: Record) -> Ontology:
        """Adds rules for the rows that have no reason yet. `held_out` only measures them."""
        knowledge, rules = self.knowledge, []
        lacking = ~justified_rows(knowledge, self.record, self.exclusive)
        for column, (unit, holds) in enumerate(heads(len(knowledge.targets), self.exclusive)):
            goal = Observation(knowledge.targets[unit], holds)
            for body in learn(self.record, self.literals, unit, holds, lacking[:, column]):
                world, subset = bits_of(number for number, held in body if held), [number for number, _ in body]
                if knowledge.hard.clash(world, subset, goal) is None:  # a rule never overturns the user's knowledge
                    observations = knowledge.hard.observations(world, subset)
                    rules.append(learned(observations, goal, *held_out.measure(body, unit, holds)))
        if not rules and not knowledge.has_axioms and not knowledge.rules:
            raise CemapError(
                "No short rule over the labels foretells the network's outputs, so nothing could be explained. Check "
                "that the labels are in the order of the inputs, and that those are prepared as in training. Or label "
                "more inputs, or other concepts."
            )
        return extended(knowledge.ontology, rules) if rules else knowledge.ontology


def with_thresholds(labels: Labels, answers: np.ndarray, rows: np.ndarray) -> Labels:
    """Cuts the columns of numbers where that best tells apart the answers, which are floats (inputs, outputs)."""
    numbers = {heading: values[rows] for heading, (_, values) in labels.uncut.items()}
    others = [column[rows] for name, column in labels.columns.items() if name not in labels.outputs]
    return labels.cut(learn_thresholds(numbers, others, answers[rows] == 1))


def knowledge_of(ontology: Ontology, concepts: Sequence[str], outputs: Sequence[str]) -> Knowledge:
    return Knowledge(ontology, list(map(ontology.parse, concepts)), list(map(ontology.parse, outputs)))


def literals_of(concepts: Sequence[str], attributes: Sequence[Attribute]) -> Literals:
    """A column with two values is never denied, since its other value says the same."""
    denials = {
        concept: VAGUE if each.values else PLAIN if each.thresholds else DENIAL
        for each in attributes_for(concepts, attributes)
        if not (each.is_exhaustive and len(each.concepts) == 2)
        for concept in each.concepts
    }
    affirmed = {(number, True): float(PLAIN) for number in range(len(concepts))}
    return affirmed | {(n, False): denials[concept] for n, concept in enumerate(concepts) if concept in denials}
