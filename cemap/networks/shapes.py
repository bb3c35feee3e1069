"""The layers of any network that give floats for each input, and what their axes mean, found by running it."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cemap.networks.borrowing import borrowed
from cemap.networks.inputs import Batch, Input, count, take
from cemap.networks.main_network import forward, tensors_for
from cemap.networks.taps import Layout, Tap, main_tensor, unpacked

SPECIAL_TOKENS = 8  # at most this many, such as a class token, come before an image's patches
MOST_INPUTS = 16  # enough to show most layers that run for only some inputs
NEVER_RUNS = "never runs in eval mode"


@dataclass(frozen=True)
class LayerShape:
    tap: Tap  # reads all of it
    kind: str
    shape: tuple[int, ...]  # channels first, without the batch
    patches: tuple[int, int] | None  # the rows and columns of an image's patches
    calls: int  # in one pass; the shape is that of the last
    given: int | None  # the width of a dense layer's input

    @property
    def name(self) -> str:
        return self.tap.layer


@dataclass(frozen=True)
class Survey:
    layers: list[LayerShape] = field(default_factory=list)  # in the order in which they finish
    unreadable: dict[str, str] = field(default_factory=dict)  # why, for each other layer that runs


@dataclass(frozen=True)
class _Call:
    shape: tuple[int, ...]  # empty if it returns no floats
    finite: bool
    packed: bool
    number: int
    given: int | None
    sums: list[Tensor]  # along each axis, of all the others


class _Unreadable(Exception):
    pass


def survey_layers(root: nn.Module, spec: Input, batch: Batch) -> Survey:
    probe, canvas, survey = _Probe(root, spec, batch), spec.canvas, Survey()
    earlier: list[tuple[tuple[int, ...], int]] = []
    for name, call in probe.two.items():
        module = root.get_submodule(name)
        try:
            axis, folds, folds_first = probe.batch_axis(name)
            sizes = call.shape[:axis] + call.shape[axis + 1 :]
            channels = len(sizes) - 1 if axis or call.packed else _channels(module, sizes, earlier)
            layout = Layout(axis, channels + (channels >= axis), folds, folds_first)
            shape = tuple(layout.channels_first(torch.empty(call.shape, device="meta")).shape[1:])
            tap = replace(_tap(name, layout, len(call.shape)), padding=probe.padding(name, shape, axis))
        except _Unreadable as cause:
            survey.unreadable[name] = str(cause)
            continue
        earlier.append((sizes, channels))
        if not canvas and isinstance(module, nn.Conv2d):  # as for a spectrogram, which has no channels
            canvas = shape[-2:]
        are_tokens = len(shape) == 2 and tap.axes != "channels_first" and not tap.padding
        patches = _patches(shape[1], *canvas) if canvas and are_tokens else None
        survey.layers.append(LayerShape(tap, type(module).__name__, shape, patches, call.number, call.given))
    return survey


class _Probe:
    """Each layer's last call, for a few batches. Those that are compared start with the longest input."""

    def __init__(self, root: nn.Module, spec: Input, batch: Batch) -> None:
        self._calls = lambda rows: _last_calls(root, spec, take(batch, rows))
        mask = spec.mask(tensors_for(root, spec, batch))
        self._order = np.arange(count(batch)) if mask is None else mask.sum(dim=1).neg().argsort().cpu().numpy()
        self._rows = np.resize(self._order, min(max(3, count(batch)), MOST_INPUTS))
        self._tokens = None if mask is None else mask.shape[1]
        self.two, self.many = self._calls(self._rows[:2]), self._calls(self._rows)

    @cached_property
    def swapped(self) -> dict[str, _Call]:
        return self._calls(self._rows[[1, 0]])

    @cached_property
    def shortest(self) -> dict[str, _Call]:
        return self._calls(self._order[[-1, -1]])

    def batch_axis(self, name: str) -> tuple[int, int, bool]:
        """The axis that grows with the batch, how many views each input has on it, and whether those come first."""
        two, many = self.two[name], self.many.get(name)
        if not two.shape:
            raise _Unreadable("returns no tensor of floats")
        if not two.finite or (many and not many.finite):
            raise _Unreadable("gives NaN or infinity")
        if len(two.shape) < 2 or 0 in two.shape or not many or len(many.shape) != len(two.shape):
            raise _Unreadable("does not give a row of values for each input")
        if two.packed:
            return 0, 1, False
        varying = [axis for axis, size in enumerate(two.shape) if size != many.shape[axis]]
        folds, rest = divmod(two.shape[varying[0]], 2) if len(varying) == 1 else (0, 1)
        if rest or many.shape[axis := varying[0]] != folds * len(self._rows):
            raise _Unreadable("has no axis with the same number of values for each input")
        if folds == 1:
            return axis, 1, False
        sums, other = two.sums[axis], self.swapped.get(name)
        for folds_first, expected in ((False, sums.view(2, -1).flip(0)), (True, sums.view(-1, 2).flip(1))):
            if other and other.shape == two.shape and torch.allclose(other.sums[axis], expected.flatten(), rtol=1e-3):
                return axis, folds, folds_first
        raise _Unreadable("has several rows for each input, in an order that cannot be told")

    def padding(self, name: str, shape: tuple[int, ...], axis: int) -> Any:
        two = self.two[name]
        if two.packed:
            if len(shape) != 2:
                raise _Unreadable("returns a nested tensor whose items are not rows of tokens")
            return "packed"
        if self._tokens is None:
            return None
        is_fixed = name in self.shortest and self.shortest[name].shape == two.shape
        if shape[1:] == (self._tokens,) and (is_fixed or two.shape[axis] == 2):
            return "masked"
        if not is_fixed:
            raise _Unreadable("changes its shape with the input's length, but has not one position for each token")
        return None


