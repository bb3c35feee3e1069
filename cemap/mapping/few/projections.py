"""Some layers' activations on their main axes. No labels are needed to find those, and few to learn along them."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from cemap.mapping.mapper import MapperModule, linear_module
from cemap.networks.taps import Tap

AXES = 96
POWER_STEPS = 2


@dataclass(frozen=True)
class Projection:
    """The variances along its axes add up to 1, so one setting suits every layer."""

    taps: tuple[Tap, ...]
    mean: Tensor
    spread: Tensor
    axes: Tensor  # (width, axes)
    points: Tensor  # (rows, axes)

    def linear(self, weights: Tensor, bias: Tensor) -> MapperModule:
        """`points @ weights + bias`, from the activations themselves."""
        return linear_module(self.axes @ weights, bias, self.mean, self.spread)


def project(tap: Tap, x: Tensor, generator: torch.Generator) -> Projection:
    mean, spread = x.mean(dim=0), x.std(dim=0)
    spread = spread.clamp(min=spread.mean().item() + 1e-6)  # loud units are turned down, and quiet ones stay quiet
    return Projection((tap,), mean, spread, *_main_axes((x - mean) / spread, generator))


def joined(projections: Sequence[Projection], generator: torch.Generator) -> Projection:
    """Each projection counts equally."""
    axes, points = _main_axes(torch.cat([projection.points for projection in projections], dim=1), generator)
    parts = axes.split([projection.axes.shape[1] for projection in projections])
    return Projection(
        tuple(tap for projection in projections for tap in projection.taps),
        torch.cat([projection.mean for projection in projections]),
        torch.cat([projection.spread for projection in projections]),
        torch.cat([projection.axes @ part for projection, part in zip(projections, parts, strict=True)]),
        points,
    )


def _main_axes(x: Tensor, generator: torch.Generator) -> tuple[Tensor, Tensor]:
    """By randomised subspace iteration."""
    axes = torch.randn(x.shape[1], min(AXES, *x.shape), generator=generator)
    for _ in range(POWER_STEPS):
        axes = torch.linalg.qr(x.T @ (x @ axes)).Q
    points = x @ axes
    rotation = torch.linalg.eigh((points.T @ points).double()).eigenvectors.float()
    rotation = rotation / (points.square().sum(dim=1).mean().sqrt() + 1e-6)
    return axes @ rotation, points @ rotation
