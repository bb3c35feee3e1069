"""Logistic regression with an L1 penalty, for many concepts at once.

The solver is FISTA (Beck and Teboulle, 2009). Each concept has a step size of its own. A step that makes matters worse
is undone, halved and taken without momentum; any other lengthens a little, since the loss flattens as classes separate.
"""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

FIRST_STEP, GROWTH = 0.1, 1.05
ENTERING = 64  # weights of each concept, in one descent


@dataclass(frozen=True)
class Lines:
    weights: Tensor  # (concepts, width)
    biases: Tensor  # (concepts, 1)

    def logits(self, x: Tensor) -> Tensor:
        """(concepts, examples)"""
        return torch.addmm(self.biases, self.weights, x.T)


def flat_lines(labels: Tensor, width: int) -> Lines:
    return Lines(labels.new_zeros(len(labels), width), labels.mean(dim=1, keepdim=True).logit(eps=1e-3))


def descend_on_few(start: Lines, x: Tensor, labels: Tensor, penalties: Tensor, steps: int) -> Lines:
    """As `descend`, moving only the weights in use and those that most want to enter. Nearly all the others stay 0."""
    if x.shape[1] <= 4 * ENTERING:
        return descend(start, x, labels, penalties, steps)
    urge = ((start.logits(x).sigmoid() - labels) @ x / len(x)).abs_() - penalties
    moving = start.weights.any(dim=0)
    strongest, units = urge.masked_fill_(start.weights != 0, 0).topk(ENTERING, dim=1, sorted=False)
    moving[units[strongest > 0]] = True
    moving[0] = True  # so that there is always one
    columns = moving.nonzero()[:, 0]
    penalties = penalties.expand_as(start.weights)[:, columns]
    found = descend(Lines(start.weights[:, columns], start.biases), x.T[columns].T, labels, penalties, steps)
    return Lines(start.weights.index_copy(1, columns, found.weights), found.biases)


def descend(start: Lines, x: Tensor, labels: Tensor, penalties: Tensor, steps: int) -> Lines:
    """`x` is standardised (examples, width), `labels` are (concepts, examples), and `penalties` fit the weights."""

    def objective(weights: Tensor, _: Tensor, logits: Tensor) -> Tensor:
        loss = binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(dim=1, keepdim=True)
        return loss + (penalties * weights.abs()).sum(dim=1, keepdim=True)

    now = ahead = [start.weights, start.biases, start.logits(x)]
    least = objective(*now)
    size, streak = torch.full_like(least, FIRST_STEP), torch.zeros_like(least)
    for _ in range(steps):
        errors = (ahead[2].sigmoid() - labels) * (size / len(x))
        weights, reach = torch.addmm(ahead[0], errors, x, alpha=-1), size * penalties
        line = Lines(weights - weights.clamp(-reach, reach), ahead[1] - errors.sum(dim=1, keepdim=True))
        tried = [line.weights, line.biases, line.logits(x)]
        better = (value := objective(*tried)) <= least
        least, size = torch.minimum(least, value), size * torch.where(better, GROWTH, 0.5)
        streak = (streak + 1) * better
        after = [torch.where(better, new, old) for new, old in zip(tried, now, strict=True)]
        ahead, now = [new + streak / (streak + 3) * (new - old) for new, old in zip(after, now, strict=True)], after
    return Lines(*now[:2])
