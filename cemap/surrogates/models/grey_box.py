"""The grey box of Pintelas, Livieris and Pintelas (2020): a black box labels inputs for a small white box.

The black box is the main network, which labels once, or a classifier that trains itself. That one learns from the
labels, adopts its own answers wherever it is confident, and learns again. It stops when no unlabelled input is left,
when it is confident of none of them, or after a set number of rounds.
"""

import warnings
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field

from cemap.errors import CemapError
from cemap.seeds import short_seed
from cemap.surrogates.models.plain import Dense, Tree

UNLABELLED = -1
NEVER = -1e9  # the logit of a class that no example had
STOPS = {"all_labeled": "no unlabelled input was left", "no_change": "no confident input was left"}


@dataclass(frozen=True)
class GreyBoxSettings:
    reads: Literal["inputs", "concepts"] = "inputs"
    output: str | None = None  # of a multi-label network
    black_box: Literal["network", "forest", "mlp"] = "network"
    white_box: Literal["tree", "linear"] = "tree"
    leaves: Annotated[int, Field(ge=2, le=1024)] = 32  # at most, of the tree
    confidence: Annotated[float, Field(ge=0, le=0.9999)] = 0.6
    rounds: Annotated[int, Field(ge=1, le=100)] = 10
    labels: Annotated[int, Field(ge=0, le=1_000_000)] = 100  # in a study, how many of the true labels are given


def train_grey_box(
    x: np.ndarray, labels: np.ndarray, answers: np.ndarray, settings: GreyBoxSettings, seed: int
) -> tuple[Tree | Dense, dict[str, Any]]:
    """`labels` are class numbers or UNLABELLED, and `answers` (inputs, classes) are the network's probabilities."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.semi_supervised import SelfTrainingClassifier

    given = labels != UNLABELLED
    if settings.black_box == "network":
        grown = np.where(given | (answers.max(axis=1) <= settings.confidence), labels, answers.argmax(axis=1))
        rounds, stopped = 1, "the network labels only once"
    else:
        _require_two_classes(labels[given], f'The black box "{settings.black_box}" needs labels')
        trainer = SelfTrainingClassifier(black_box(settings, seed), settings.confidence, max_iter=settings.rounds)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)
            warnings.filterwarnings("ignore", "y contains no unlabeled")
            trainer.fit((x - x.mean(axis=0)) / _spread(x), labels)
        grown, rounds = trainer.transduction_, int(trainer.n_iter_)
        stopped = STOPS.get(trainer.termination_condition_, "the last round was reached")
    known = grown != UNLABELLED
    _require_two_classes(grown[known], "The white box needs confident answers or labels")
    counts = {"labelled": given, "model_labelled": known & ~given, "unlabelled": ~known}
    figures = {name: int(rows.sum()) for name, rows in counts.items()} | {"rounds": rounds, "stopped": stopped}
    return white_box(x[known], grown[known], answers.shape[1], settings, seed), figures


def black_box(settings: GreyBoxSettings, seed: int) -> Any:
    from sklearn.ensemble import ExtraTreesClassifier
    from sklearn.neural_network import MLPClassifier

    if settings.black_box == "forest":
        return ExtraTreesClassifier(random_state=short_seed(seed))
    return MLPClassifier(alpha=0.01, max_iter=300, random_state=short_seed(seed))


def white_box(x: np.ndarray, labels: np.ndarray, classes: int, settings: GreyBoxSettings, seed: int) -> Tree | Dense:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    if settings.white_box == "tree":
        return cart(x, labels, classes, settings.leaves, seed)
    centre, spread = x.mean(axis=0), _spread(x)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = LogisticRegression(max_iter=300).fit((x - centre) / spread, labels)
    weights, biases = np.zeros((x.shape[1], classes)), np.full(classes, NEVER)
    sides = np.array([-0.5, 0.5]) if len(fitted.classes_) == 2 else 1  # two classes share one line
    weights[:, fitted.classes_], biases[fitted.classes_] = (fitted.coef_ / spread).T * sides, fitted.intercept_ * sides
    return Dense(centre, (weights,), (biases,))


def cart(x: np.ndarray, labels: np.ndarray, classes: int, leaves: int, seed: int) -> Tree:
    from sklearn.tree import DecisionTreeClassifier

    return Tree.of(DecisionTreeClassifier(max_leaf_nodes=leaves, random_state=short_seed(seed)).fit(x, labels), classes)


def _spread(x: np.ndarray) -> np.ndarray:
    """A feature that hardly varies, such as a pixel at the edge, is not blown up by more than this."""
    spread = x.std(axis=0)
    return np.maximum(spread, np.median(spread) / 10).clip(min=1e-9)


def _require_two_classes(labels: np.ndarray, need: str) -> None:
    if len(np.unique(labels)) < 2:
        raise CemapError(f"{need} of two classes or more. Give more labels, or lower confidence.")
