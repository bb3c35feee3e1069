"""Many mappers answering at once, which is several times as fast as asking each in turn.

Nearly all of a mapper's work is standardising a wide input and passing it through its first dense layer. Here those
are folded into one matrix for all the mappers, over only the units that some mapper reads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from cemap.mapping.local.head import LocalHead
from cemap.mapping.mapper import Mapper, require_network, taps_of
from cemap.mapping.operations import GaussianDropout, Layer
from cemap.networks.taps import Activations, Tap

IDLE = nn.Identity | nn.Dropout | GaussianDropout


class Panel:
    def __init__(self, mappers: Sequence[Mapper]) -> None:
        self.mappers, self.taps = mappers, taps_of(mappers)
        self._pooled = [tap for tap in self.taps if not tap.is_local]
        self._folded: _Folded | None = None
        # Each local head runs once: its taps, and the mappers that it has a say in, with their units and slopes.
        self._heads: dict[LocalHead, tuple[Sequence[Tap], list[int], list[int], list[float]]] = {}
        for column, mapper in enumerate(mappers):
            if mapper.head and (term := mapper.card.local) and term.slope:
                _, columns, units, slopes = self._heads.setdefault(mapper.head, (term.taps, [], [], []))
                columns += [column]
                units += [term.unit]
                slopes += [term.slope]

    @torch.inference_mode()
    def probabilities(self, activations: Activations) -> np.ndarray:
        """(inputs, mappers)"""
        if not self.mappers:
            return np.empty((len(activations), 0), np.float32)
        require_network(self.mappers, activations)
        folded = self._folded = self._folded or self._fold(activations)
        x = torch.from_numpy(activations.joined(self._pooled).take(folded.units, axis=1)).sub_(folded.centre)
        firsts = torch.addmm(folded.biases, x, folded.weights.T).split([tail.width for tail in folded.tails], dim=1)
        logits = torch.cat([tail(first) for tail, first in zip(folded.tails, firsts, strict=True)], dim=1)
        logits = torch.addcmul(folded.intercepts, logits, folded.slopes)
        for head, (taps, columns, units, slopes) in self._heads.items():
            logits[:, columns] += head.logits([activations.values[tap.name] for tap in taps])[:, units] * torch.tensor(
                slopes
            )
        return logits.sigmoid().numpy()

    def _fold(self, activations: Activations) -> "_Folded":
        ends = np.cumsum([activations.values[tap.name].shape[1] for tap in self._pooled])
        spans = dict(zip(self._pooled, np.split(np.arange(ends[-1]), ends[:-1]), strict=True))
        places = [np.concatenate([spans[tap] for tap in mapper.card.taps]) for mapper in self.mappers]
        centre = torch.zeros(ends[-1])  # subtracted first, so that a unit with a large mean loses no precision
        for mapper, read in zip(self.mappers, places, strict=True):
            centre[read] = mapper.module.mean
        tails, weights, biases = list(map(_Tail, self.mappers)), [], []
        for mapper, read, tail in zip(self.mappers, places, tails, strict=True):
            scaled = tail.dense.weight / mapper.module.spread
            weights.append(torch.zeros(tail.width, len(centre)).index_add_(1, torch.from_numpy(read), scaled))
            biases.append(tail.dense.bias + scaled @ (centre[read] - mapper.module.mean))
        units = torch.cat(weights).any(dim=0).nonzero()[:, 0]
        lines = torch.tensor([[each.card.calibration.slope, each.card.calibration.intercept] for each in self.mappers])
        return _Folded(units.numpy(), centre[units], torch.cat(weights)[:, units], torch.cat(biases), tails, *lines.T)


class _Tail:
    """What follows a mapper's first dense layer, which only dropout may precede."""

    def __init__(self, mapper: Mapper) -> None:
        graph = mapper.module.graph
        active = [[part for part in layer.children() if not isinstance(part, IDLE)] for layer in graph.layers]
        first = next(number for number, parts in enumerate(active) if parts)
        dense = active[first].pop(0)
        assert isinstance(dense, nn.Linear)
        self.dense, self.width = dense, dense.out_features
        self._steps: list[tuple[Layer, list[Callable[[Tensor], Tensor]]]] = [
            (layer, [part.forward for part in parts]) for layer, parts in zip(graph.wiring, active, strict=True)
        ][first:]

    def __call__(self, x: Tensor) -> Tensor:
        values = {self._steps[0][0].source: x}
        for layer, parts in self._steps:
            x = values[layer.source]
            for part in parts:
                x = part(x)
            values[layer.target] = x = values[layer.target] + x if layer.target in values else x
        return x


@dataclass(frozen=True)
class _Folded:
    units: np.ndarray
    centre: Tensor
    weights: Tensor
    biases: Tensor
    tails: list[_Tail]
    slopes: Tensor
    intercepts: Tensor
