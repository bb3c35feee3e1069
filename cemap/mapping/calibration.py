"""Platt scaling: a slope and an intercept that turn a mapper's logit into a probability."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import softplus

NEWTON_STEPS = 50


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def logits(self, raw: Tensor) -> Tensor:
        return self.slope * raw.double() + self.intercept


def calibrate(logits: Tensor, labels: Tensor) -> list[Calibration]:
    """One for each row of (mappers, n). The examples must be held out, with the concept as common as it really is."""
    return [Calibration(*line) for line in logistic_fits(logits[..., None], labels)[0].tolist()]


def logistic_fits(features: Tensor, labels: Tensor, tolerance: float = 1e-4) -> tuple[Tensor, Tensor]:
    """For each of several fits, a slope for each of a few features and then the intercept; and each fit's mean loss.

    `features` are (fits, n, features). `labels` are (fits, n), and NaN for the examples that a fit leaves out.
    """
    positives, negatives = ((labels == value).sum(dim=1, keepdim=True).double() for value in (1, 0))
    # Platt's targets stop short of 0 and 1, which keeps the slopes finite when the classes are separable.
    targets = torch.where(labels == 1, (positives + 1) / (positives + 2), 1 / (negatives + 2))
    known = (~labels.isnan()).double()
    design = torch.cat([features.double().nan_to_num(0, 0, 0), known[..., None]], dim=2) * known[..., None]
    lines, mean_losses = design.new_zeros(len(design), design.shape[2]), design.new_zeros(len(design))
    lengths = torch.tensor([[1], [1 / 2], [1 / 8], [1 / 128]])  # a full step can overshoot
    active = torch.arange(len(design))
    for _ in range(NEWTON_STEPS):
        x, target, line = design[active], targets[active], lines[active]
        p = torch.sigmoid(x @ line[..., None])
        curvature = x.mT @ (x * (p * (1 - p))) + 1e-9 * torch.eye(x.shape[2])
        step = torch.linalg.solve_ex(curvature, x.mT @ (p - target[..., None])).result.nan_to_num(0, 0, 0).mT
        tried = line[:, None] - step * lengths
        logits = tried @ x.mT
        loss, best = ((softplus(logits) - logits * target[:, None]) @ known[active, :, None])[..., 0].min(dim=1)
        lines[active], mean_losses[active] = tried[torch.arange(len(x)), best], loss / known[active].sum(dim=1)
        if not len(active := active[step.abs().amax(dim=(1, 2)) >= tolerance]):
            break
    return lines, mean_losses
