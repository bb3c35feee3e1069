"""Inputs that remember what a network computed for them, so that `cemap.fit` decodes and runs each of them once."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
import torch

from cemap.inputs.batches import Remembering, batches
from cemap.networks.inputs import Batch, count
from cemap.networks.main_network import MainNetwork
from cemap.networks.taps import OUTPUT, Activations, Tap

TOGETHER = 256  # rows that `runs` takes from a recording at once


class Recording(Remembering):
    def __init__(self, xs: Sequence[Any], network: MainNetwork, taps: Sequence[Tap]) -> None:
        super().__init__(xs, network.input)
        self._network, self._taps = network, dict.fromkeys((*taps, OUTPUT))
        self._blocks: list[tuple[np.ndarray, Activations]] = []  # no row is in two of them

    def covers(self, network: MainNetwork, taps: Sequence[Tap] = ()) -> bool:
        return network is self._network and all(tap in self._taps for tap in taps)

    def keep(self, rows: np.ndarray, advance: Callable[[int], object] = lambda _: None) -> Activations:
        """Every tap for these rows, which are then remembered. Asking for the same rows again makes no copy."""
        if found := [block for kept, block in self._blocks if np.array_equal(kept, rows)]:
            return found[0]
        block = self.read(rows, list(self._taps), advance)
        self.forget(rows)
        self._blocks.append((rows, block))
        return block

    def forget(self, rows: np.ndarray) -> None:
        """Along with the rows that were kept with them."""
        self._blocks = [(kept, block) for kept, block in self._blocks if not np.isin(kept, rows).any()]

    def read(
        self, rows: np.ndarray, taps: Sequence[Tap], advance: Callable[[int], object] = lambda _: None
    ) -> Activations:
        """Only the rows that are not remembered go through the network. `advance` counts those."""

        def counted(batch: Batch) -> Batch:
            advance(count(batch))
            return batch

        taps, pieces, missing = [*taps, OUTPUT], [], np.ones(len(rows), bool)
        for kept, block in self._blocks:
            _, places, within = np.intersect1d(rows, kept, return_indices=True)
            pieces.append((places, block.take(within, taps)))
            missing[places] = False
        if missing.any():
            fresh = self._network.run_all(map(counted, batches(self, self._network.input, rows[missing])), taps)[1]
            if missing.all():
                return fresh
            pieces.append((np.flatnonzero(missing), fresh))
        order = np.concatenate([places for places, _ in pieces]).argsort()
        values = {tap.name: np.concatenate([piece.values[tap.name] for _, piece in pieces])[order] for tap in taps}
        return Activations(self._network.fingerprint, values)


def runs(
    network: MainNetwork, xs: Sequence[Any], rows: np.ndarray, taps: Sequence[Tap] = ()
) -> Iterator[tuple[np.ndarray, Activations]]:
    """What `network.run` gives for these rows, a few at a time."""
    if not (isinstance(xs, Recording) and xs.covers(network, taps)):
        yield from (network.run(batch, taps) for batch in batches(xs, network.input, rows))
        return
    for start in range(0, len(rows), TOGETHER):
        activations = xs.read(rows[start : start + TOGETHER], taps)
        yield network.outputs.scores(torch.from_numpy(activations.values[OUTPUT.name])).numpy(), activations
