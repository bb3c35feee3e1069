"""A trained mapper: the probability of one concept, from one network's activations."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.mapping.calibration import Calibration
from cemap.mapping.cells import Cell
from cemap.mapping.operations import Layer, LayerGraph
from cemap.networks.taps import Activations, Tap

# Yardsticks for a bundle's mappers. They read the dense layers, the output, and a network with random weights.
Control = Literal["literal", "output_only", "untrained"]


@dataclass(frozen=True)
class Design:
    """Where a mapper's architecture came from."""

    method: str  # "darts", "xnas", "random", "manual", "prototype" or "semantic"
    architecture: str  # "2 cells", or a baseline's name
    trial: int
    order: int | None = None  # DARTS's
    cell: Cell | None = None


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


@dataclass(frozen=True)
class Mapper:
    card: MapperCard
    module: MapperModule

    @torch.inference_mode()
    def probabilities(self, activations: Activations) -> np.ndarray:
        require_network([self], activations)
        logits = self.module(torch.from_numpy(activations.joined(self.card.taps)))
        return self.card.calibration.logits(logits).sigmoid().numpy()


def taps_of(mappers: Sequence[Mapper]) -> tuple[Tap, ...]:
    return tuple(dict.fromkeys(tap for mapper in mappers for tap in mapper.card.taps))


def require_network(mappers: Sequence[Mapper], activations: Activations) -> None:
    for mapper in mappers:
        if activations.network != mapper.card.network:
            raise CemapError(
                f"The mapper for {mapper.card.concept} was trained on another network's activations. "
                "Train the mappers again for this network."
            )
