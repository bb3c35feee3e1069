"""Cross-validation. Every label trains the final mapper, and is also predicted once by a mapper that never saw it."""

from dataclasses import dataclass

import torch
from torch import Tensor

from cemap.mapping.calibration import Calibration, calibrate
from cemap.mapping.examples import losses
from cemap.mapping.few.projections import Projection

FOLDS = 5
NO_FOLD = -1


@dataclass(frozen=True)
class Folds:
    labels: Tensor  # (rows, concepts): 0, 1 or NaN
    numbers: Tensor  # (rows,): the fold that holds each row out. Rows without labels have none

    @property
    def trains(self) -> Tensor:
        """(FOLDS + 1, rows): which rows each mapper may learn from. The last is the final one."""
        return self.numbers != torch.arange(FOLDS + 1)[:, None]


@dataclass(frozen=True)
class Lines:
    """A linear mapper for each fold and concept."""

    projection: Projection
    weights: Tensor  # (FOLDS + 1, concepts, axes)
    biases: Tensor  # (FOLDS + 1, concepts)


@dataclass(frozen=True)
class Trial:
    """One concept's line, judged by its predictions out of fold."""

    lines: Lines
    calibration: Calibration
    logits: Tensor  # (rows,), calibrated
    loss: float


def deal_folds(labels: Tensor, generator: torch.Generator) -> Folds:
    """Rows are dealt in turn after sorting by their labels, the rarest first, which spreads those over the folds."""
    rows = (~labels.isnan()).any(dim=1).nonzero()[:, 0]
    rows = rows[torch.randperm(len(rows), generator=generator)]
    rarer = torch.minimum((labels == 0).sum(dim=0), (labels == 1).sum(dim=0))
    for concept in rarer.argsort(descending=True, stable=True):
        rows = rows[labels[rows, concept].nan_to_num(2).argsort(stable=True)]
    numbers = torch.full((len(labels),), NO_FOLD)
    numbers[rows] = torch.arange(len(rows)) % FOLDS
    return Folds(labels, numbers)


def judge(lines: Lines, folds: Folds) -> list[Trial]:
    """By concept."""
    every = lines.projection.points @ lines.weights.mT + lines.biases[:, None]
    held_out = every[folds.numbers, torch.arange(len(folds.numbers))]
    labels, known, trials = folds.labels.T, ~folds.labels.T.isnan(), []
    fitted = calibrate(held_out.T, labels)
    for number, logits in enumerate(held_out.T):
        # Holding out an example moves a mapper away from it, so one that has learned nothing looks reliably wrong.
        calibration = fitted[number]
        if calibration.slope < 0:
            calibration = Calibration(0.0, calibrate(torch.zeros_like(logits)[None], labels[[number]])[0].intercept)
        calibrated, rows = calibration.logits(logits), known[number]
        loss = losses(calibrated[rows][None], labels[number, rows].double()[None]).item()
        trials.append(Trial(lines, calibration, calibrated, loss))
    return trials
