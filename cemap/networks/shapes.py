"""The layers of any network that give floats for each input, and what their axes mean, found by running it."""

import math
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from cemap.networks.borrowing import borrowed
from cemap.networks.inputs import Batch, DictInput, ImageInput, Input, count, take
from cemap.networks.main_network import forward
from cemap.networks.taps import Axes, main_tensor

SPECIAL_TOKENS = 8  # at most this many, such as a class token, come before an image's patches
MOST_INPUTS = 16  # enough to show most layers that run for only some inputs


@dataclass(frozen=True)
class LayerShape:
    name: str
    kind: str
    shape: tuple[int, ...]  # channels first, without the batch
    axes: Axes
    patches: tuple[int, int] | None  # the rows and columns of an image's patches
    calls: int  # in one pass; the shape is that of the last
    given: int | None  # the width of a dense layer's input
    before: bool = False  # whether `shape` is of that input


@dataclass(frozen=True)
class _Call:
    shape: tuple[int, ...]
    number: int
    given: int | None


def survey_layers(root: nn.Module, spec: Input, batch: Batch) -> list[LayerShape]:
    """In the order in which they finish. Two sizes of batch show which axis is the batch's."""
    sizes = (2, min(max(3, count(batch)), MOST_INPUTS))
    few, many = (_last_calls(root, spec, take(batch, np.arange(size) % count(batch))) for size in sizes)
    canvas = _image_size(spec)
    layers: list[LayerShape] = []
    for name, call in few.items():
        if name not in many or not 2 <= len(call.shape) == len(many[name].shape) <= 5:
            continue
        pairs = list(zip(call.shape, many[name].shape, strict=True))
        varying = [axis for axis, pair in enumerate(pairs) if pair[0] != pair[1]]
        if varying not in ([0], [1]) or pairs[varying[0]] != sizes or 0 in call.shape:
            continue
        module, own = root.get_submodule(name), [size for axis, size in enumerate(call.shape) if axis != varying[0]]
        axes: Axes = "sequence_first" if varying == [1] else _axes(module, own, layers)
        if axes != "channels_first":
            own = [own[-1], *own[:-1]]
        if not canvas and isinstance(module, nn.Conv2d):  # as for a spectrogram, which has no channels
            canvas = own[-2:]
        patches = _patches(own[1], *canvas) if canvas and len(own) == 2 and axes != "channels_first" else None
        layers.append(LayerShape(name, type(module).__name__, tuple(own), axes, patches, call.number, call.given))
    return layers


def _image_size(spec: Input) -> Sequence[int]:
    if isinstance(spec, DictInput):
        return next(filter(None, map(_image_size, spec.fields.values())), ())
    return spec.shape[-2:] if isinstance(spec, ImageInput) or len(spec.shape) == 3 else ()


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
        tensor = main_tensor(output)
        shape = () if tensor is None or not tensor.isfinite().all() else tuple(tensor.shape)
        is_dense = isinstance(layer, nn.Linear) and len(inputs) == 1 and inputs[0].ndim == 2
        calls[name] = _Call(shape, number, inputs[0].shape[1] if is_dense else None)

    with borrowed(root), ExitStack() as hooks:
        for name, layer in root.named_modules():
            if name and not isinstance(layer, torch.jit.ScriptModule):
                hooks.enter_context(layer.register_forward_hook(partial(record, name)))
        forward(root, spec, batch)
    return calls


def _axes(module: nn.Module, shape: Sequence[int], earlier: Sequence[LayerShape]) -> Axes:
    is_pool = type(module).__module__ == nn.modules.pooling.__name__
    if len(shape) == 1 or is_pool or isinstance(module, nn.modules.conv._ConvNd | nn.modules.batchnorm._NormBase):
        return "channels_first"
    if isinstance(module, nn.Linear | nn.Embedding | nn.RNNBase | nn.MultiheadAttention):
        return "channels_last"
    for layer in reversed(earlier):  # an activation or a container keeps the channels that it was given
        if len(layer.shape) == len(shape) and layer.shape[0] == shape[0 if layer.axes == "channels_first" else -1]:
            return "channels_first" if layer.axes == "channels_first" else "channels_last"
    return "channels_last" if len(shape) == 2 or shape[0] == shape[1] != shape[-1] else "channels_first"
