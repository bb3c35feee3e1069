"""Reading activations out of a running network."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, fields, is_dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError

Axes = Literal["channels_first", "channels_last", "sequence_first"]


@dataclass(frozen=True)
class Tap:
    """A layer's output as one vector per input. With `grid`, feature maps are first max-pooled to grid × grid."""

    layer: str
    grid: int | None = None
    axes: Axes = "channels_first"
    patches: tuple[int, int] | None = None  # the last tokens are an image's patches, in so many rows and columns
    token: int | None = None  # read this token alone
    width: int | None = None  # neighbouring values are averaged until this many are left
    before: bool = False  # read what the layer is given, and not what it returns

    @property
    def name(self) -> str:
        if not self.layer:
            return "<output>"
        marks = {
            "input": self.before,
            f"token{self.token}": self.token is not None,
            f"{self.grid}x{self.grid}": self.grid,
            f"width{self.width}": self.width,
        }
        return "@".join([self.layer, *(mark for mark, applies in marks.items() if applies)])

    def channels_first(self, output: Tensor) -> Tensor:
        """A view (n, channels, positions...)."""
        if self.axes == "sequence_first":
            output = output.movedim(0, 1)
        return output if self.axes == "channels_first" else output.movedim(-1, 1)

    def maps(self, output: Tensor) -> Tensor:
        """As `channels_first`, with an image's patches laid out in rows and columns."""
        output = self.channels_first(output)
        return output[..., -math.prod(self.patches) :].unflatten(-1, self.patches) if self.patches else output

    def read(self, output: Tensor) -> Tensor:
        if self.token is not None:
            output = self.channels_first(output)[..., self.token]
        elif self.grid is None:
            output = self.channels_first(output)
        else:
            output = _pooled(self.maps(output), self.grid)
        if self.width is not None:
            output = nn.functional.adaptive_avg_pool1d(output.flatten(1).float(), self.width)
        # A copy, because a later in-place operation may overwrite the layer's output.
        return output.flatten(1).to("cpu", torch.float32, copy=True)


OUTPUT = Tap("")  # the whole network's: its outputs as logits


def _pooled(maps: Tensor, grid: int) -> Tensor:
    if grid == 1:
        return maps.amax(tuple(range(2, maps.ndim)))
    return getattr(nn.functional, f"adaptive_max_pool{maps.ndim - 2}d")(maps, grid)


@dataclass(frozen=True)
class Activations:
    network: str  # the fingerprint of the network that produced them
    values: Mapping[str, np.ndarray]  # tap name -> (inputs, width)

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def joined(self, taps: Sequence[Tap]) -> np.ndarray:
        return np.concatenate([self.values[tap.name] for tap in taps], axis=1)

    def take(self, rows: np.ndarray | slice, taps: Iterable[Tap] | None = None) -> "Activations":
        names = self.values if taps is None else [tap.name for tap in taps]
        return Activations(self.network, {name: self.values[name][rows] for name in names})


def float_tensors(output: Any) -> Iterator[Tensor]:
    """Those in a tuple, a dictionary or an output object, in order."""
    if isinstance(output, Tensor):
        if output.is_floating_point() and output.layout == torch.strided and not output.is_nested:
            yield output
        return
    if isinstance(output, Mapping):
        output = list(output.values())
    elif is_dataclass(output):
        output = [getattr(output, field.name) for field in fields(output)]
    elif not isinstance(output, tuple | list):
        output = [each for each in getattr(output, "__dict__", {}).values() if isinstance(each, Tensor)]
    for each in output:
        yield from float_tensors(each)


def main_tensor(output: Any) -> Tensor | None:
    return next((tensor for tensor in float_tensors(output) if tensor.ndim), None)


def with_tensor(output: Any, tensor: Tensor) -> Any:
    """A copy of a layer's output, with another tensor in the place of its main one."""
    if isinstance(output, Tensor):
        return tensor
    if isinstance(output, tuple | list):
        items = list(output)
        index = next(index for index, each in enumerate(items) if main_tensor(each) is not None)
        items[index] = with_tensor(items[index], tensor)
        return getattr(output, "_make", type(output))(items)
    output = copy.copy(output)
    if isinstance(output, Mapping):
        key = next(key for key, each in output.items() if main_tensor(each) is not None)
        output[key] = with_tensor(output[key], tensor)  # type: ignore[index]
    else:
        names = [field.name for field in fields(output)] if is_dataclass(output) else vars(output)
        name = next(name for name in names if main_tensor(getattr(output, name)) is not None)
        object.__setattr__(output, name, with_tensor(getattr(output, name), tensor))
    return output


@contextmanager
def hooked(module: nn.Module, hooks: Iterable[tuple[str, Callable[[Any], Any]]]) -> Iterator[None]:
    """Calls each hook with its layer's output. What a hook returns, if anything, replaces that output."""
    with ExitStack() as handles:
        for name, hook in hooks:
            layer = module.get_submodule(name)
            handles.enter_context(layer.register_forward_hook(lambda _layer, _inputs, output, hook=hook: hook(output)))
        yield


@contextmanager
def tapped(module: nn.Module, taps: Sequence[Tap]) -> Iterator[dict[str, Tensor]]:
    """Yields a dictionary that each forward pass fills by tap name. A layer that runs twice gives its last output."""
    readings: dict[str, Tensor] = {}

    def record(tap: Tap, output: Any) -> None:
        if (tensor := main_tensor(output)) is None:
            raise CemapError(f"The layer {tap.layer} returns no tensor of floats. Choose another layer.")
        readings[tap.name] = tap.read(tensor)

    with hooked(module, [(tap.layer, partial(record, tap)) for tap in taps if not tap.before]), ExitStack() as handles:
        for tap in (tap for tap in taps if tap.before):
            layer = module.get_submodule(tap.layer)
            handles.enter_context(layer.register_forward_pre_hook(lambda _, inputs, tap=tap: record(tap, inputs)))
        yield readings
