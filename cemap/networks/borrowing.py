"""Running a module that belongs to someone else, and giving it back as it was."""

import random
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

TURN = threading.RLock()  # modes, hooks and the random state are shared by all threads


@contextmanager
def borrowed(module: nn.Module, substitutes: Mapping[str, Tensor] | None = None) -> Iterator[None]:
    """In evaluation mode, and seeded, so that even a model that always drops out repeats its answers.

    `substitutes` stand in for the weights of those names. Whatever a layer assigns to itself as it runs is undone.
    """
    with TURN, ExitStack() as stack:
        layers = list(module.modules())
        tables = [table for layer in layers for table in _tables(layer)]
        stack.callback(_restore, tables, [dict(table.items()) for table in tables])
        stack.callback(_set_modes, layers, [layer.training for layer in layers])
        _set_modes(layers, [False] * len(layers))
        _stand_in(module, layers, substitutes or {})
        devices = sorted({tensor.device.index for tensor in module.parameters() if tensor.is_cuda})
        stack.enter_context(torch.random.fork_rng(devices=devices))
        torch.default_generator.manual_seed(0)
        for device in devices:
            torch.cuda.default_generators[device].manual_seed(0)
        # Compiled code would skip the hooks. Where nothing was compiled, the compiler is not worth importing.
        if "torch._dynamo" in sys.modules:
            stack.enter_context(torch.compiler.set_stance("force_eager"))
        yield


@contextmanager
def seeded(seed: int) -> Iterator[None]:
    """Seeds the generators that a Dataset's augmentations draw from, and then gives the caller theirs back."""
    python, numpy = random.getstate(), np.random.get_state()
    try:
        with torch.random.fork_rng(devices=[]):
            random.seed(seed)
            np.random.seed(seed)
            torch.default_generator.manual_seed(seed)
            yield
    finally:
        random.setstate(python)
        np.random.set_state(numpy)


def _tables(layer: nn.Module) -> list[Any]:
    """TorchScript keeps its attributes elsewhere."""
    return [layer._parameters, layer._buffers, *([] if isinstance(layer, torch.jit.ScriptModule) else [vars(layer)])]


def _restore(tables: list[Any], earlier: list[dict[str, Any]]) -> None:
    for table, before in zip(tables, earlier, strict=True):
        if isinstance(table, dict):
            table.update(before)
            for name in table.keys() - before.keys():
                del table[name]
        else:
            for name, value in before.items():
                table[name] = value


def _set_modes(layers: list[nn.Module], modes: list[bool]) -> None:
    """Not by eval(), which some layers override to merge their weights, or to keep dropout on."""
    for layer, training in zip(layers, modes, strict=True):
        if layer.training != training:
            layer.training = training


def _stand_in(module: nn.Module, layers: list[nn.Module], substitutes: Mapping[str, Tensor]) -> None:
    """Copies take the place of buffers, and of weights that cap their norm. By identity, so that ties hold."""
    capped = (layer.parameters() for layer in layers if "max_norm" in vars(layer) and layer.max_norm is not None)
    others = {id(tensor): tensor.detach().clone() for tensor in chain(module.buffers(), *capped)}
    named = dict(chain(module.named_parameters(), module.named_buffers())) if substitutes else {}
    others |= {
        id(named[name]): tensor.to(named[name], copy=id(named[name]) in others) for name, tensor in substitutes.items()
    }
    for layer in layers:
        for table in _tables(layer)[:2]:
            for name, tensor in list(table.items()):
                if id(tensor) in others:
                    table[name] = others[id(tensor)]
