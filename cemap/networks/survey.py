"""Finding the layers of any network, and the few among them that are worth offering to mappers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

from cemap.errors import CemapError
from cemap.networks.cnn import CnnTemplate
from cemap.networks.inputs import Batch, count, take
from cemap.networks.main_network import MainNetwork
from cemap.networks.taps import OUTPUT, Axes, Tap, hooked, main_tensor

MOST_LAYERS = 6  # chosen automatically
TAP_WIDTH, TOTAL_WIDTH = 4096, 16_384  # values for each input
GRID = 3
SPECIAL_TOKENS = 8  # at most this many, such as a class token, come before an image's patches


@dataclass(frozen=True)
class LayerShape:
    name: str
    kind: str
    shape: tuple[int, ...]  # channels first, without the batch
    axes: Axes
    side: int | None


@dataclass(frozen=True)
class Layers:
    candidates: tuple[Tap, ...]  # from the input to the output
    head: tuple[Tap, ...]  # the hidden dense layers, which are what the paper's mappers read

    @property
    def all(self) -> tuple[Tap, ...]:
        return tuple(dict.fromkeys((*self.candidates, *self.head)))


def survey(network: MainNetwork, batch: Batch) -> list[LayerShape]:
    """The layers that give floats for each input, in the order in which they finish."""
    two, three = (_shapes(network, take(batch, np.arange(size) % count(batch))) for size in (2, 3))
    layers: list[LayerShape] = []
    is_image = not isinstance(batch, dict) and batch.ndim >= 3
    for name, shape in two.items():
        other = three.get(name, ())
        varying = [axis for axis, sizes in enumerate(zip(shape, other, strict=False)) if sizes[0] != sizes[1]]
        if not 2 <= len(shape) <= 5 or varying not in ([0], [1]) or shape[varying[0]] != 2:
            continue
        module = network.module.get_submodule(name)
        own = [size for axis, size in enumerate(shape) if axis != varying[0]]
        axes: Axes = "sequence_first" if varying == [1] else _axes(module, own, layers)
        if axes != "channels_first":
            own = [own[-1], *own[:-1]]
        side = math.isqrt(own[1]) if is_image and len(own) == 2 and axes != "channels_first" else 0
        patches = side > 1 and own[1] - side**2 <= min(SPECIAL_TOKENS, side)
        layers.append(LayerShape(name, type(module).__name__, tuple(own), axes, side if patches else None))
    return layers


def choose_layers(network: MainNetwork, batch: Batch, names: Sequence[str] | None = None) -> Layers:
    """`names` are the user's choice. However many there are, their taps are pooled to fit `TOTAL_WIDTH`."""
    if isinstance(network.architecture, CnnTemplate) and names is None:
        return template_layers(network.architecture)
    found = survey(network, batch)
    hidden = list(found)
    while hidden and math.prod(hidden[-1].shape) == len(network.outputs.concepts):
        hidden.pop()
    stages = _stages(network.module, hidden)
    if names is None:
        spread = np.linspace(0, len(stages) - 1, min(MOST_LAYERS, len(stages))).round()
        chosen = [stages[int(index)] for index in spread]
    else:
        if unknown := [name for name in names if name not in {layer.name for layer in found}]:
            valid = ", ".join(layer.name for layer in found)
            raise CemapError(f"The model has no layer {unknown[0]} that runs and gives floats. These do: {valid}.")
        chosen = [layer for layer in found if layer.name in names]
    if not chosen:
        return Layers((OUTPUT,), (OUTPUT,))
    width = min(TAP_WIDTH, TOTAL_WIDTH // len(chosen))
    last_map = max((index for index, layer in enumerate(stages) if len(layer.shape) > 1), default=-1)
    head = [_taps(layer, TAP_WIDTH)[0] for layer in stages[last_map + 1 :][-3:] or stages[-1:]]
    return Layers(tuple(tap for layer in chosen for tap in _taps(layer, width)), tuple(head) or (OUTPUT,))


def template_layers(template: CnnTemplate) -> Layers:
    return Layers(template.all_taps(), template.dense_taps())


def _shapes(network: MainNetwork, batch: Batch) -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}

    def record(name: str, output: Any) -> None:
        if (tensor := main_tensor(output)) is not None:
            shapes.pop(name, None)
            shapes[name] = tuple(tensor.shape)

    hooks = [(name, partial(record, name)) for name, _ in network.module.named_modules() if name]
    with network.running(), torch.no_grad(), hooked(network.module, hooks):
        network.logits(network.tensors(batch))
    return shapes


def _axes(module: nn.Module, shape: Sequence[int], earlier: Sequence[LayerShape]) -> Axes:
    if len(shape) == 1 or isinstance(module, nn.modules.conv._ConvNd | nn.modules.batchnorm._NormBase):
        return "channels_first"
    if isinstance(module, nn.Linear | nn.Embedding | nn.RNNBase | nn.MultiheadAttention):
        return "channels_last"
    for layer in reversed(earlier):  # an activation, a pool or a container keeps the channels that it was given
        if len(layer.shape) == len(shape) and layer.shape[0] == shape[0 if layer.axes == "channels_first" else -1]:
            return "channels_first" if layer.axes == "channels_first" else "channels_last"
    return "channels_last" if len(shape) == 2 or shape[0] == shape[1] != shape[-1] else "channels_first"


def _stages(root: nn.Module, layers: Sequence[LayerShape]) -> list[LayerShape]:
    """The network's main blocks: its children, with the heaviest opened up until there are enough."""
    names = {layer.name for layer in layers}

    def children(name: str) -> list[str]:
        inside = [f"{name}.{child}".lstrip(".") for child, _ in root.get_submodule(name).named_children()]
        return [each for child in inside for each in ([child] if child in names else children(child))]

    def distinct(front: Sequence[str]) -> list[LayerShape]:
        """Without those that the next layer only activates, normalises or flattens."""
        own = [layer for layer in layers if layer.name in front]
        own = [layer for layer in own if layer.kind not in ("Flatten", "Dropout", "Identity")]
        return [
            layer
            for layer, after in zip(own, [*own[1:], None], strict=False)
            if not after or after.shape != layer.shape or _has_matrix(root.get_submodule(after.name))
        ]

    front = children("")
    while len(distinct(front)) < MOST_LAYERS and (openable := [name for name in front if children(name)]):
        heaviest = max(openable, key=lambda name: sum(p.numel() for p in root.get_submodule(name).parameters()))
        front = [name for name in front if name != heaviest] + children(heaviest)
    return distinct(front)


def _has_matrix(module: nn.Module) -> bool:
    return any(parameter.ndim > 1 for parameter in module.parameters())


def _taps(layer: LayerShape, width: int) -> list[Tap]:
    """The layer's strongest responses, and its finest view that fits in `width`."""
    channels, *positions = layer.shape
    whole = Tap(layer.name, axes=layer.axes)
    if math.prod(positions) == 1:
        return [whole if channels <= width or positions else replace(whole, grid=width)]
    strongest = replace(whole, grid=1, side=layer.side)
    taps = [strongest]
    if len(positions) == 1 and layer.axes != "channels_first":
        taps.append(replace(whole, token=0))
    room = width - channels * len(taps)
    if not layer.side and len(positions) > 1 and math.prod(layer.shape) <= room and math.prod(positions) <= 32:
        return [*taps, whole]
    axes = 2 if layer.side else len(positions)
    return taps + [replace(strongest, grid=grid) for grid in (GRID, 2) if channels * grid**axes <= room][:1]
