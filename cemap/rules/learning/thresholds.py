"""Where to cut columns of numbers, so that rules over the parts can foretell the network's answers."""

import math
from bisect import bisect
from collections.abc import Mapping, Sequence

import numpy as np

from cemap.rules.rounding import roundest

MOST = 3  # thresholds in a column
LEAST_GAIN = 0.01  # of the answers' impurity, for each threshold after a column's first


def learn_thresholds(
    numbers: Mapping[str, np.ndarray], others: Sequence[np.ndarray], answers: np.ndarray
) -> dict[str, list[float]]:
    """The best cuts of a decision tree over all the labels. A column that it does not use is cut on its own.

    `others` are the other columns, and `answers` bool (inputs, outputs). NaN is unlabelled.
    """
    cuts = _cuts(np.column_stack([*numbers.values(), *others]), answers, leaves=12 + 2 * answers.shape[1])
    found = {}
    for index, (heading, values) in enumerate(numbers.items()):
        known = np.sort(values[~np.isnan(values)])
        best = [(gain, cut) for gain, column, cut in cuts if column == index and gain >= LEAST_GAIN]
        best = best or [(gain, cut) for gain, _, cut in _cuts(values[:, None], answers, leaves=2)]
        kept: list[float] = []
        for _, cut in sorted(best, reverse=True) or [(0, float(np.median(known)) if len(known) else 0)]:
            if all(
                abs(np.diff(np.searchsorted(known, [cut, other], "right"))[0]) >= 0.05 * len(known) for other in kept
            ):
                kept.append(cut)
        found[heading] = sorted({_rounded(cut, known) for cut in kept[:MOST]})
    return found


def _cuts(table: np.ndarray, answers: np.ndarray, leaves: int) -> list[tuple[float, int, float]]:
    """Each split's gain, column and threshold."""
    from sklearn.tree import DecisionTreeRegressor

    fitted = DecisionTreeRegressor(max_leaf_nodes=leaves, min_samples_leaf=max(3, len(table) // 100), random_state=0)
    tree = fitted.fit(table.clip(-1e38, 1e38), answers.astype(float)).tree_
    mass = tree.impurity * tree.n_node_samples
    splits = np.flatnonzero((tree.children_left >= 0) & np.isfinite(tree.threshold))
    gains = mass[splits] - mass[tree.children_left[splits]] - mass[tree.children_right[splits]]
    return [
        (gain / mass[0], tree.feature[node], tree.threshold[node]) for gain, node in zip(gains, splits, strict=True)
    ]


def _rounded(cut: float, known: np.ndarray) -> float:
    """The number with the fewest digits that moves at most one input in 200 to the other side."""
    if (known == known.round()).all():
        cut = math.floor(cut)
    place = bisect(known, cut)
    return roundest(cut, lambda number: abs(bisect(known, number) - place) <= len(known) // 200)
