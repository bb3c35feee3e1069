"""A sequential architecture as plain data, so that a bundle can rebuild it without importing anyone's code."""

from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass

from torch import nn

KINDS: dict[str, Callable[..., nn.Module]] = {
    "linear": nn.Linear,  # inputs, outputs
    "conv": nn.Conv2d,  # channels in, channels out, kernel, stride, padding
    "max_pool": nn.MaxPool2d,  # kernel
    "batch_norm": nn.BatchNorm2d,  # channels
    "flatten": nn.Flatten,
    "relu": nn.ReLU,
    "leaky_relu": nn.LeakyReLU,
    "tanh": nn.Tanh,
    "elu": nn.ELU,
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
