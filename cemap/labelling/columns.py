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
SLOPE_SPREAD, OFFSET_SPREAD = 0.5, 1.5  # how far from 1 and 0 they are expected to be, before any answer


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
        slope, offsets = _calibration(self.logits[used], self.answers[used])
        return softmax(slope * self.logits + offsets, axis=1)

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


def _calibration(logits: np.ndarray, answers: np.ndarray) -> tuple[float, np.ndarray]:
    """The likeliest slope and offsets: Platt's scaling, with a prior that the logits are right as they stand."""
    count = logits.shape[1]
    prior, spread = np.r_[1.0, np.zeros(count)], np.r_[SLOPE_SPREAD, np.full(count, OFFSET_SPREAD)]
    truth = np.eye(count)[answers]

    def loss(values: np.ndarray) -> tuple[float, np.ndarray]:
        logs, strain = log_softmax(values[0] * logits + values[1:], axis=1), (values - prior) / spread
        errors = np.exp(logs) - truth
        gradient = np.r_[(errors * logits).sum(), errors.sum(axis=0)] + strain / spread
        return strain @ strain / 2 - (logs * truth).sum(), gradient

    best = minimize(loss, prior, jac=True, bounds=[(0, None)] + [(None, None)] * count).x if len(answers) else prior
    return best[0], best[1:]
