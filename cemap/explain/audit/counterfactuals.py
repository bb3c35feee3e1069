"""`what_if` against real edits: the user's own pairs of inputs, or scenes rendered again without a feature."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.audit.statistics import auroc, share
from cemap.explain.reliance.learning import Sample
from cemap.explain.reliance.response import Response, logits_of, scores_of
from cemap.networks.outputs import Outputs


@dataclass(frozen=True)
class Pairs:
    rows: np.ndarray  # of the originals, in the sample
    labels: np.ndarray  # (pairs, concepts): of the edits
    scores: np.ndarray  # the network's, for the edits

    @classmethod
    def within(cls, sample: Sample, numbers: np.ndarray) -> "Pairs":
        return cls(numbers[:, 0], sample.labels[numbers[:, 1]], sample.scores[numbers[:, 1]])


@dataclass(frozen=True)
class Outcome:
    """For each pair, whether the output changed, and whether `what_if` expected that."""

    changed: np.ndarray
    expected: np.ndarray

    def among(self, rows: np.ndarray) -> dict[str, Any]:
        return {
            "changes": share(self.changed[rows]),
            "predicted": share(self.expected[rows]),
            "agreement": share((self.changed == self.expected)[rows]),
            "foreseen": share(self.expected[rows & self.changed]),
        }


def numbered(pairs: Any, rows: np.ndarray, count: int) -> np.ndarray:
    """(pairs, 2): the user's pairs of `count` inputs, as positions among the `rows` that have labels."""
    given = np.array(pairs if hasattr(pairs, "shape") or not hasattr(pairs, "__iter__") else list(pairs), dtype=object)
    is_whole = [isinstance(each, int | np.integer) and not isinstance(each, bool) for each in given.flat]
    if given.ndim != 2 or given.shape[1] != 2 or not len(given) or not all(is_whole):
        raise CemapError("pairs must list the row numbers of an input and of its edit, as in [(0, 1), (2, 3)].")
    if outside := [each for each in given.flat if not 0 <= each < count]:
        raise CemapError(f"pairs names the row {outside[0]}, but the inputs' rows go from 0 to {count - 1}.")
    numbers = given.astype(int)
    if not (labelled := np.isin(numbers, rows).all(axis=1)).any():
        raise CemapError("No pair has labels for both of its rows. They are what tells how its inputs differ.")
    return np.searchsorted(rows, numbers[labelled])


def counterfactuals(response: Response, sample: Sample, pairs: Pairs) -> tuple[dict[str, Any], Outcome]:
    """`what_if` is given what a user would give it: the original, and the values that the edit changed."""
    outputs, before, rows = response.outputs, sample.scores[pairs.rows], pairs.rows
    moves = np.nan_to_num(pairs.labels - sample.labels[rows])
    changes = [response.changes.setting(tuple((int(n), bool(row[n] > 0)) for n in row.nonzero()[0])) for row in moves]
    expected = response.what_if(
        response.states(sample.scores, sample.activations)[rows], sample.readings[rows], changes
    )
    outcome = Outcome(risk(outputs, before, pairs.scores) > 0, risk(outputs, before, expected) > 0)

    def scored(scores: np.ndarray) -> dict[str, Any]:
        errors = np.abs(scores - pairs.scores)
        errors = errors[np.arange(len(rows)), before.argmax(axis=1)] if outputs.exclusive else errors
        return {"error": float(errors.mean()), "auroc": auroc(outcome.changed, risk(outputs, before, scores))}

    linear = scores_of(outputs, logits_of(outputs, before) + moves @ _slopes(sample, outputs))
    return {
        "count": len(rows),
        **scored(expected),
        "changed": share(outcome.changed),
        "foreseen": share(outcome.expected[outcome.changed]),
        "false_alarms": share(outcome.expected[~outcome.changed]),
        "baselines": {"margin": scored(before), "linear": scored(linear)},
    }, outcome


def risk(outputs: Outputs, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """How far the scores `after` have gone towards another output than `before`. Above 0, the output has changed."""
    logits = logits_of(outputs, after)
    if not outputs.exclusive:
        return np.where(before > 0.5, -logits, logits).max(axis=1)
    chosen = np.arange(before.shape[1]) == before.argmax(axis=1, keepdims=True)
    return np.where(chosen, -np.inf, logits).max(axis=1) - logits[chosen]


def _slopes(sample: Sample, outputs: Outputs) -> np.ndarray:
    """(concepts, outputs): a ridge regression of the logits on the labels."""
    worlds = sample.worlds - sample.worlds.mean(axis=0)
    return np.linalg.solve(worlds.T @ worlds + np.eye(worlds.shape[1]), worlds.T @ logits_of(outputs, sample.scores))
