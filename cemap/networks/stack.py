"""A sequential architecture as plain data, so that a bundle can rebuild it without importing anyone's code."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn


class OneHot(nn.Module):
    """From whole numbers, (n, len(sizes)), to their one-hot codes side by side."""

    def __init__(self, *sizes: int) -> None:
        super().__init__()
        self.sizes = sizes

    def forward(self, values: Tensor) -> Tensor:
        columns = zip(values.reshape(len(values), -1).T, self.sizes, strict=True)
        return torch.cat([each[:, None] == torch.arange(size, device=each.device) for each, size in columns], 1).float()


ACTIVATIONS: dict[str, type[nn.Module]] = {
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
    "selu": nn.SELU,
    "gelu": nn.GELU,
    "silu": nn.SiLU,
    "mish": nn.Mish,
    "sigmoid": nn.Sigmoid,
    "softplus": nn.Softplus,
}
KINDS: dict[str, Callable[..., nn.Module]] = {
    "linear": nn.Linear,  # inputs, outputs
    "conv": nn.Conv2d,  # channels in, channels out, kernel, stride, padding
    "max_pool": nn.MaxPool2d,  # kernel
    "batch_norm": nn.BatchNorm2d,  # channels
    "flatten": nn.Flatten,
    "one_hot": OneHot,  # how many values each input can take
    **ACTIVATIONS,
}


@dataclass(frozen=True)
class Part:
    name: str
    kind: str
    sizes: tuple[int, ...] = ()


@dataclass(frozen=True)
class Stack:
    parts: tuple[Part, ...]

    def build(self) -> nn.Sequential:
        return nn.Sequential(OrderedDict((part.name, KINDS[part.kind](*part.sizes)) for part in self.parts))
