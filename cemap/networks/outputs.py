"""What a main network's output units mean."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

import torch
from torch import Tensor
from torch.nn.functional import pad

from cemap.errors import CemapError
from cemap.networks.taps import float_tensors

FLOOR = 1e-7  # keeps the logit of a probability finite


@dataclass(frozen=True)
class Outputs:
    kind: Literal["binary", "multiclass", "multilabel", "action"]
    concepts: tuple[str, ...]  # one for each unit
    values: Literal["logits", "probabilities", "log_probabilities", "q_values"] = "logits"

    @property
    def exclusive(self) -> bool:
        """Whether the network picks one of its concepts, where otherwise it says yes or no to each."""
        return self.kind in ("multiclass", "action")

    @property
    def units(self) -> int:
        return len(self.concepts)

    def found_in(self, output: Any) -> Tensor:
        """(n, units) out of what a model returns: its `logits`, or else its first tensor with a value for each unit."""
        named = output.get("logits") if isinstance(output, Mapping) else getattr(output, "logits", None)
        tensors, units = list(float_tensors(output if named is None else named)), self.units
        batched = (each for each in tensors if each.ndim and each.shape[1:].numel() == units)
        squeezed = (each for each in tensors if each.ndim < 2 and each.numel() == units)
        if (found := next(batched, next(squeezed, None))) is not None:
            return found.reshape(-1, units)
        if not tensors:
            raise CemapError("The model returns no tensor of floats. It must return logits, probabilities or a number.")
        counts = " or ".join(dict.fromkeys(f"{each.shape[1:].numel():,}" for each in tensors))
        raise CemapError(
            f"The model has {counts} output units, but outputs names {units}. Give one class for each unit, in order; "
            'a unit may be an expression, as in ["not Cat", "Cat"].'
        )

    def logits(self, raw: Tensor) -> Tensor:
        """Q-values stay as they are."""
        if self.values in ("logits", "q_values"):
            return raw
        probabilities = raw if self.values == "probabilities" else raw.exp()
        return probabilities.clamp(min=FLOOR).log() if self.exclusive else torch.logit(probabilities, FLOOR)

    def scores(self, logits: Tensor) -> Tensor:
        """Probabilities, or Q-values."""
        if self.values == "q_values":
            return logits
        return logits.softmax(dim=1) if self.exclusive else logits.sigmoid()


@dataclass(frozen=True, kw_only=True)
class Ranges(Outputs):
    """One unit that gives a number. Its classes are ranges of that number, from the lowest to the highest."""

    thresholds: tuple[float, ...]  # between the ranges; each belongs to the range below it
    scale: float = 1.0  # this far from a threshold, the odds between its two ranges are e to 1

    @property
    def units(self) -> int:
        return 1

    def logits(self, raw: Tensor) -> Tensor:
        """The highest is that of the range which holds the number. It is 0, so that rounding cannot change which."""
        steps = (raw - raw.new_tensor(self.thresholds)) / self.scale
        too_low, too_high = steps.clamp(max=0).cumsum(1), -steps.clamp(min=0).flip(1).cumsum(1).flip(1)
        return pad(too_low, (1, 0)) + pad(too_high, (0, 1))