def _tap(name: str, layout: Layout, axes: int) -> Tap:
    if layout == Layout(0, 1):
        return Tap(name)
    if layout == Layout(0, axes - 1):
        return Tap(name, axes="channels_last")
    if layout == Layout(1, axes - 1 if axes > 2 else 0):
        return Tap(name, axes="sequence_first")
    return Tap(name, axes="channels_first" if layout.channels == 1 else "channels_last", layout=layout)


def _patches(tokens: int, height: int, width: int) -> tuple[int, int] | None:
    """The grid of the tokens, if they cover a canvas of this size in square patches."""
    for side in range(1, min(height, width) // 2 + 1):
        for rounded in (math.floor, math.ceil):
            rows, columns = rounded(height / side), rounded(width / side)
            if 0 <= tokens - rows * columns <= min(SPECIAL_TOKENS, rows, columns):
                return rows, columns
    return None


def _last_calls(root: nn.Module, spec: Input, batch: Batch) -> dict[str, _Call]:
    calls: dict[str, _Call] = {}

    def record(name: str, layer: nn.Module, inputs: tuple[Any, ...], output: Any) -> None:
        number = calls.pop(name).number + 1 if name in calls else 1
        packed = unpacked(output)
        if (tensor := packed[0] if packed else main_tensor(output)) is None:
            calls[name] = _Call((), False, False, number, None, [])
            return
        is_dense = isinstance(layer, nn.Linear) and len(inputs) == 1 and inputs[0].ndim == 2
        # Only a batch of two is ever compared with its swapped twin.
        axes = range(tensor.ndim if count(batch) == 2 and tensor.numel() else 0)
        sums = [tensor.abs().movedim(axis, 0).reshape(tensor.shape[axis], -1).float().sum(dim=1) for axis in axes]
        finite, given = bool(tensor.isfinite().all()), inputs[0].shape[1] if is_dense else None
        calls[name] = _Call(tuple(tensor.shape), finite, bool(packed), number, given, sums)

    with borrowed(root), ExitStack() as hooks:
        for name, layer in root.named_modules():
            if name and not isinstance(layer, torch.jit.ScriptModule):
                hooks.enter_context(layer.register_forward_hook(partial(record, name)))
        forward(root, spec, batch)
    return calls


def _channels(module: nn.Module, sizes: tuple[int, ...], earlier: Sequence[tuple[tuple[int, ...], int]]) -> int:
    """Which of one input's axes holds the channels. `earlier` has the sizes and answers for the layers before."""
    last, is_pool = len(sizes) - 1, type(module).__module__ == nn.modules.pooling.__name__
    if not last or is_pool or isinstance(module, nn.modules.conv._ConvNd | nn.modules.batchnorm._NormBase):
        return 0
    if isinstance(module, nn.Linear | nn.Embedding | nn.RNNBase | nn.MultiheadAttention):
        return last
    for before, axis in reversed(earlier):  # an activation or a container keeps its channels, and may move them
        if len(before) == len(sizes) and before[axis] == sizes[axis]:
            return axis
        is_rearranged = math.prod(before) in (math.prod(sizes), math.prod(sizes[1:]))  # the latter, for each view
        if len(before) > 1 and is_rearranged and sizes.count(before[axis]) == 1:
            return sizes.index(before[axis])
    return last if last == 1 or sizes[0] == sizes[1] != sizes[-1] else 0
