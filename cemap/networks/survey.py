"""Finding the layers of any network, and the few among them that are worth offering to mappers."""

import difflib
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from torch import nn
from torch.jit import ScriptModule

from cemap.errors import CemapError
from cemap.networks.cnn import CnnTemplate
from cemap.networks.inputs import Batch
from cemap.networks.main_network import MainNetwork
from cemap.networks.shapes import NEVER_RUNS, LayerShape, Survey, survey_layers
from cemap.networks.taps import OUTPUT, Tap
from cemap.networks.wrappers import PREFIXES

MOST_LAYERS = 6  # chosen automatically
TAP_WIDTH, TOTAL_WIDTH = 4096, 16_384  # values for each input
GRIDS = (8, 6, 4, 3, 2)
NAMES_SHOWN = 200
LOCAL_WIDTH = 2**17  # values of each input, for local mappers
LOCAL_PIXELS, LOCAL_SIDES = 8, (8, 16)  # a position stands for so many pixels across, within these numbers of positions
LOCAL_CHANNELS = LOCAL_WIDTH // (2 * LOCAL_SIDES[1] ** 2)
TOKEN_LAYERS = 3


@dataclass(frozen=True)
class Layers:
    candidates: tuple[Tap, ...]  # from the input to the output
    head: tuple[Tap, ...]  # the hidden dense layers, which are what the paper's mappers read

    @property
    def all(self) -> tuple[Tap, ...]:
        return tuple(dict.fromkeys((*self.candidates, *self.head)))


