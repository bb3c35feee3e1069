"""Changing what a network has seen of a concept, by moving its activations.

The layer is the last that has feature maps, or else the first hidden one. Its strongest responses are regressed on the
true labels of all the concepts together, by kernel ridge regression. The difference between what that expects of an
input's own labels and of changed ones is then added at every position. So a concept moves what it adds with the others
held still, and not what merely comes with it; and it moves less where another concept drives the same channels.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from cemap.errors import CemapError
from cemap.explain.audit.responses import responses_of
from cemap.explain.explanation import Output
from cemap.inputs.batches import batches
from cemap.networks.inputs import Batch
from cemap.networks.main_network import BATCH_SIZE, MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import choose_layers
from cemap.networks.taps import OUTPUT, Tap, hooked, main_tensor, with_tensor

MOST_EXAMPLES = 2000  # that the regression is fitted to
RIDGE, SHARPNESS = 0.3, 4.0


@dataclass(frozen=True)
class Interventions:
    network: MainNetwork
    inputs: Sequence[Any]
    rows: np.ndarray  # of the inputs; everything else is in their order
    worlds: np.ndarray  # (rows, concepts), bool
    tap: Tap
    weights: np.ndarray  # (rows, channels)
    floor: float  # 0 after a ReLU

    @classmethod
    def prepare(
        cls, network: MainNetwork, inputs: Sequence[Any], rows: np.ndarray, worlds: np.ndarray
    ) -> "Interventions | None":
        """None for an agent, whose choice also depends on what is legal, and for a network with no hidden layer."""
        if network.outputs.kind == "action":
            return None
        taps = choose_layers(network, next(batches(inputs, network.input, rows[:3]))).candidates
        tap = next((tap for tap in reversed(taps) if tap.grid == 1), taps[0])
        if tap == OUTPUT or tap.before or tap.width:
            return None
        tap = replace(tap, patches=None)
        rows, worlds = rows[:MOST_EXAMPLES], worlds[:MOST_EXAMPLES]
        responses = responses_of(network, tap, batches(inputs, network.input, rows))
        weights = np.linalg.solve(
            _likeness(worlds, worlds) + RIDGE * np.eye(len(worlds)), responses - responses.mean(axis=0)
        )
        return cls(network, inputs, rows, worlds, tap, weights, 0 if responses.min() >= 0 else -np.inf)

    def changes(self, examples: Sequence[int], worlds: np.ndarray, outputs: Sequence[Output]) -> np.ndarray:
        """Whether each example's output changes, had it shown each of its `worlds` (examples, variants, concepts)."""
        size, found = max(1, BATCH_SIZE // worlds.shape[1]), []
        for start in range(0, len(examples), size):
            (batch,) = batches(self.inputs, self.network.input, self.rows[examples[start : start + size]])
            before = _likeness(self.worlds[examples[start : start + size], None], self.worlds)
            own = torch.from_numpy((_likeness(worlds[start : start + size], self.worlds) - before) @ self.weights)
            # The layers before this one run once for all the variants, unless the network has a path around it.
            try:
                found.append(self._shifted(batch, own).view(*own.shape[:2], len(self.network.outputs.concepts)))
            except (RuntimeError, ValueError, IndexError, AssertionError, CemapError):
                found.append(torch.stack([self._shifted(batch, each) for each in own.split(1, dim=1)], dim=1))
        return differs(self.network.outputs, torch.cat(found).numpy(), outputs)

    def _shifted(self, batch: Batch, shifts: Tensor) -> Tensor:
        def move(output: Any) -> Any:
            axis = int(self.tap.axes == "sequence_first")
            moved = main_tensor(output).repeat_interleave(shifts.shape[1], dim=axis)  # type: ignore[union-attr]
            maps = self.tap.channels_first(moved)
            maps.add_(shifts.to(maps).reshape(len(maps), -1, *[1] * (maps.ndim - 2))).clamp_(min=self.floor)
            return with_tensor(output, moved)

        with self.network.running(), torch.no_grad(), hooked(self.network.module, [(self.tap.layer, move)]):
            return self.network.logits(self.network.tensors(batch))


def _likeness(worlds: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Falls with the share of concepts on which two worlds differ."""
    agreement = (2.0 * worlds - 1) @ (2.0 * others - 1).T / others.shape[1]
    return np.exp(SHARPNESS * (agreement - 1) / 2)


def differs(meaning: Outputs, logits: np.ndarray, outputs: Sequence[Output]) -> np.ndarray:
    """Where logits (examples, variants, units) give another answer than each example's output."""
    units = np.array([meaning.concepts.index(output.concept) for output in outputs])
    holds = (
        logits.argmax(axis=2) == units[:, None] if meaning.exclusive else logits[np.arange(len(units)), :, units] > 0
    )
    return holds != np.array([output.holds for output in outputs])[:, None]
