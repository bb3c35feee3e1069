"""Conditions that may part some states by their labels, with the roundest numbers that do the job.

Directions come from logistic regression, which then loses its least needed variable, one after another. The bound
along each direction is exact.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from cemap.rules.conditions import Condition, Membership, Threshold, Variables, weighted_sum
from cemap.rules.rounding import rounded, roundest

# From the counts of each label on the two sides, each (cuts, labels), to a loss in units of states.
Loss = Callable[[np.ndarray, np.ndarray], np.ndarray]

RIDGE = 1e-4
NEWTON_STEPS = 12
ROUNDING = 0.001  # the share of the states that a rounder bound may cost; it may always cost one
ROUND = np.array([1, 1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 10])  # a round weight is one of these times a power of ten


@dataclass(frozen=True)
class Terms:
    """What a condition may be made of."""

    numbers: tuple[str, ...]  # variables that can be weighed and compared
    categories: tuple[str, ...]  # variables whose values can be listed
    given: tuple[Condition, ...]  # ready-made conditions
    most: int  # variables in one condition


def impurity(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.add(*(side.sum(1) - (side**2).sum(1) / np.maximum(side.sum(1), 1) for side in (left, right)))


def mistakes(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Of two labels, where either may go to either side."""
    return np.minimum(left[:, 0] + right[:, 1], left[:, 1] + right[:, 0])


def loss_of(holds: np.ndarray, labels: np.ndarray, loss: Loss) -> float:
    sides = [np.bincount(labels[side], minlength=max(2, labels.max() + 1))[None] for side in (~holds, holds)]
    return float(loss(*sides)[0])


def simple_cuts(states: Variables, labels: np.ndarray, terms: Terms, loss: Loss) -> Iterator[Condition]:
    """Those of one variable."""
    yield from terms.given
    for name in terms.numbers:
        yield from bounded(((name, 1.0),), states, labels, loss)
    for name in terms.categories:
        values, index = np.unique(states[name], return_inverse=True)
        counts = np.zeros((len(values), labels.max() + 1))
        np.add.at(counts, (index, labels), 1)
        commonest = counts.argmax(1)
        for label in np.unique(commonest):
            listed = min(values[commonest == label], values[commonest != label], key=len)
            if len(listed):
                yield Membership(name, tuple(map(int, listed)))


def oblique_cuts(
    states: Variables, labels: np.ndarray, sides: tuple[np.ndarray, np.ndarray], terms: Terms, loss: Loss, exact: bool
) -> Iterator[Condition]:
    """Those of several variables, along the directions that part the states of the two `sides`.

    Their weights are round, or if `exact`, have two digits.
    """
    first, second = sides
    used = first | second
    names = [name for name in terms.numbers if states[name][used].std() > 0]
    if min(len(names), terms.most) < 2:
        return
    columns = np.stack([states[name][used] for name in names], 1)
    spread = columns.std(0)
    design = np.column_stack([(columns - columns.mean(0)) / spread, np.ones(len(columns))])
    target, kept, weights = first[used], np.arange(len(names) + 1), np.zeros(len(names) + 1)
    while len(kept) > 2:
        weights, need = _logistic(design[:, kept], target, weights)
        if len(kept) - 1 <= terms.most:
            for found in _sharpened(design[:, kept], target, weights):
                order = kept[:-1][np.argsort(-np.abs(found[:-1]))]
                raw = dict(zip(kept[:-1], found[:-1] / spread[kept[:-1]], strict=True))
                if raw[order[0]]:
                    ratios = {names[i]: raw[i] / raw[order[0]] for i in order if raw[i]}
                    direction = tuple((name, _weight(ratio, exact)) for name, ratio in ratios.items())
                    yield from bounded(direction, states, labels, loss)
        dropped = np.argsort(need[:-1])[: max(1, (len(kept) - terms.most) // 3)]
        kept, weights = np.delete(kept, dropped), np.delete(weights, dropped) / 2


def nearby_cuts(condition: Condition, states: Variables, labels: np.ndarray, loss: Loss) -> Iterator[Threshold]:
    """The same sum with one weight moved to a nearby round number. To round each weight alone is not always best."""
    terms = condition.terms if isinstance(condition, Threshold) else ()
    for number, (name, weight) in enumerate(terms[1:], 1):
        moved = {_weight(weight * factor, exact=False) for factor in (0.8, 1.25)} - {weight}
        for other in sorted(moved):
            yield from bounded((*terms[:number], (name, other), *terms[number + 1 :]), states, labels, loss)


def _logistic(design: np.ndarray, target: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Newton's method. Gives the weights, and the Wald statistic of each."""
    sign = np.where(target, 1.0, -1.0)

    def cost(trial: np.ndarray) -> float:
        margins = sign * (design @ trial)
        return (np.log1p(np.exp(-np.abs(margins))) - np.minimum(margins, 0)).sum() + RIDGE * trial @ trial / 2

    current = cost(weights)
    for _ in range(NEWTON_STEPS):
        p = 0.5 + 0.5 * np.tanh(design @ weights / 2)
        hessian = (design.T * (p * (1 - p))) @ design + RIDGE * np.eye(len(weights))
        step = np.linalg.solve(hessian, design.T @ (p - target) + RIDGE * weights)
        while (after := cost(weights - step)) > current + 1e-9:
            step /= 2
        weights, gain, current = weights - step, current - after, after
        if gain < 0.1:
            break
    return weights, weights**2 / np.diag(np.linalg.inv(hessian))


def _sharpened(design: np.ndarray, target: np.ndarray, weights: np.ndarray) -> Iterator[np.ndarray]:
    """Also fitted without the states farthest on the wrong side: they pull hardest, yet cost one mistake each."""
    yield weights
    for _ in range(2):
        margins = np.where(target, 1, -1) * (design @ weights)
        if (margins < 0).sum() < 2:
            return
        near = margins > np.median(margins[margins < 0])
        weights, _ = _logistic(design[near], target[near], weights)
    yield weights


def bounded(
    direction: tuple[tuple[str, float], ...], states: Variables, labels: np.ndarray, loss: Loss
) -> Iterator[Threshold]:
    sums = weighted_sum(direction, states)
    order = np.argsort(sums)
    sums = sums[order]
    if not len(gaps := np.flatnonzero(sums[1:] > sums[:-1])):
        return
    running = np.eye(max(2, labels.max() + 1))[labels[order]].cumsum(0)
    losses = loss(running[gaps], running[-1] - running[gaps])
    best = gaps[losses.argmin()]
    starts, most = sums[gaps], losses.min() + max(1, ROUNDING * len(sums))

    def will_do(bound: float) -> bool:
        return starts[0] <= bound < sums[-1] and losses[np.searchsorted(starts, bound, side="right") - 1] <= most

    yield Threshold(direction, 0.0 if will_do(0) else roundest((sums[best] + sums[best + 1]) / 2, will_do))


def is_round(weight: float) -> bool:
    return weight == _weight(weight, exact=False)


def _weight(ratio: float, exact: bool) -> float:
    if not exact:
        unit = math.copysign(10 ** math.floor(math.log10(abs(ratio))), ratio)
        ratio = unit * ROUND[np.abs(np.log(ROUND * unit / ratio)).argmin()]
    return rounded(ratio, 2)
