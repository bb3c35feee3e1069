"""Running a module that belongs to someone else, and giving it back as it was."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

_TURN = threading.RLock()  # modes, hooks and the random state are shared by all threads


@contextmanager
def borrowed(module: nn.Module) -> Iterator[None]:
    """In evaluation mode, and seeded, so that even a model that always drops out repeats its answers."""
    with _TURN:
        modes = [(each, each.training) for each in module.modules()]
        buffers = [
            (each, name, buffer, buffer.clone()) for each, _ in modes for name, buffer in each.named_buffers("", False)
        ]
        devices = sorted({tensor.device.index for tensor in module.parameters() if tensor.is_cuda})
        try:
            with torch.random.fork_rng(devices=devices):
                torch.default_generator.manual_seed(0)
                for device in devices:
                    torch.cuda.default_generators[device].manual_seed(0)
                module.eval()
                yield
        finally:
            for each, training in modes:
                each.training = training
            for each, name, buffer, before in buffers:
                if not torch.equal(buffer, before):
                    buffer.data = before
                if getattr(each, name) is not buffer:
                    setattr(each, name, buffer)
