"""From scores to labels. A user's answers override the labeller's, and move its thresholds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from cemap.labelling.concepts import FILE, FLAG
from cemap.labels.reading import LABELLER

EMPTY = -1
SURE = 0.75  # the least probability at which a cell is filled
OFFSET_SPREAD = 1.75  # how far off a logit is expected to be, before any answer


@dataclass(frozen=True)
class Column:
    """Answers and labels are positions in `categories`, or EMPTY."""

    name: str
    categories: tuple[str, ...]
    logits: np.ndarray  # (inputs, categories)
    answers: np.ndarray  # the user's
    at_random: np.ndarray  # true for the inputs that are kept for estimating the accuracy

    @classmethod
    def unchecked(cls, name: str, categories: tuple[str, ...], scores: np.ndarray) -> "Column":
        """`scores` has a column for each category, or only that of "yes"."""
        logits = np.pad(scores, ((0, 0), (len(categories) - scores.shape[1], 0)))
        rounded = np.round(logits.astype(float), 3)  # so that a sheet holds exactly these
        return cls(name, categories, rounded, np.full(len(logits), EMPTY), np.zeros(len(logits), bool))

    def answered(self, answers: np.ndarray) -> "Column":
        return replace(self, answers=np.where(answers == EMPTY, self.answers, answers))

    @cached_property
    def probabilities(self) -> np.ndarray:
        used = (self.answers != EMPTY) & ~self.at_random
        return softmax(self.logits + _offsets(self.logits[used], self.answers[used]), axis=1)

    @property
    def guesses(self) -> np.ndarray:
        """The labeller's own labels."""
        return np.where(self.probabilities.max(axis=1) >= SURE, self.probabilities.argmax(axis=1), EMPTY)

    @property
    def labels(self) -> np.ndarray:
        return np.where(self.answers == EMPTY, self.guesses, self.answers)


@dataclass(frozen=True)
class Labelling:
    model: str
    columns: Sequence[Column]
    files: Sequence[str] | None = None

    def table(self) -> pd.DataFrame:
        """As `fit` takes it. A row counts as the user's only if the model filled none of its cells."""
        cells: dict[str, object] = {} if self.files is None else {FILE: self.files}
        for column in self.columns:
            values = [0.0, 1.0, np.nan] if column.categories == FLAG else [*column.categories, None]
            cells[column.name] = [values[label] for label in column.labels]
        answered = np.array([column.answers != EMPTY for column in self.columns])
        guessed = np.array([column.guesses != EMPTY for column in self.columns]) & ~answered
        cells[LABELLER] = np.where(answered.any(axis=0) & ~guessed.any(axis=0), "user", f"model:{self.model}")
        return pd.DataFrame(cells)


def _offsets(logits: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """The likeliest shift of each category's logit. Categories weigh alike, so that a rare one is not given up.

    A dozen answers are too few to fit a slope as well: two confident mistakes would flatten it, and empty the column.
    """
    count = logits.shape[1]
    truth = np.eye(count)[answers]
    weights = ((len(answers) + count) / count / (truth.sum(axis=0) + 1))[answers]

    def loss(offsets: np.ndarray) -> tuple[float, np.ndarray]:
        logs, pull = log_softmax(logits + offsets, axis=1), offsets / OFFSET_SPREAD**2
        return offsets @ pull / 2 - weights @ (logs * truth).sum(axis=1), pull + weights @ (np.exp(logs) - truth)

    return minimize(loss, np.zeros(count), jac=True).x
