"""The eight candidate operations of DARTS-CM, and the plain torch network that a chain of them stands for."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

OPERATIONS = ("skip", "batch_norm", "layer_norm", "dropout", "gaussian_dropout", "relu", "leaky_relu", "dense")
DROPOUT = 0.3
GAUSSIAN_SPREAD = math.sqrt(DROPOUT / (1 - DROPOUT))  # gives the variance of ordinary dropout


@dataclass(frozen=True)
class Layer:
    operation: str
    width: int  # of its output; only `dense` changes it


class GaussianDropout(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x * (1 + GAUSSIAN_SPREAD * torch.randn_like(x)) if self.training else x


def build_layer(operation: str, inputs: int, width: int) -> nn.Module:
    match operation:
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
            return nn.LeakyReLU()
        case "dense":
            return nn.Linear(inputs, width)
    raise ValueError(f"unknown operation {operation!r}")


def build_chain(layers: Sequence[Layer], inputs: int) -> nn.Sequential:
    chain = nn.Sequential()
    for layer in layers:
        chain.append(build_layer(layer.operation, inputs, layer.width))
        inputs = layer.width
    return chain
