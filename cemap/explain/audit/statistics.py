"""Shares with their confidence intervals, and scores of probabilities."""

import math
from collections.abc import Iterable
from typing import Any, TypedDict

import numpy as np

Z = 1.959964  # for 95%
BINS = 10


class Share(TypedDict):
    share: float | None
    interval: list[float] | None
    of: int


def share(outcomes: Iterable[float]) -> Share:
    """With Wilson's interval, which is on the safe side for outcomes between 0 and 1."""
    values = list(map(float, outcomes))
    if not (n := len(values)):
        return {"share": None, "interval": None, "of": 0}
    p = math.fsum(values) / n
    middle, reach = p + Z**2 / (2 * n), Z * math.sqrt(p * (1 - p) / n + Z**2 / (4 * n**2))
    bounds = [min(1, max(0, edge / (1 + Z**2 / n))) for edge in (middle - reach, middle + reach)]
    return {"share": p, "interval": bounds, "of": n}


def auroc(labels: Any, scores: Any) -> float | None:
    """The chance that a positive outscores a negative. Importing scikit-learn's takes longer than a small audit."""
    labels, scores = np.asarray(labels, bool), np.asarray(scores)
    if not 0 < labels.sum() < len(labels):
        return None
    negatives = np.sort(scores[~labels])
    below, at_most = (negatives.searchsorted(scores[labels], side) for side in ("left", "right"))
    return float((below + at_most).mean() / 2 / len(negatives))


def balanced_accuracy(labels: np.ndarray, probabilities: np.ndarray) -> float | None:
    if not 0 < labels.sum() < len(labels):
        return None
    return float(((probabilities[labels] > 0.5).mean() + (probabilities[~labels] <= 0.5).mean()) / 2)


def calibration_error(labels: np.ndarray, probabilities: np.ndarray) -> float | None:
    """The mean gap between probability and frequency, over bins of equal width."""
    bins = np.minimum((probabilities * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, probabilities - labels)).sum() / len(labels)) if len(labels) else None


def is_lower(values: np.ndarray, others: np.ndarray) -> bool:
    """On average, with 95% confidence in a paired test."""
    gaps = others - values
    return len(gaps) > 1 and bool(gaps.mean() > Z * gaps.std(ddof=1) / math.sqrt(len(gaps)))
