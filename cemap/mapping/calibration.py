"""Platt scaling: a slope and an intercept that turn a mapper's logit into a probability."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cemap.mapping.examples import losses

NEWTON_STEPS = 50


@dataclass(frozen=True)
class Calibration:
    slope: float = 1.0
    intercept: float = 0.0

    def logits(self, raw: Tensor) -> Tensor:
        return self.slope * raw.double() + self.intercept


def calibrate(logits: Tensor, labels: Tensor) -> Calibration:
    """The examples must be held out, and hold the concept as often as real inputs do."""
    positives = float(labels.sum())
    # Platt's targets stop short of 0 and 1, which keeps the slope finite when the classes are separable.
    targets = torch.where(labels.bool(), (positives + 1) / (positives + 2), 1 / (len(labels) - positives + 2)).double()
    design = torch.stack([logits.double(), torch.ones_like(targets)], dim=1)
    line = torch.zeros(2, dtype=torch.float64)
    for _ in range(NEWTON_STEPS):
        p = torch.sigmoid(design @ line)
        curvature = design.T @ (design * (p * (1 - p))[:, None]) + 1e-9 * torch.eye(2)
        step = torch.linalg.solve(curvature, design.T @ (p - targets))
        tried = line - step * 0.5 ** torch.arange(8)[:, None]  # a full step can overshoot
        line = tried[losses(tried @ design.T, targets.expand(len(tried), -1)).argmin()]
        if step.abs().max() < 1e-8:
            break
    return Calibration(*line.tolist())
