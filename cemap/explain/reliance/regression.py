"""Regression by a few small perceptrons, each fitted to its own resample of the rows."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch.nn.functional import silu

from cemap.mapping.engine.adam import Adam

MEMBERS, STEPS, BATCH = 5, 300, 128


@dataclass(frozen=True)
class Regression:
    """The members' hidden units lie side by side, so that their mean is one perceptron."""

    first: np.ndarray  # (inputs, hidden)
    first_bias: np.ndarray
    second: np.ndarray  # (hidden, outputs)
    second_bias: np.ndarray  # (members, outputs)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        half = (x @ self.first + self.first_bias) / 2
        return (half + half * np.tanh(half)) @ self.second + self._bias  # SiLU, in a form that cannot overflow

    @cached_property
    def _bias(self) -> np.ndarray:
        return self.second_bias.mean(axis=0)

    def members(self) -> list["Regression"]:
        """Their spread shows how sure the mean is."""
        parts = np.hsplit(self.first, MEMBERS), np.split(self.first_bias, MEMBERS), np.split(self.second, MEMBERS)
        return [Regression(a, b, c * MEMBERS, d[None]) for a, b, c, d in zip(*parts, self.second_bias, strict=True)]


@torch.inference_mode(False)
@torch.enable_grad()
def regress(x: np.ndarray, y: np.ndarray, *, width: int, penalty: float, rate: float) -> Regression:
    """From (rows, inputs) to (rows, outputs). The `penalty` drives the weights of a useless input to zero together.

    The loss is the error's logarithm, so the penalty counts for less where there is less noise.
    """
    (count, inputs), outputs = x.shape, y.shape[1]
    centre, mean = x.mean(axis=0), y.mean(axis=0)
    unit, spread = (max(math.sqrt(each.var(axis=0).mean()), 1e-6) for each in (x, y))
    given, wanted = torch.tensor((x - centre) / unit).float(), torch.tensor((y - mean) / spread).float()
    random = torch.Generator().manual_seed(0)
    resamples = torch.randint(count, (MEMBERS, count), generator=random)
    shapes, scales = [(inputs, width), (1, width), (width, outputs), (1, outputs)], [inputs**-0.5, 0.5, 0.1, 0]
    sizes = [math.prod(shape) for shape in shapes]
    starts = [scale * torch.randn(MEMBERS, size, generator=random) for size, scale in zip(sizes, scales, strict=True)]
    weights = torch.cat(starts, dim=1).requires_grad_()

    def layers() -> list[torch.Tensor]:
        return [each.unflatten(1, shape) for each, shape in zip(weights.split(sizes, dim=1), shapes, strict=True)]

    adam, penalty = Adam(weights.detach(), rate), penalty / math.sqrt(count * outputs)
    for step in range(STEPS):
        rows = resamples[:, torch.randint(count, (BATCH,), generator=random)]
        first, first_bias, second, second_bias = layers()
        found = torch.baddbmm(second_bias, silu(torch.baddbmm(first_bias, given[rows], first)), second)
        errors = (found - wanted[rows]).square().mean(dim=(1, 2))
        norms = first.norm(dim=2).sum() + second.square().sum() / (2 * outputs)
        adam.rate = rate * (1 - step / STEPS)
        adam.step(weights.detach(), *torch.autograd.grad((errors + 0.01).log().sum() / 2 + penalty * norms, weights))
    a, b, c, d = (each.detach().double().numpy() for each in layers())
    a = np.hstack(list(a)) / unit
    parts = a, b.ravel() - centre @ a, np.vstack(list(c)) * spread / MEMBERS, d[:, 0] * spread + mean
    return Regression(*(each.astype(np.float32) for each in parts))
