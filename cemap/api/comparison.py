"""A bundle's methods side by side, on the same inputs, with a plain CART tree as the yardstick."""

import time
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any, Required, TypedDict

import numpy as np

from cemap.api.explainer import Explainer
from cemap.bundle.bundle import Bundle
from cemap.environments.agent import greedy
from cemap.environments.arena import Arena
from cemap.environments.rollouts import Policy
from cemap.errors import CemapError
from cemap.explain.justifiers import justifier_for
from cemap.inputs.batches import batches
from cemap.surrogates.fitting.cloning import policy_of
from cemap.surrogates.fitting.teacher import Teacher, features_for
from cemap.surrogates.fitting.training import MOST_EXAMPLES
from cemap.surrogates.models.grey_box import cart
from cemap.surrogates.models.plain import LEAF, Dense, Tree
from cemap.surrogates.models.soft_tree import SoftTree
from cemap.surrogates.models.stored import Surrogate

MOST_INPUTS, EPISODES = 2000, 100


class MethodFigures(TypedDict, total=False):
    """One method's row. docs/surrogates.md defines the keys."""

    method: Required[str]
    fidelity: float
    size: int
    size_unit: str
    length: float | None
    milliseconds: float
    training_seconds: float
    reward: float  # this and the next need an environment
    own_fidelity: float


def compare(
    bundle: Bundle, train: Sequence[Any], test: Sequence[Any], arena: Arena | None, seed: int
) -> list[MethodFigures]:
    """CART reads what the first surrogate reads, has as many leaves, and learns the network's answers to `train`."""
    if not (compared := {name: each for name, each in bundle.surrogates.items() if name != "action_influence"}):
        raise CemapError("There is no soft tree or grey box to compare. Add one with cemap.fit_surrogate.")
    first, spec, start = next(iter(compared.values())), bundle.network.input, time.perf_counter()
    teacher = Teacher(bundle, first.features, first.unit)
    lesson = teacher.lesson(batches(train, spec, range(min(len(train), MOST_EXAMPLES))))
    tree = cart(lesson.x, teacher.choices(lesson), len(teacher.classes.names), _leaves(first.model), seed)
    compared["cart"] = replace(first, model=tree, figures={"seconds": round(time.perf_counter() - start, 2)})
    inputs = [test[row] for row in range(min(len(test), MOST_INPUTS))]
    rows = [_ontology(bundle, inputs, first.unit, arena, seed)] if bundle.mappers else []
    rows += [_surrogate(bundle, name, each, inputs, arena, seed) for name, each in compared.items()]
    if arena:
        rows.append({"method": "network", "reward": arena.play(greedy(bundle.network), EPISODES, seed).reward})
    return rows


def _timed(bundle: Bundle, inputs: Sequence[Any], **options: Any) -> tuple[list[Any], float]:
    """The network's own pass is part of the time."""
    explainer, start = Explainer(bundle), time.perf_counter()
    explanations = explainer.explain_batch(inputs, **options)
    return explanations, 1000 * (time.perf_counter() - start) / len(inputs)


def _ontology(bundle: Bundle, inputs: Sequence[Any], unit: int | None, arena: Arena | None, seed: int) -> MethodFigures:
    explanations, milliseconds = _timed(bundle, inputs, output=unit)
    reasons = [each.reason for each in explanations if each.verdict == "justified"]
    row: MethodFigures = {
        "method": "ontology",
        "fidelity": len(reasons) / len(inputs),
        "size": len(bundle.ontology.axioms),
        "size_unit": "axioms",
        "length": fmean(len(each.observations) for each in reasons) if reasons else None,
        "milliseconds": milliseconds,
    }
    teacher = Teacher(bundle, features_for(bundle, "concepts"), None)
    return _played(row, _by_rules(teacher, seed), teacher, arena, seed) if arena else row


def _surrogate(
    bundle: Bundle, name: str, surrogate: Surrogate, inputs: Sequence[Any], arena: Arena | None, seed: int
) -> MethodFigures:
    method = "grey_box" if name == "cart" else name  # which explains a tree in the same way
    explanations, milliseconds = _timed(replace(bundle, surrogates={method: surrogate}), inputs, method=method)
    model, teacher = surrogate.model, Teacher(bundle, surrogate.features, surrogate.unit)
    evidence = [
        next(each.evidence[key] for key in ("path", "conditions", "terms") if key in each.evidence)
        for each in explanations
    ]
    row: MethodFigures = {
        "method": name,
        "fidelity": fmean(each.agrees for each in explanations),
        "size": int((model.left != LEAF).sum()) if isinstance(model, Tree) else _weights(model),
        "size_unit": "tests" if isinstance(model, Tree) else "weights",
        "length": fmean(map(len, evidence)),
        "milliseconds": milliseconds,
        "training_seconds": surrogate.figures["seconds"],
    }
    return _played(row, policy_of(model, teacher), teacher, arena, seed) if arena else row


def _played(row: MethodFigures, policy: Policy, teacher: Teacher, arena: Arena, seed: int) -> MethodFigures:
    outing = arena.play(policy, EPISODES, seed)
    states = outing.states[np.random.default_rng(seed).permutation(len(outing.states))[:MOST_INPUTS]]
    return {
        **row,
        "reward": outing.reward,
        "own_fidelity": float(np.mean(policy(states) == greedy(teacher.bundle.network)(states))),
    }


def _by_rules(teacher: Teacher, seed: int) -> Policy:
    """The first action that the ontology justifies from the mappers' answers, or else a random one."""
    justifier: Any = justifier_for(teacher.bundle)
    actions, random = range(len(teacher.classes.names)), np.random.default_rng(seed)

    def choose(readings: list[float]) -> int:
        seen = justifier.see(readings)
        return next((each for each in actions if justifier.motives.justifies(seen, each)), random.choice(actions))

    return lambda states: np.array(list(map(choose, teacher.reading(states).tolist())))


def _leaves(model: Any) -> int:
    if isinstance(model, SoftTree):
        return len(model.leaves)
    return max(2, int((model.left == LEAF).sum())) if isinstance(model, Tree) else 32


def _weights(model: Any) -> int:
    return (model.weights[0] if isinstance(model, Dense) else model.weights).size
