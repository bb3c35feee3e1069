"""Platt scaling: a slope and an intercept that turn a mapper's logit into a probability."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def probabilities(self, logits: Tensor) -> Tensor:
        return torch.sigmoid(self.slope * logits.double() + self.intercept)


def calibrate(logits: Tensor, labels: Tensor) -> Calibration:
    """The examples must be held out, and hold the concept as often as real inputs do."""
    positives = float(labels.sum())
    # Platt's targets stop short of 0 and 1, which keeps the slope finite when the classes are separable.
    targets = torch.where(labels.bool(), (positives + 1) / (positives + 2), 1 / (len(labels) - positives + 2)).double()
    line = torch.zeros(2, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.LBFGS([line], max_iter=100, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        value = binary_cross_entropy_with_logits(line[0] * logits.double() + line[1], targets)
        value.backward()
        return value

    optimiser.step(loss)
    return Calibration(*line.tolist())
