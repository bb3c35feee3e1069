"""Changing what a network has seen of a concept, by moving its activations.

The layer is the last that has feature maps, or else the first hidden one. Its strongest responses are regressed on the
true labels of all the concepts together, so a concept's direction is what it adds with the others held still, and not
what merely comes with it. To add or remove the concept, that direction is added to every position, or taken away.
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
from cemap.explain.inputs import batches
from cemap.networks.inputs import Batch
from cemap.networks.main_network import BATCH_SIZE, MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import choose_layers
from cemap.networks.taps import OUTPUT, Tap, hooked, main_tensor, with_tensor

MOST_EXAMPLES = 2000  # that directions are estimated from
RIDGE = 1.0


@dataclass(frozen=True)
class Interventions:
    network: MainNetwork
    inputs: Sequence[Any]
    rows: np.ndarray  # of the inputs; everything else is in their order
    worlds: np.ndarray  # (rows, concepts), bool
    tap: Tap
    directions: np.ndarray  # (concepts, channels)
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
        centred = worlds - worlds.mean(axis=0)
        directions = np.linalg.solve(centred.T @ centred + RIDGE * np.eye(worlds.shape[1]), centred.T @ responses)
        return cls(network, inputs, rows, worlds, tap, directions, 0 if responses.min() >= 0 else -np.inf)

    def changes(self, examples: Sequence[int], worlds: np.ndarray, outputs: Sequence[Output]) -> np.ndarray:
        """Whether each example's output changes, had it shown each of its `worlds` (examples, variants, concepts)."""
        shifts = torch.from_numpy((worlds.astype(int) - self.worlds[examples, None]) @ self.directions)
        size, found = max(1, BATCH_SIZE // worlds.shape[1]), []
        for start in range(0, len(examples), size):
            (batch,) = batches(self.inputs, self.network.input, self.rows[examples[start : start + size]])
            own = shifts[start : start + size]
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


def differs(meaning: Outputs, logits: np.ndarray, outputs: Sequence[Output]) -> np.ndarray:
    """Where logits (examples, variants, units) give another answer than each example's output."""
    units = np.array([meaning.concepts.index(output.concept) for output in outputs])
    holds = (
        logits.argmax(axis=2) == units[:, None] if meaning.exclusive else logits[np.arange(len(units)), :, units] > 0
    )
    return holds != np.array([output.holds for output in outputs])[:, None]
