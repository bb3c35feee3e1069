"""Replaying a step of training as a CUDA graph, which launches its hundreds of small kernels at once.

This has never run on a GPU, so it is off unless the environment has CEMAP_CUDA_GRAPHS=1. A step can be replayed if
all that changes from one call to the next lies in its arguments, or in tensors that it updates in place.
"""

import os
from collections.abc import Callable

import torch
from torch import Tensor

Replay = Callable[[], Tensor]
Capture = Callable[[Replay], Replay]  # records the work without doing it


def capture_for(device: torch.device) -> Capture | None:
    return _cuda_graph if device.type == "cuda" and os.environ.get("CEMAP_CUDA_GRAPHS") == "1" else None


def _cuda_graph(work: Replay) -> Replay:
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = work()

    def replay() -> Tensor:
        graph.replay()
        return result

    return replay


class Replayed:
    """Calls `step` with a number and some tensors. Each set of shapes runs once as usual, and is then captured."""

    def __init__(self, step: Callable[..., Tensor], capture: Capture) -> None:
        self._step, self._capture = step, capture
        self._arguments: dict[tuple[torch.Size, ...], list[Tensor]] = {}
        self._replays: dict[tuple[torch.Size, ...], Replay] = {}

    def __call__(self, number: int, *tensors: Tensor) -> Tensor:
        shapes = tuple(each.shape for each in tensors)
        if shapes not in self._arguments:  # this first call makes whatever the step keeps
            self._arguments[shapes] = [tensors[0].new_full((1,), number, dtype=torch.int64), *map(torch.clone, tensors)]
            return self._step(*self._arguments[shapes])
        arguments = self._arguments[shapes]
        if shapes not in self._replays:
            self._replays[shapes] = self._capture(lambda: self._step(*arguments))
        arguments[0].fill_(number)
        for argument, tensor in zip(arguments[1:], tensors, strict=True):
            argument.copy_(tensor)
        return self._replays[shapes]().clone()
