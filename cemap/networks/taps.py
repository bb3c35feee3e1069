"""Reading activations out of a running network."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, fields, is_dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import PackedSequence, pad_packed_sequence

from cemap.errors import CemapError

Axes = Literal["channels_first", "channels_last", "sequence_first"]
ADDED = {"added": True}  # such a field counts in a stage's key only where it is set


@dataclass(frozen=True)
class Layout:
    """Where a layer's inputs and channels lie, for the cases that `Axes` cannot name."""

    batch: int
    channels: int
    folds: int = 1  # views or frames of each input, which share the batch's axis
    folds_first: bool = False  # that axis has every input's first view, then every input's second, and so on

    def channels_first(self, output: Tensor) -> Tensor:
        output = output.movedim((self.batch, self.channels), (0, 1))
        if self.folds == 1:
            return output
        if self.folds_first:
            return output.unflatten(0, (self.folds, -1)).movedim(0, 2)
        return output.unflatten(0, (-1, self.folds)).movedim(1, 2)


@dataclass(frozen=True)
class Tap:
    """A layer's output as one vector per input. With `grid`, feature maps are first max-pooled to grid × grid.

    A local tap gives an array (rows, columns, channels) instead. A sequence is one row.
    """

    layer: str
    grid: int | None = None
    axes: Axes = "channels_first"
    patches: tuple[int, int] | None = None  # the last tokens are an image's patches, in so many rows and columns
    token: int | None = None  # read this token alone
    width: int | None = None  # neighbouring values are averaged until this many are left
    before: bool = False  # read what the layer is given, and not what it returns
    layout: Layout | None = field(default=None, metadata=ADDED)  # in place of `axes`
    # Padding is skipped. The input's mask shows where it is, or the layer's own packed sequence or nested tensor does.
    padding: Literal["masked", "packed"] | None = field(default=None, metadata=ADDED)
    mean: bool = field(default=False, metadata=ADDED)  # of the positions, in place of their maximum
    # The rows and columns that a local tap is max-pooled to, or () to leave it as it is.
    local: tuple[int, ...] | None = field(default=None, metadata=ADDED)

    @property
    def is_local(self) -> bool:
        return self.local is not None

    @property
    def name(self) -> str:
        if not self.layer:
            return "<output>"
        marks = {
            "input": self.before,
            "local": self.is_local,
            "unpadded": self.padding,
            "mean": self.mean,
            f"token{self.token}": self.token is not None,
            f"{self.grid}x{self.grid}": self.grid,
            f"width{self.width}": self.width,
        }
        return "@".join([self.layer, *(mark for mark, applies in marks.items() if applies)])

    def channels_first(self, output: Tensor) -> Tensor:
        """A view (n, channels, positions...)."""
        if self.layout:
            return self.layout.channels_first(output)
        if self.axes == "sequence_first":
            output = output.movedim(0, 1)
        return output if self.axes == "channels_first" else output.movedim(-1, 1)

    def maps(self, output: Tensor) -> Tensor:
        """As `channels_first`, with an image's patches laid out in rows and columns."""
        output = self.channels_first(output)
        return output[..., -math.prod(self.patches) :].unflatten(-1, self.patches) if self.patches else output

    def read(self, output: Tensor, mask: Tensor | None = None) -> Tensor:
        """`mask` (n, tokens) is false for padding. A local tap gives NaN there."""
        if self.padding:
            output = self._unpadded(self.channels_first(output), mask)
        elif self.local is not None:
            output = _in_rows(self.maps(output), self.local)
        elif self.token is not None:
            output = self.channels_first(output)[..., self.token]
        elif self.grid is None:
            output = self.channels_first(output)
        elif self.mean:
            output = self.maps(output).flatten(2).mean(dim=2, dtype=torch.float32)
        else:
            output = _pooled(self.maps(output), self.grid)
        output = output.movedim(1, -1) if self.is_local else output.flatten(1)
        if self.width is not None:
            narrowed = nn.functional.adaptive_avg_pool1d(_poolable(output).flatten(0, -2).float(), self.width)
            output = narrowed.unflatten(0, output.shape[:-1])
        # A copy, because a later in-place operation may overwrite the layer's output.
        return output.to("cpu", torch.float32, copy=True, memory_format=torch.contiguous_format)

    def _unpadded(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        real = torch.ones_like(tokens[:, :1], dtype=torch.bool) if mask is None else mask[:, None].to(tokens.device)
        if real.shape[2] != tokens.shape[2]:
            raise CemapError(f"The layer {self.layer} has not one position for each token. Choose another layer.")
        real = real | ~real.any(dim=2, keepdim=True)  # an input that is all padding has nothing else to read
        if self.is_local:
            return tokens.masked_fill(~real, torch.nan)[:, :, None]
        if self.mean:
            return tokens.masked_fill(~real, 0).sum(dim=2, dtype=torch.float32) / real.sum(dim=2)
        if self.token is None:
            return tokens.masked_fill(~real, -torch.inf).amax(dim=2)
        wanted = self.token % real.sum(dim=2, keepdim=True)
        return tokens.take_along_dim((real.cumsum(dim=2) <= wanted).sum(dim=2, keepdim=True), dim=2)


OUTPUT = Tap("")  # the whole network's: its outputs as logits


def _pooled(maps: Tensor, grid: int) -> Tensor:
    if grid == 1:
        return maps.amax(tuple(range(2, maps.ndim)))
    return getattr(nn.functional, f"adaptive_max_pool{maps.ndim - 2}d")(_poolable(maps), grid)


def _in_rows(maps: Tensor, size: tuple[int, ...]) -> Tensor:
    """(n, channels, rows, columns). Views or frames are merged by their strongest response."""
    maps = maps[:, :, None] if maps.ndim == 3 else maps.flatten(2, -3).amax(dim=2) if maps.ndim > 4 else maps
    return maps if size in ((), maps.shape[2:]) else nn.functional.adaptive_max_pool2d(_poolable(maps), size)


def _poolable(values: Tensor) -> Tensor:
    """Apple's GPU pools wrongly where the sizes do not divide."""
    return values.cpu() if values.is_mps else values


@dataclass(frozen=True)
class Activations:
    network: str  # the fingerprint of the network that produced them
    values: Mapping[str, np.ndarray]  # tap name -> (inputs, width); for a local tap, an array for each input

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
        output = [getattr(output, each.name) for each in fields(output)]
    elif not isinstance(output, tuple | list):
        output = [each for each in getattr(output, "__dict__", {}).values() if isinstance(each, Tensor)]
    for each in output:
        yield from float_tensors(each)


def main_tensor(output: Any) -> Tensor | None:
    return next((tensor for tensor in float_tensors(output) if tensor.ndim), None)


def unpacked(output: Any) -> tuple[Tensor, Tensor] | None:
    """For a packed sequence or a nested tensor, alone or first in a tuple: (n, tokens, ...) padded, and its mask."""
    if isinstance(output, PackedSequence):
        padded, lengths = pad_packed_sequence(output, batch_first=True)
    elif isinstance(output, Tensor) and output.is_nested:
        padded, lengths = output.to_padded_tensor(0.0), torch.tensor([len(each) for each in output.unbind()])
    else:
        return unpacked(output[0]) if isinstance(output, tuple | list) and output else None
    return padded, torch.arange(padded.shape[1]) < lengths[:, None]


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
        names = [each.name for each in fields(output)] if is_dataclass(output) else vars(output)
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
def tapped(module: nn.Module, taps: Sequence[Tap], mask: Tensor | None = None) -> Iterator[dict[str, Tensor]]:
    """Yields a dictionary that each forward pass fills by tap name. A layer that runs twice gives its last output."""
    readings: dict[str, Tensor] = {}

    def record(tap: Tap, output: Any) -> None:
        tensor, real = (tap.padding and unpacked(output)) or (main_tensor(output), mask)
        if tensor is None:
            raise CemapError(f"The layer {tap.layer} returns no tensor of floats. Choose another layer.")
        readings[tap.name] = tap.read(tensor, real)

    with hooked(module, [(tap.layer, partial(record, tap)) for tap in taps if not tap.before]), ExitStack() as handles:
        for tap in (tap for tap in taps if tap.before):
            layer = module.get_submodule(tap.layer)
            handles.enter_context(layer.register_forward_pre_hook(lambda _, inputs, tap=tap: record(tap, inputs)))
        yield readings
