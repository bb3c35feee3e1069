"""Nearest class mean, after Gärdenfors's conceptual spaces: a concept and its opposite each have a prototype.

The distance discounts the directions in which examples of the same kind differ (Mahalanobis's, shrunk towards
Euclid's). The points nearer to one prototype than to the other make up a half-space, so the mapper is linear.
"""

from dataclasses import dataclass

import torch
from torch import Tensor

from cemap.mapping.few.folds import FOLDS, Folds, Lines
from cemap.mapping.few.projections import Projection

SHRINKAGE = 0.7  # the spread along every axis that is assumed before any example


@dataclass(frozen=True)
class Prototypes:
    """Running totals, so examples can arrive in any order and need not be kept."""

    counts: Tensor  # (concepts, 2): of the examples that lack the concept, and that have it
    sums: Tensor  # (concepts, 2, axes)
    products: Tensor  # (concepts, axes, axes), or (1, axes, axes) if all are labelled on the same examples

    @classmethod
    def of(cls, points: Tensor, labels: Tensor) -> "Prototypes":
        """`labels` is (rows, concepts), with NaN where unlabelled."""
        points = points.double()
        members = torch.stack([labels.T == 0, labels.T == 1], dim=1).double()
        known = members.sum(dim=1)
        known = known[:1] if (known == known[0]).all() else known
        products = torch.stack([points[rows].T @ points[rows] for rows in known.bool()])
        return cls(members.sum(dim=2), members @ points, products)

    def __add__(self, other: "Prototypes") -> "Prototypes":
        return Prototypes(self.counts + other.counts, self.sums + other.sums, self.products + other.products)

    @property
    def means(self) -> Tensor:
        return self.sums / self.counts.clamp(min=1)[..., None]

    def boundary(self) -> tuple[Tensor, Tensor]:
        """Weights and biases that give half of: squared distance to the opposite, less that to the concept."""
        means = self.means
        # A concept's scatter is the products less a term for each mean, so concepts share an inverse (Woodbury).
        inverse = torch.linalg.inv(self.products + SHRINKAGE * torch.eye(means.shape[2]))
        solved = torch.einsum("cij,ckj->cik", inverse, means)
        shares = torch.linalg.inv(torch.eye(2) - self.sums @ solved)
        weights = (solved @ shares).diff()[..., 0] * self.counts.sum(dim=1, keepdim=True).clamp(min=1)
        return weights.float(), -(weights * means.mean(dim=1)).sum(dim=1).float()


def prototype_lines(projection: Projection, folds: Folds) -> Lines:
    parts = [Prototypes.of(projection.points[rows], folds.labels[rows]) for rows in ~folds.trains[:FOLDS]]
    kept = [[part for fold, part in enumerate(parts) if fold != held_out] for held_out in range(FOLDS + 1)]
    weights, biases = zip(*(sum(rest, first).boundary() for first, *rest in kept), strict=True)
    return Lines(projection, torch.stack(weights), torch.stack(biases))
