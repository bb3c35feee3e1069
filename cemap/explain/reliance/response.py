"""How a network's scores respond to its input's concepts.

A regression gives the state that is usual for each combination of concepts. An input's own state differs from that by a
remainder. When its concepts change, the usual state moves, and each part of the remainder fades by as much as that part
moved: a review that was unusually harsh about the food is no longer so once it praises the food. A concept that moves
nothing leaves the scores exactly as they were.

The state is the logits. If the network decides from its last feature maps' strongest responses, the state also holds
those, and a copy of the network's head turns them into logits. Each such channel answers to one thing in the image, so
the change spares the channels of the other things. Either way the main network does not run again.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from cemap.explain.explanation import Output
from cemap.explain.reasons.ranking import Reliance
from cemap.explain.reasons.seen import Subset
from cemap.explain.reliance.changes import Change, Changes
from cemap.explain.reliance.regression import Regression
from cemap.networks.outputs import Outputs
from cemap.networks.taps import Activations, Tap

NO_RESPONSE = (
    "This bundle holds nothing from which to tell what its network would say. Agents' bundles do not, nor do those "
    "that an earlier cemap saved: fit it again, or repeat the run that made it."
)
LEAST_SCORE, LEAST_SHARE = 1e-7, 1e-12  # that 32 bits can tell from 1, and from 0


@dataclass(frozen=True)
class Head:
    """A copy of the layers that follow the tap."""

    tap: Tap
    logits: Regression
    floor: np.ndarray  # each channel's least response


@dataclass(frozen=True)
class Response:
    outputs: Outputs
    changes: Changes
    head: Head | None
    usual: Regression  # from the concepts to the state
    fading: np.ndarray  # the rate for each part of the state
    trust: np.ndarray  # for each concept, the share of its apparent effect that is its own

    def states(self, scores: np.ndarray, activations: Activations) -> np.ndarray:
        return states_of(self.outputs, self.head, scores, activations)

    def scores(self, states: np.ndarray, worlds: np.ndarray) -> np.ndarray:
        """The scores (rows, outputs) to expect. `worlds` (2, rows, concepts) are the probabilities before and after."""
        before, after = worlds
        trusted = np.concatenate([before, before + (after - before) * self.trust])
        usual, moved = self.usual(trusted.astype(np.float32)).reshape(2, len(before), -1)
        changed = moved + (states - usual) * np.exp(np.abs(moved - usual) * -self.fading)
        return scores_of(self.outputs, self.logits(changed, states).astype(float))

    def logits(self, states: np.ndarray, given: np.ndarray) -> np.ndarray:
        """No channel falls below its floor, unless it was `given` so."""
        if self.head is None:
            return states
        width = len(self.head.floor)
        channels = np.maximum(states[..., :width], np.minimum(self.head.floor, given[..., :width]))
        return self.head.logits(channels) + states[..., width:]

    def what_if(self, states: np.ndarray, probabilities: np.ndarray, changes: Sequence[Change]) -> np.ndarray:
        """With a change for each input."""
        answers = self.changes.answers(probabilities).tolist()
        return self.scores(states, self.changes.around(changes, probabilities, answers))

    def reliances(
        self, scores: np.ndarray, probabilities: np.ndarray, activations: Activations
    ) -> list[Callable[[Output], Reliance]]:
        """For each input, given the output that is explained: how far its score falls if some answers are reversed."""
        rows = zip(
            self.states(scores, activations), probabilities, self.changes.answers(probabilities).tolist(), strict=True
        )
        return [partial(self._reliance, *row) for row in rows]

    def _reliance(self, state: np.ndarray, probabilities: np.ndarray, answers: list[bool], output: Output) -> Reliance:
        unit = self.outputs.concepts.index(output.concept)

        def falls(subsets: Sequence[Subset]) -> list[float]:
            changes = [self.changes.setting(tuple([(n, not answers[n]) for n in subset])) for subset in subsets]
            worlds = self.changes.around(changes, probabilities[None].repeat(len(changes), 0), [answers] * len(changes))
            rises = self.scores(state, worlds)[:, unit] - output.score
            return ((-rises if output.holds else rises).round(4) + 0.0).tolist()  # never -0.0

        return falls


def states_of(outputs: Outputs, head: Head | None, scores: np.ndarray, activations: Activations) -> np.ndarray:
    """(inputs, parts): the head's channels, if any, and then what they leave of the logits."""
    logits = logits_of(outputs, scores)
    if head is None:
        return logits
    channels = activations.values[head.tap.name]
    return np.hstack([channels, logits - head.logits(channels)], dtype=np.float32)


def logits_of(outputs: Outputs, scores: np.ndarray) -> np.ndarray:
    scores = scores.astype(float)
    if outputs.exclusive:
        logits = np.log(np.maximum(scores, LEAST_SHARE))
        return logits - logits.mean(axis=-1, keepdims=True)
    return np.log(np.maximum(scores, LEAST_SCORE) / np.maximum(1 - scores, LEAST_SCORE))


def scores_of(outputs: Outputs, logits: np.ndarray) -> np.ndarray:
    if not outputs.exclusive:
        return (1 + np.tanh(logits / 2)) / 2
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
