"""The operations that mappers are made of, and the plain torch network that a list of them stands for."""

import copy
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

PRIMITIVES = ("skip", "batch_norm", "layer_norm", "dropout", "gaussian_dropout", "relu", "leaky_relu", "dense")
OPERATION_SETS = {
    "paper": PRIMITIVES,
    "reduced": ("skip", "dropout", "batch_norm", "dense"),  # the paper's section 6.1
    "composite": (  # its section 7
        "skip",
        "dense+relu",
        "batch_norm+dense+relu",
        "layer_norm+dense+leaky_relu",
        "dropout+dense+relu",
    ),
}
DROPOUT = 0.3
GAUSSIAN_SPREAD = math.sqrt(DROPOUT / (1 - DROPOUT))  # gives the variance of ordinary dropout
LEAK = 0.01


@dataclass(frozen=True)
class Layer:
    """Adds `operation` of value number `source` to value number `target`. Value 0 is the input."""

    operation: str  # primitives joined by +, applied from the left
    width: int  # of its output; only `dense` changes it
    source: int
    target: int


class GaussianDropout(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * (1 + GAUSSIAN_SPREAD * torch.randn_like(x)) if self.training else x


class LayerGraph(nn.Module):
    """The layers, run in order. The last one's target is the output."""

    def __init__(self, layers: Sequence[Layer], inputs: int) -> None:
        super().__init__()
        self.wiring = tuple(layers)
        self.layers = nn.ModuleList()
        widths = {0: inputs}
        for layer in layers:
            self.layers.append(build_operation(layer.operation, widths[layer.source], layer.width))
            widths[layer.target] = layer.width

    def widened(self, places: Tensor, inputs: int) -> "LayerGraph":
        """Reads its first inputs from these places in a wider input, and no others.

        Only dropout may precede the first dense layer.
        """
        graph = copy.deepcopy(self)
        first = next(number for number, layer in enumerate(self.wiring) if "dense" in layer.operation)
        graph.wiring = (*(replace(layer, width=inputs) for layer in self.wiring[:first]), *self.wiring[first:])
        dense = next(module for module in graph.layers[first].children() if isinstance(module, nn.Linear))
        weight = dense.weight.new_zeros(len(dense.weight), inputs)
        weight[:, places] = dense.weight.detach()[:, : len(places)]
        dense.weight, dense.in_features = nn.Parameter(weight), inputs
        return graph

    def forward(self, x: Tensor) -> Tensor:
        values = {0: x}
        for layer, module in zip(self.wiring, self.layers, strict=True):
            x = module(values[layer.source])
            values[layer.target] = x = values[layer.target] + x if layer.target in values else x
        return x


def require_known(operations: Iterable[str]) -> None:
    if unknown := {name for operation in operations for name in operation.split("+")} - set(PRIMITIVES):
        raise ValueError(f"unknown operation {min(unknown)!r}")


def build_operation(operation: str, inputs: int, width: int) -> nn.Sequential:
    return nn.Sequential(*(_primitive(name, inputs, width) for name in operation.split("+")))


def _primitive(name: str, inputs: int, width: int) -> nn.Module:
    match name:
        case "skip":
            return nn.Identity()
        case "batch_norm":
            return nn.BatchNorm1d(width)
        case "layer_norm":
            return nn.LayerNorm(width)
        case "dropout":
            return nn.Dropout(DROPOUT)
        case "gaussian_dropout":
            return GaussianDropout()
        case "relu":
            return nn.ReLU()
        case "leaky_relu":
            return nn.LeakyReLU(LEAK)
        case "dense":
            return nn.Linear(inputs, width)
    raise ValueError(f"unknown operation {name!r}")
