"""Which labels are worth checking, and what the answers say about the labeller."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.stats import binomtest

from cemap.labelling.columns import EMPTY, Column, Labelling
from cemap.labelling.concepts import FLAG
from cemap.seeds import derive_seed

AT_RANDOM, CHOSEN = 10, 12  # inputs for each concept
ENOUGH = 20  # inputs, below which the shares of labels say nothing
LEAST_FILLED, LEAST_AUROC, LEAST_ACCURACY, MOST_CORRELATION = 0.5, 0.7, 0.75, 0.98


def worth_checking(column: Column, seed: int) -> tuple[Column, list[int]]:
    """The column with its random part marked, and all the rows to ask about, shuffled.

    The chosen rows are evenly spaced in each category's log odds, and not all at the threshold. They then find a
    threshold that is far from where it should be, and include a rare concept's likeliest inputs.
    """
    rng = np.random.default_rng(derive_seed(seed, column.name))
    at_random = column.at_random.copy()
    at_random[rng.permutation(np.flatnonzero(~at_random))[:AT_RANDOM]] = True
    free = ~at_random & (column.answers == EMPTY)
    asked = np.flatnonzero(at_random & (column.answers == EMPTY)).tolist()
    categories = [1] if len(column.categories) == 2 else range(len(column.categories))
    for category in categories:
        odds = column.logits[:, category] - np.delete(column.logits, category, axis=1).max(axis=1)
        low, high = np.quantile(odds, [0.05, 0.99])
        for target in np.linspace(max(low, -high - 2) if high > 2 else low, high, max(2, CHOSEN // len(categories))):
            if free.any():
                asked.append(int(np.where(free, np.abs(odds - target), np.inf).argmin()))
                free[asked[-1]] = False
    return replace(column, at_random=at_random), rng.permutation(asked).tolist()


def findings(labelling: Labelling) -> dict[str, Any]:
    """What `cemap label --json` prints."""
    columns = labelling.columns
    return {
        "labels_by": f"model:{labelling.model}",
        "inputs": len(columns[0].answers),
        "concepts": {
            column.name: {
                "counts": {name: int((column.labels == n).sum()) for n, name in enumerate(column.categories)},
                "empty": int((column.labels == EMPTY).sum()),
                "checked": int((column.answers != EMPTY).sum()),
                "accuracy": _accuracy([column]),
            }
            for column in columns
        },
        "accuracy": _accuracy(columns),
        "warnings": list(_doubts(columns)),
    }


def warn_of_doubts(labelling: Labelling) -> None:
    for doubt in _doubts(labelling.columns):
        warnings.warn(doubt, stacklevel=3)


def _doubts(columns: Sequence[Column]) -> Iterator[str]:
    for column in columns:
        if doubt := _doubt_from_answers(column) or _doubt_from_scores(column):
            fix = "label it yourself" if (column.answers != EMPTY).any() else "check a few of its labels on a sheet"
            yield f"The labeller cannot tell {column.name!r} apart: {doubt}. Reword it, or {fix}."
    flags = [each for each in columns if each.categories == FLAG and len(each.logits) >= ENOUGH and each.logits.std()]
    for first, second in combinations(flags, 2):
        with np.errstate(invalid="ignore"):
            correlation = np.corrcoef(first.logits[:, 1], second.logits[:, 1])[0, 1]
        if correlation > MOST_CORRELATION:
            yield (
                f"The labeller cannot tell {first.name!r} from {second.name!r}: it scores the inputs alike for both. "
                "Reword one, unless they do go together."
            )


def _accuracy(columns: Sequence[Column]) -> dict[str, Any] | None:
    """Of the filled cells in the random part, with Wilson's 95% interval. `baseline` is the commonest answer's."""
    right = commonest = total = 0
    for column in columns:
        counted = column.at_random & (column.answers != EMPTY) & (column.guesses != EMPTY)
        right += int((column.guesses == column.answers)[counted].sum())
        commonest += int(np.bincount(column.answers[counted], minlength=1).max())
        total += int(counted.sum())
    if not total:
        return None
    interval = [float(edge) for edge in binomtest(right, total).proportion_ci(method="wilson")]
    return {"share": right / total, "interval": interval, "of": total, "baseline": commonest / total}


def _doubt_from_answers(column: Column) -> str | None:
    from sklearn.metrics import roc_auc_score

    checked = column.answers != EMPTY
    logits, answers = column.logits[checked], column.answers[checked]
    areas = [
        roc_auc_score(answers == n, logits[:, n] - np.delete(logits, n, axis=1).max(axis=1))
        for n in range(len(column.categories))
        if 3 <= (answers == n).sum() <= len(answers) - 3
    ]
    if areas and np.mean(areas) < LEAST_AUROC:
        return f"its scores hardly follow your {len(answers)} answers (AUROC {np.mean(areas):.2f}, where 0.5 is chance)"
    if (accuracy := _accuracy([column])) and accuracy["interval"][1] < LEAST_ACCURACY:
        return f"it is right on {accuracy['share']:.0%} of the {accuracy['of']} labels that you checked at random"
    return None


def _doubt_from_scores(column: Column) -> str | None:
    labels = column.labels
    if len(labels) < ENOUGH:
        return None
    if (filled := (labels != EMPTY).mean()) < LEAST_FILLED:
        return f"it is unsure of {1 - filled:.0%} of the inputs"
    if len(given := np.unique(column.guesses[column.guesses != EMPTY])) == 1:
        return f"wherever it is sure, it says {column.categories[given[0]]!r}"
    return None
