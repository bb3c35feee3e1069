"""A trained mapper: the probability of one concept, from one network's activations."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.mapping.calibration import Calibration
from cemap.mapping.cells import Cell
from cemap.mapping.local.head import LocalHead
from cemap.mapping.operations import Layer, LayerGraph
from cemap.networks.taps import Activations, Tap

# Yardsticks for a bundle's mappers. They read the dense layers, the output, and a network with random weights.
Control = Literal["literal", "output_only", "untrained"]


@dataclass(frozen=True)
class Design:
    """Where a mapper's architecture came from."""

    method: str  # "darts", "xnas", "random", "manual", "lasso", "prototype", "semantic" or "local"
    architecture: str  # "2 cells", or a baseline's name
    trial: int
    order: int | None = None  # DARTS's
    cell: Cell | None = None


@dataclass(frozen=True)
class LocalTerm:
    """A mapper's part in the local head, which it shares with the other mappers of its bundle or control."""

    taps: tuple[Tap, ...]
    unit: int  # which of the head's outputs is for this concept
    slope: float  # of that output in the mapper's logit; 0 where the head only draws the maps
    trusted: bool  # whether the head reads the concept well enough for its maps to be shown


@dataclass(frozen=True)
class MapperCard:
    """All of a mapper but its tensors. Stored in bundles as it stands."""

    concept: str
    network: str  # the fingerprint of the network that it reads
    taps: tuple[Tap, ...]
    layers: tuple[Layer, ...]
    calibration: Calibration
    design: Design
    scores: dict[str, float]
    local: LocalTerm | None = None


class MapperModule(nn.Module):
    """Standardises activations (n, width), then maps them to logits (n,)."""

    mean: Tensor
    spread: Tensor

    def __init__(self, graph: LayerGraph, mean: Tensor, spread: Tensor) -> None:
        super().__init__()
        self.graph = graph
        self.register_buffer("mean", mean)
        self.register_buffer("spread", spread)
        self.eval()

    def forward(self, x: Tensor) -> Tensor:
        return self.graph((x - self.mean) / self.spread)[:, 0]


def linear_module(weights: Tensor, bias: Tensor, mean: Tensor, spread: Tensor) -> MapperModule:
    with torch.random.fork_rng(devices=[]):
        graph = LayerGraph([Layer("dense", 1, 0, 1)], len(mean))
    for parameter, values in zip(graph.parameters(), (weights, bias), strict=True):
        parameter.detach().copy_(values)
    return MapperModule(graph, mean, spread)


@dataclass(frozen=True)
class Mapper:
    card: MapperCard
    module: MapperModule
    head: LocalHead | None = None  # if the card has a local term

    @torch.inference_mode()
    def logits(self, activations: Activations) -> Tensor:
        require_network([self], activations)
        logits = self.card.calibration.logits(self.module(torch.from_numpy(activations.joined(self.card.taps))))
        if self.head and (term := self.card.local) and term.slope:
            logits += term.slope * self.head.logits([activations.values[tap.name] for tap in term.taps])[:, term.unit]
        return logits

    def probabilities(self, activations: Activations) -> np.ndarray:
        return self.logits(activations).sigmoid().numpy()


def taps_of(mappers: Sequence[Mapper]) -> tuple[Tap, ...]:
    """All that their probabilities depend on."""
    cards = [mapper.card for mapper in mappers]
    local = [card.local.taps for card in cards if card.local and card.local.slope]
    return tuple(dict.fromkeys(chain(*(card.taps for card in cards), *local)))


def require_network(mappers: Sequence[Mapper], activations: Activations) -> None:
    for mapper in mappers:
        if activations.network != mapper.card.network:
            raise CemapError(
                f"The mapper for {mapper.card.concept} was trained on another network's activations. "
                "Train the mappers again for this network."
            )
