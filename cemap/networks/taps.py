"""Reading activations out of a running network."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn


@dataclass(frozen=True)
class Tap:
    """A layer's output as one vector per input. With `grid`, feature maps are first max-pooled to grid × grid."""

    layer: str
    grid: int | None = None

    @property
    def name(self) -> str:
        return self.layer if self.grid is None else f"{self.layer}@{self.grid}x{self.grid}"

    def read(self, output: Tensor) -> Tensor:
        if self.grid is not None:
            output = nn.functional.adaptive_max_pool2d(output, self.grid)
        # A copy, because a later in-place operation may overwrite the layer's output.
        return output.flatten(1).to("cpu", torch.float32, copy=True)


@dataclass(frozen=True)
class Activations:
    network: str  # the fingerprint of the network that produced them
    values: Mapping[str, np.ndarray]  # tap name -> (inputs, width)

    def joined(self, taps: Sequence[Tap]) -> np.ndarray:
        return np.concatenate([self.values[tap.name] for tap in taps], axis=1)


@contextmanager
def tapped(module: nn.Module, taps: Iterable[Tap]) -> Iterator[dict[str, Tensor]]:
    """Yields a dictionary that each forward pass fills by tap name. The hooks go when the block ends."""
    readings: dict[str, Tensor] = {}

    def record(tap: Tap, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
        readings[tap.name] = tap.read(output)

    with ExitStack() as hooks:
        for tap in taps:
            hooks.enter_context(module.get_submodule(tap.layer).register_forward_hook(partial(record, tap)))
        yield readings