def choose_layers(network: MainNetwork, batch: Batch, names: Any = None) -> Layers:
    """`names` are the user's choice. However many there are, their taps are pooled to fit `TOTAL_WIDTH`."""
    if isinstance(network.architecture, CnnTemplate) and names is None:
        return template_layers(network.architecture)
    survey = survey_layers(network.module, network.input, batch)
    stages = main_stages(network.module, survey.layers, network.outputs.units)
    chosen = spread(stages) if names is None else _named(network.module, survey, names)
    if not chosen:
        return Layers((OUTPUT,), (OUTPUT,))
    width = max(1, min(TAP_WIDTH, TOTAL_WIDTH // len(chosen)))
    last_map = max((index for index, layer in enumerate(stages) if math.prod(layer.shape[1:]) > 1), default=-1)
    dense = [layer for layer in stages[last_map + 1 :] if "Pool" not in layer.kind]
    head = [_taps(layer, TAP_WIDTH)[0] for layer in dense[-3:] or stages[-1:]]
    return Layers(tuple(tap for layer in chosen for tap in _taps(layer, width)), tuple(head) or (OUTPUT,))


def local_taps(network: MainNetwork, batch: Batch, pooled: Sequence[Tap]) -> tuple[Tap, ...]:
    """What local mappers read of the layers that are offered pooled, the finest first. Nothing, if none has positions.

    Of feature maps they read two. A later layer sees so much of an image from each position that its maps go astray.
    """
    taps = [replace(tap, grid=None, width=None, local=()) for tap in pooled if tap.grid == 1]
    values = network.run(batch, taps)[1].values if taps else {}
    if tokens := [tap for tap in taps if tap.padding]:
        lengths = [[each.shape[1] for each in values[tap.name]] for tap in tokens]
        tokens = [tap for tap, each in zip(tokens, lengths, strict=True) if each == lengths[-1]]
        room, channels = int(LOCAL_WIDTH / np.mean(lengths[-1])), values[tokens[-1].name][0].shape[2]
        tokens = tokens[-min(TOKEN_LAYERS, max(1, room // channels)) :]
        return tuple(_narrowed(tap, values[tap.name][0].shape[2], max(16, room // len(tokens))) for tap in tokens)
    sizes = {tap: values[tap.name].shape[1:3] for tap in taps if math.prod(values[tap.name].shape[1:3]) > 1}
    if not sizes:
        return ()
    side = int(np.clip(max(network.input.canvas, default=LOCAL_WIDTH) // LOCAL_PIXELS, *LOCAL_SIDES))
    fitted = {tap: _at_most(size, LOCAL_SIDES[1] ** (1 if size[0] > 1 else 2)) for tap, size in sizes.items()}
    small = [tap for tap, size in sizes.items() if size == fitted[tap] and math.prod(size) <= side**2]
    finest = max((math.prod(fitted[tap]) for tap in small), default=0)
    if finest < side**2 / 4 and (larger := [tap for tap in sizes if tap not in small]):
        small, finest = [larger[-1], *small], math.prod(fitted[larger[-1]])
    first = [tap for tap in small if math.prod(fitted[tap]) == finest][-2:]
    chosen = [*first, *(tap for tap in small if math.prod(fitted[tap]) < finest)][:2]
    return tuple(
        _narrowed(replace(tap, local=fitted[tap]), values[tap.name].shape[3], LOCAL_CHANNELS) for tap in chosen
    )


def _at_most(size: Sequence[int], side: int) -> tuple[int, ...]:
    factor = math.ceil(max(size) / side)
    return tuple(math.ceil(each / factor) for each in size)


def _narrowed(tap: Tap, channels: int, most: int) -> Tap:
    return replace(tap, width=most) if channels > most else tap


def template_layers(template: CnnTemplate) -> Layers:
    return Layers(template.all_taps(), template.dense_taps())


def main_stages(root: nn.Module, found: Sequence[LayerShape], units: int) -> list[LayerShape]:
    """The hidden blocks, and what the output layer is given where that comes from none of them."""
    hidden, final = [layer for layer in found if layer.calls == 1] or list(found), []
    if hidden and hidden[-1].kind == "Linear" and hidden[-1].shape[0] == units:  # which may score every token
        final.append(hidden.pop())
    while hidden and math.prod(hidden[-1].shape) == units:
        final.append(hidden.pop())
    stages = _blocks(root, hidden)
    last = next((layer for layer in reversed(final) if layer.given and len(layer.shape) == 1), None)
    if last and last.given and not (stages and math.prod(stages[-1].shape) == last.given):
        others = len(list(root.parameters())) - len(list(root.get_submodule(last.name).parameters()))
        stages += [replace(last, shape=(last.given,), tap=Tap(last.name, before=True))] * bool(others)
    return stages


def spread(stages: Sequence[LayerShape]) -> list[LayerShape]:
    return [stages[int(n)] for n in np.linspace(0, len(stages) - 1, min(MOST_LAYERS, len(stages))).round()]


def _named(root: nn.Module, survey: Survey, names: Any) -> list[LayerShape]:
    names = list(names) if isinstance(names, list | tuple | set) else [names]
    valid = [layer.name for layer in survey.layers]
    listed = ", ".join(valid[:NAMES_SHOWN]) + " and more, which `cemap layers` lists" * (len(valid) > NAMES_SHOWN)
    choices = f"The layers that can be read are: {listed or 'none'}."
    if not names:
        raise CemapError(f"layers is empty. Leave it out to have them chosen. {choices}")
    modules = dict(root.named_modules(remove_duplicate=False))
    first_names = {id(module): name for name, module in root.named_modules()}
    wanted = set()
    for name in names:
        name = first_names.get(id(name), f"<{type(name).__name__}>") if isinstance(name, nn.Module) else str(name)
        while name not in modules and name.startswith(PREFIXES):
            name = name.partition(".")[2]
        if name not in modules:
            guess = "".join(f" Did you mean {each!r}?" for each in difflib.get_close_matches(name, valid, n=1))
            raise CemapError(f"The model has no layer {name!r}.{guess} {choices}")
        if (first := first_names[id(modules[name])]) not in valid:
            is_scripted = isinstance(modules[name], ScriptModule)
            cause = "is TorchScript, which takes no hooks" if is_scripted else survey.unreadable.get(first, NEVER_RUNS)
            raise CemapError(f"The layer {name!r} {cause}. {choices}")
        wanted.add(first)
    return [layer for layer in survey.layers if layer.name in wanted]


def _blocks(root: nn.Module, layers: Sequence[LayerShape]) -> list[LayerShape]:
    """The network's children, with the heaviest opened up until there are enough."""
    names = {layer.name for layer in layers}

    def children(name: str) -> list[str]:
        inside = [f"{name}.{child}".lstrip(".") for child, _ in root.get_submodule(name).named_children()]
        return [each for child in inside for each in ([child] if child in names else children(child))]

    def distinct(front: Sequence[str]) -> list[LayerShape]:
        """Without those that the next layer only activates, normalises or flattens."""
        kept = [
            layer for layer in layers if layer.name in front and layer.kind not in ("Flatten", "Dropout", "Identity")
        ]
        return [
            layer
            for layer, after in zip(kept, [*kept[1:], None], strict=False)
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
    """The layer's strongest responses, a sequence's ends, and the finest view that still fits in `width`."""
    channels, *positions = layer.shape
    whole, narrowed = layer.tap, width if channels > width else None
    if whole.padding:
        others = [replace(whole, mean=True), replace(whole, token=0), replace(whole, token=-1)]
        return [replace(whole, grid=1, width=narrowed), *others[: max(0, width // channels - 1)]]
    if math.prod(positions) == 1:
        return [replace(whole, width=narrowed)]
    strongest = replace(whole, grid=1, patches=layer.patches)
    taps = [replace(strongest, width=narrowed)]
    if len(positions) == 1 and whole.axes != "channels_first":
        ends = (0,) if layer.patches else (0, -1)
        taps += [replace(whole, token=token) for token in ends][: max(0, width // channels - 1)]
    room = width - channels * len(taps)
    sides = layer.patches or positions
    if math.prod(layer.shape) <= room and math.prod(positions) <= GRIDS[0] ** 2:
        return [*taps, whole]
    fitting = (
        grid for grid in GRIDS if len(sides) <= 3 and grid <= max(sides) and channels * grid ** len(sides) <= room
    )
    return taps + [replace(strongest, grid=grid) for grid in fitting][:1]
