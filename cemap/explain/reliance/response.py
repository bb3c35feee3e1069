"""How a network's scores respond to its input's concepts.

A few small networks, averaged, give the logits that are usual for each combination of concepts. An input's own logits
differ from those by a remainder. When its concepts change, the usual logits move, and the remainder fades by as much
as they moved: a review that was unusually harsh about the food is no longer so once it praises the food. A concept
that moves nothing leaves the scores exactly as they were.

It needs only the scores and the mappers' probabilities, so the main network does not run again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from cemap.explain.reliance.changes import Change, Changes
from cemap.networks.outputs import Outputs

LEAST_SCORE, LEAST_SHARE = 1e-7, 1e-12  # that 32 bits can tell from 1, and from 0


@dataclass(frozen=True)
class Curves:
    """The stored arrays. The members' hidden units lie side by side, so that their mean is one network."""

    first: np.ndarray  # (concepts, hidden)
    first_bias: np.ndarray
    second: np.ndarray  # (hidden, outputs)
    second_bias: np.ndarray  # (members, outputs)
    fading: np.ndarray  # (outputs,): the rate at which the remainder fades, for each logit that the output moves
    trust: np.ndarray  # (concepts,): the share of a concept's apparent effect that is its own, from 0 to 1
    rates: np.ndarray  # (concepts,): how often each holds
    clashes: np.ndarray  # see `find_clashes`

    def usual(self, probabilities: np.ndarray) -> np.ndarray:
        """Logits (..., outputs)."""
        hidden = probabilities @ self.first + self.first_bias
        return (hidden / (1 + np.exp(-hidden))) @ self.second + self.second_bias.sum(axis=0)

    def members(self) -> list["Curves"]:
        """Each was fitted to another resample of the inputs, so their spread shows how sure the mean is."""
        count = len(self.second_bias)
        parts = np.hsplit(self.first, count), np.split(self.first_bias, count), np.split(self.second * count, count)
        return [
            Curves(first, bias, second, last[None] * count, self.fading, self.trust, self.rates, self.clashes)
            for first, bias, second, last in zip(*parts, self.second_bias, strict=True)
        ]


@dataclass(frozen=True)
class Response:
    curves: Curves
    changes: Changes
    outputs: Outputs

    def scores(self, scores: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        """The scores (..., outputs) to expect, were the concepts' probabilities `after` and not `before`."""
        usual = self.curves.usual(before)
        return self._moved(usual, logits_of(self.outputs, scores) - usual, before, after)

    def what_if(self, scores: np.ndarray, probabilities: np.ndarray, changes: Sequence[Change]) -> np.ndarray:
        """With a change for each input."""
        after = np.stack([change.applied(row) for change, row in zip(changes, probabilities, strict=True)])
        return self.scores(scores, probabilities, after)

    def reliance(
        self, scores: np.ndarray, probabilities: np.ndarray, unit: int, holds: bool
    ) -> Callable[[Sequence[int]], float]:
        """For one input: how far the score of `unit`, or of its denial, falls if some answers are reversed together."""
        usual, answers = self.curves.usual(probabilities), (probabilities > 0.5).tolist()
        remainder, score = logits_of(self.outputs, scores) - usual, float(scores[unit])

        @cache
        def fall(numbers: tuple[int, ...]) -> float:
            after = self.changes.setting(tuple((number, not answers[number]) for number in numbers))
            moved = float(self._moved(usual, remainder, probabilities, after.applied(probabilities))[unit])
            return round(score - moved if holds else moved - score, 4) + 0.0  # never -0.0

        return lambda numbers: fall(tuple(numbers))

    def _moved(self, usual: np.ndarray, remainder: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
        moved = self.curves.usual(before + (after - before) * self.curves.trust)
        return scores_of(self.outputs, moved + remainder * np.exp(-np.abs(moved - usual) * self.curves.fading))


def logits_of(outputs: Outputs, scores: np.ndarray) -> np.ndarray:
    scores = scores.astype(float)
    if outputs.exclusive:
        logits = np.log(np.maximum(scores, LEAST_SHARE))
        return logits - logits.sum(axis=-1, keepdims=True) / logits.shape[-1]
    return np.log(np.maximum(scores, LEAST_SCORE) / np.maximum(1 - scores, LEAST_SCORE))


def scores_of(outputs: Outputs, logits: np.ndarray) -> np.ndarray:
    odds = np.exp(logits)
    return odds / (odds.sum(axis=-1, keepdims=True) if outputs.exclusive else 1 + odds)
