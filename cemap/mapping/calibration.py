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
    return Calibration(*logistic_fit(logits[:, None], labels)[0])


def logistic_fit(features: Tensor, labels: Tensor, tolerance: float = 1e-8) -> tuple[list[float], float]:
    """A slope for each of a few features (n, features), then the intercept; and the mean loss."""
    positives = float(labels.sum())
    # Platt's targets stop short of 0 and 1, which keeps the slopes finite when the classes are separable.
    targets = torch.where(labels.bool(), (positives + 1) / (positives + 2), 1 / (len(labels) - positives + 2)).double()
    design = torch.cat([features.double().nan_to_num(0, 0, 0), torch.ones_like(targets)[:, None]], dim=1)
    line = torch.zeros(design.shape[1], dtype=torch.float64)
    for _ in range(NEWTON_STEPS):
        p = torch.sigmoid(design @ line)
        curvature = design.T @ (design * (p * (1 - p))[:, None]) + 1e-9 * torch.eye(len(line))
        step = torch.linalg.solve(curvature, design.T @ (p - targets))
        tried = line - step * 0.5 ** torch.arange(8)[:, None]  # a full step can overshoot
        loss, best = losses(tried @ design.T, targets.expand(len(tried), -1)).min(dim=0)
        line = tried[best]
        if step.abs().max() < tolerance:
            break
    return line.tolist(), loss.item()
