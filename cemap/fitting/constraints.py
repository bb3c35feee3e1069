"""Asking the reasoner which combinations of concepts the network's answers rule out.

A SAT solver proposes a value for every concept, avoiding all that is known so far, and the reasoner either accepts
them or they are cut down to a minimal conflict. Stopping early, or an incomplete reasoner, can only lose conflicts.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import count

import numpy as np
from pysat.solvers import MinisatGH

from cemap.logic import Concept, Observation, Ontology, Reasoner
from cemap.logic.marks import hard_part
from cemap.mapping.few.constraint import Constraint
from cemap.mapping.few.diagram import Combination
from cemap.networks.outputs import Outputs

ANSWER_OUTPUTS = 100  # in one answer, those that hold first
CASES = 16  # the commonest answers. Inputs with any other are held only to the ontology itself
QUESTIONS = 3_000  # for one case. One that passes the reasoner's limit on effort also ends the case
PATIENCE = 500  # proposals in a row that find no conflict

Answer = tuple[Observation, ...]


def constraint_for(ontology: Ontology, outputs: Outputs, concepts: Sequence[str], logits: np.ndarray) -> Constraint:
    """`logits` are the network's, for the training rows."""
    targets = [ontology.parse(name) for name in outputs.concepts]
    holds = logits.argmax(axis=1)[:, None] == np.arange(len(targets)) if outputs.exclusive else logits > 0
    # An ontology of actions gives reasons for some choices. It does not say that an agent chooses only for those.
    cited = 0 if outputs.kind == "action" else ANSWER_OUTPUTS
    answers = [
        tuple(Observation(targets[unit], bool(row[unit])) for unit in np.argsort(~row, kind="stable")[:cited])
        for row in holds
    ]
    return derive_constraint(Reasoner(hard_part(ontology)), {name: ontology.parse(name) for name in concepts}, answers)


def derive_constraint(reasoner: Reasoner, concepts: Mapping[str, Concept], answers: Sequence[Answer]) -> Constraint:
    """`answers` holds what the network said of each training row."""
    common = [answer for answer, _ in Counter(answers).most_common(CASES) if reasoner.consistent(answer)]
    numbers = {answer: number for number, answer in enumerate(common)}
    cases = np.array([numbers.get(answer, len(common)) for answer in answers], dtype=np.int64)
    if len(common) in cases:
        common.append(())
    forbidden = tuple(_forbidden(reasoner, list(concepts.values()), answer) for answer in common)
    return Constraint(tuple(concepts), forbidden, cases)


class _Spent(Exception):
    pass


def _forbidden(reasoner: Reasoner, concepts: Sequence[Concept], answer: Answer) -> tuple[Combination, ...]:
    asked = count(1)

    def impossible(values: Combination) -> bool:
        observations = [*answer, *(Observation(concepts[index], holds) for index, holds in values)]
        if next(asked) > QUESTIONS or (consistent := reasoner.consistent(observations)) is None:
            raise _Spent
        return not consistent

    found: list[Combination] = []
    random, idle = np.random.default_rng(0), 0
    with MinisatGH() as solver, suppress(_Spent):
        while idle < PATIENCE:
            # Some conflicts need many concepts to hold and others need few, so that share varies too.
            guess = random.random(len(concepts)) < random.random()
            solver.set_phases([_literal(index, bool(holds)) for index, holds in enumerate(guess)])
            if not solver.solve():
                break
            model = set(solver.get_model())
            values = tuple((index, index + 1 in model) for index in range(len(concepts)))
            idle += 1
            if impossible(values):
                values, idle = _minimal(values, impossible), 0
                found.append(values)
            solver.add_clause([_literal(index, not holds) for index, holds in values])
    return tuple(found)


def _minimal(values: Combination, impossible: Callable[[Combination], bool]) -> Combination:
    """Drops halves, then quarters and so on, so a short conflict among many concepts takes few questions."""
    size = len(values)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, len(values), size)):
            if impossible(rest := values[:start] + values[start + size :]):
                values = rest
    return values


def _literal(index: int, holds: bool) -> int:
    return index + 1 if holds else -index - 1
