"""A trained network with all that is needed to run it: preprocessing, and the meaning of its outputs."""

import copy
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.networks.borrowing import TURN, borrowed
from cemap.networks.cnn import CnnTemplate
from cemap.networks.inputs import Batch, Input, count, take
from cemap.networks.outputs import Outputs
from cemap.networks.stack import Stack
from cemap.networks.taps import OUTPUT, Activations, Tap, tapped
from cemap.networks.weights import random_weights, weight_sums, weights_fingerprint
from cemap.networks.wrappers import unwrapped

BATCH_SIZE = 64


class MainNetwork:
    """Without an `architecture` the module is a user's own, which they may go on using, and even training."""

    def __init__(
        self, module: nn.Module, input: Input, outputs: Outputs, architecture: CnnTemplate | Stack | None = None
    ) -> None:
        self.module = module = unwrapped(module)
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

    def running(self) -> AbstractContextManager[Any]:
        """Needed around `logits`, and around any hooks."""
        needs_no_care = self.architecture and not self._substitutes and not self.module.training
        return TURN if needs_no_care else borrowed(self.module, self._substitutes)

    def tensors(self, batch: Batch) -> Any:
        return tensors_for(self.module, self.input, batch, contiguous=self.architecture is None)

    def mask(self, tensors: Any) -> Tensor | None:
        """(n, tokens), false for padding."""
        return self.input.mask(tensors)

    def logits(self, tensors: Any) -> Tensor:
        """(n, outputs), for a batch's `tensors`."""
        raw = self.outputs.found_in(self.input.call(self.module, tensors))
        return self.outputs.logits(raw.to("cpu", torch.float32, copy=True))

    def run(self, batch: Batch, taps: Sequence[Tap] = ()) -> tuple[np.ndarray, Activations]:
        """Scores (n, outputs), and the tapped activations, which always include `OUTPUT`."""
        starts = range(0, count(batch), BATCH_SIZE)
        return self.run_all((take(batch, slice(start, start + BATCH_SIZE)) for start in starts), taps)

    def run_all(self, batches: Iterable[Batch], taps: Sequence[Tap] = ()) -> tuple[np.ndarray, Activations]:
        """As `run`, holding one batch of inputs at a time."""
        inner = [tap for tap in dict.fromkeys(taps) if tap != OUTPUT]
        parts: dict[str, list[np.ndarray]] = {tap.name: [] for tap in (*inner, OUTPUT)}
        for batch in batches:
            groups = self.input.groups(batch)
            readings = [self._read_group(take(batch, rows), inner) for rows in groups]
            order = np.concatenate(groups).argsort()
            for name, pieces in parts.items():
                pieces.append(np.concatenate([each[name] for each in readings])[order])
        values = {name: np.concatenate(parts.pop(name)) for name in list(parts)}
        return self.outputs.scores(torch.from_numpy(values[OUTPUT.name])).numpy(), Activations(self.fingerprint, values)

    def _read_group(self, batch: Batch, taps: Sequence[Tap]) -> dict[str, np.ndarray]:
        """A model that squeezes its axes, or normalises by batch, needs two inputs at once."""
        if count(batch) > 1:
            return self._read(batch, taps)
        with suppress(CemapError, RuntimeError, ValueError, IndexError, KeyError):
            return self._read(batch, taps)
        return {name: values[:1] for name, values in self._read(take(batch, [0, 0]), taps).items()}

    def _read(self, batch: Batch, taps: Sequence[Tap]) -> dict[str, np.ndarray]:
        try:
            with self.running(), torch.no_grad():
                tensors = self.tensors(batch)
                with tapped(self.module, taps, self.mask(tensors)) as readings:
                    readings[OUTPUT.name] = self.logits(tensors)
        except Exception as error:  # a user's code may raise anything, as for a token that it does not know
            if self.architecture is not None or isinstance(error, CemapError):
                raise
            said = " ".join(str(error).split())[:300].rstrip(".")
            raise CemapError(f"The model fails on an input, with {type(error).__name__}: {said}.") from error
        return {tap.name: self._checked(tap, readings.get(tap.name), count(batch)) for tap in (OUTPUT, *taps)}

    def _checked(self, tap: Tap, reading: Tensor | None, inputs: int) -> np.ndarray:
        source = f"The layer {tap.layer}" if tap.layer else "The model"
        if reading is None or len(reading) != inputs:
            fix = "Name layers that run for every input." if tap.layer else "Its first axis must be the batch."
            raise CemapError(f"{source} gave no row of values for some of these inputs. {fix}")
        values = reading.numpy()
        if tap.is_local and tap.padding:  # each input keeps its own tokens
            values = np.fromiter((each[:, ~np.isnan(each[0]).all(axis=1)] for each in values), object, inputs)
            finite = all(each.size and np.isfinite(each).all() for each in values)
        else:
            finite = self.architecture is not None or bool(np.isfinite(values).all())
        if not finite:
            raise CemapError(f"{source} gave NaN or infinity. Check its weights, and the scale of the inputs.")
        return values


def forward(module: nn.Module, spec: Input, batch: Batch) -> Any:
    """What a user's module returns, before anything is known of its outputs."""
    with borrowed(module), torch.no_grad():
        return spec.call(module, tensors_for(module, spec, batch))


def tensors_for(module: nn.Module, spec: Input, batch: Batch, contiguous: bool = True) -> Any:
    """Our own CNNs are quicker with channels last in memory, but a user's `view` would fail on that."""
    weights = (each for part in (module.parameters(), module.buffers()) for each in part if each.is_floating_point())
    first = next(weights, torch.empty(0))
    tensors = spec.tensors(batch, first.device, first.dtype)
    if isinstance(tensors, dict):
        return {name: each.contiguous() if isinstance(each, Tensor) else each for name, each in tensors.items()}
    return (
        tensors.clone(memory_format=torch.contiguous_format) if contiguous and isinstance(tensors, Tensor) else tensors
    )
