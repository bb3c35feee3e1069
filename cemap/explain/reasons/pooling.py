"""How often the soft axioms are right about the network, on labelled inputs."""

from typing import Any

import numpy as np

from cemap.explain.reasons.knowledge import Knowledge
from cemap.explain.reasons.seen import bits_of
from cemap.logic import Observation
from cemap.rules.learning.record import Record


def pooled_rules(knowledge: Knowledge, record: Record, exclusive: bool) -> dict[str, Any]:
    """An input counts once for each rule that its labels meet, and once for each output that other soft axioms add."""
    counts = [record.measure(rule.literals, rule.unit, rule.holds) for rule in knowledge.rules]
    if soft := knowledge.soft:
        heads = [(unit, holds) for unit in range(len(knowledge.targets)) for holds in (True, False)[: 2 - exclusive]]
        for (world, known), answers in zip(label_worlds(record), record.answers, strict=True):
            for unit, holds in heads if soft.is_possible(world, known) else ():
                goal = Observation(knowledge.targets[unit], holds)
                if soft.entails(world, known, goal) and not knowledge.hard.entails(world, known, goal):
                    counts.append((int(answers[unit] == holds), 1))
    right, met = sum(each for each, _ in counts), sum(each for _, each in counts)
    return {"count": len(knowledge.soft_axioms), "precision": right / met if met else None, "met": met}


def label_worlds(record: Record) -> list[tuple[int, int]]:
    """For each input, the concepts that hold and those that are labelled."""
    return [
        (bits_of(np.flatnonzero(row == 1).tolist()), bits_of(np.flatnonzero(row >= 0).tolist()))
        for row in record.labels
    ]
