"""A trained network with all that is needed to run it: preprocessing, and the meaning of its outputs."""

import copy
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.networks.borrowing import borrowed
from cemap.networks.cnn import CnnTemplate
from cemap.networks.inputs import Batch, DictInput, Input, count, take
from cemap.networks.outputs import Outputs
from cemap.networks.stack import Stack
from cemap.networks.taps import OUTPUT, Activations, Tap, main_tensor, tapped
from cemap.networks.weights import random_weights, weight_sums, weights_fingerprint

BATCH_SIZE = 64


class MainNetwork:
    """Without an `architecture` the module is a user's own, which they may go on using, and even training."""

    def __init__(
        self, module: nn.Module, input: Input, outputs: Outputs, architecture: CnnTemplate | Stack | None = None
    ) -> None:
        self.module = module
        self.input = input
        self.outputs = outputs
        self.architecture = architecture
        self.fingerprint = weights_fingerprint(module)
        self._sums = None if architecture else weight_sums(module)
        self._substitutes: dict[str, Tensor] = {}

    @cached_property
    def untrained(self) -> "MainNetwork":
        """The same architecture with random weights."""
        twin = copy.copy(self)
        twin.fingerprint, twin._sums = f"untrained-{self.fingerprint}", None
        twin._substitutes = random_weights(self.module)
        return twin

    def require_unchanged(self) -> None:
        if self._sums is not None and (sums := weight_sums(self.module)) != self._sums:
            if weights_fingerprint(self.module) != self.fingerprint:
                raise CemapError("The model's weights have changed since its mappers were trained. Fit them again.")
            self._sums = sums  # another device rounds differently

    @contextmanager
    def running(self) -> Iterator[None]:
        """Needed around `logits`, and around any hooks."""
        with borrowed(self.module):
            yield

    def tensors(self, batch: Batch) -> Any:
        weights = (each for each in (*self.module.parameters(), *self.module.buffers()) if each.is_floating_point())
        first = next(weights, torch.empty(0))
        return self.input.tensors(batch, first.device, first.dtype)

    def logits(self, tensors: Any) -> Tensor:
        """(n, outputs), for a batch's `tensors`."""
        by_name = isinstance(self.input, DictInput) and self.input.keywords
        args, kwargs = ((), tensors) if by_name else ((tensors,), {})
        if self._substitutes:
            output = torch.func.functional_call(self.module, self._substitutes, args, kwargs)
        else:
            output = self.module(*args, **kwargs)
        raw = main_tensor(getattr(output, "logits", output))
        if raw is None or (raw := raw.reshape(len(raw), -1)).shape[1] != len(self.outputs.concepts):
            found = "no tensor of floats" if raw is None else f"{raw.shape[1]} values for each input"
            raise CemapError(f"The model returns {found}, but outputs names {len(self.outputs.concepts)} classes.")
        return self.outputs.logits(raw.to("cpu", torch.float32))

    def run(self, batch: Batch, taps: Sequence[Tap] = ()) -> tuple[np.ndarray, Activations]:
        """Scores (n, outputs), and the tapped activations, which always include `OUTPUT`."""
        starts = range(0, count(batch), BATCH_SIZE)
        return self.run_all((take(batch, slice(start, start + BATCH_SIZE)) for start in starts), taps)

    def run_all(self, batches: Iterable[Batch], taps: Sequence[Tap] = ()) -> tuple[np.ndarray, Activations]:
        """As `run`, holding one batch of inputs at a time."""
        inner = [tap for tap in dict.fromkeys(taps) if tap != OUTPUT]
        parts: dict[str, list[Tensor]] = {tap.name: [] for tap in (*inner, OUTPUT)}
        for batch in batches:
            with self.running(), torch.no_grad(), tapped(self.module, inner) as readings:
                readings[OUTPUT.name] = self.logits(self.tensors(batch))
            for name, values in parts.items():
                if name not in readings:
                    raise CemapError(f"The layer {name} did not run for these inputs. Choose layers that always run.")
                values.append(readings[name])
        joined = {name: torch.cat(parts.pop(name)) for name in list(parts)}
        activations = Activations(self.fingerprint, {name: values.numpy() for name, values in joined.items()})
        return self.outputs.scores(joined[OUTPUT.name]).numpy(), activations
