"""Soft decision trees, after Frosst and Hinton (2017).

Each inner node is a logistic unit that sends an input to the right with some probability, and each leaf holds a
distribution over the classes. The loss is each leaf's cross-entropy, weighted by the probability of reaching it, plus a
penalty on nodes that send most inputs one way. Nodes are numbered level by level from 0, so the children of node n are
2n + 1 and 2n + 2. A prediction comes from one leaf, reached by the likelier branch at every node.
"""

import math
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import pad

from cemap.errors import CemapError
from cemap.mapping.engine.adam import Adam

LEAF_RATE = 0.05
EPSILON = 1e-6


@dataclass(frozen=True)
class SoftTreeSettings:
    depth: Annotated[int, Field(ge=1, le=10)] = 4
    reads: Literal["inputs", "concepts"] = "inputs"
    output: str | None = None  # of a multi-label network
    targets: Literal["network", "labels"] = "network"
    temperature: Annotated[float, Field(ge=0.001, le=1000)] = 1.0  # of the network's softmax
    inverse_temperature: Annotated[float, Field(ge=0.001, le=1000)] = 1.0  # of the nodes
    balance: Annotated[float, Field(ge=0, le=10)] = 0.1
    steps: Annotated[int, Field(ge=1, le=1_000_000)] = 3000
    batch_size: Annotated[int, Field(ge=1, le=4096)] = 128
    learning_rate: Annotated[float, Field(ge=1e-6, le=10)] = 0.1  # over the root of the number of features
    weight_decay: Annotated[float, Field(ge=0, le=10)] = 0.0
    shift: Annotated[int, Field(ge=0, le=10)] = 0  # grids move by up to this many cells
    rounds: Annotated[int, Field(ge=0, le=100)] = 10  # of DAgger, where there is an environment


@dataclass(frozen=True)
class SoftTree:
    """A node's probability of going right is sigmoid(weights · (x - centre) + bias)."""

    centre: np.ndarray  # (features,): their means in training
    spread: np.ndarray  # and their standard deviations
    weights: np.ndarray  # (nodes, features)
    biases: np.ndarray  # (nodes,)
    leaves: np.ndarray  # (leaves, classes)
    shares: np.ndarray  # (leaves,): of the training inputs

    @property
    def depth(self) -> int:
        return len(self.leaves).bit_length() - 1

    def paths(self, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The nodes (inputs, depth + 1) from the root to a leaf, and the logit (inputs, depth) at each inner one."""
        x, nodes, logits = x - self.centre, [np.zeros(len(x), int)], []
        for _ in range(self.depth):
            logits.append(np.einsum("ij,ij->i", self.weights[nodes[-1]], x) + self.biases[nodes[-1]])
            nodes.append(2 * nodes[-1] + 1 + (logits[-1] > 0))
        return np.stack(nodes, axis=1), np.stack(logits, axis=1)

    def leaf_of(self, x: np.ndarray) -> np.ndarray:
        return self.paths(x)[0][:, -1] - len(self.biases)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.leaves[self.leaf_of(x)]


def arrivals(right: Tensor) -> Tensor:
    """From each inner node's probability of going right (inputs, nodes), that of reaching every node and leaf."""
    levels = [right.new_ones(len(right), 1)]
    for at_level in right.split([2**level for level in range(right.shape[1].bit_length())], dim=1):
        goes_right = levels[-1] * at_level
        levels.append(torch.stack([levels[-1] - goes_right, goes_right], dim=2).flatten(1))
    return torch.cat(levels, dim=1)


class Balance:
    """The cross-entropy between each node's share of right turns and one half, which halves with each level.

    A deep node sees little of a batch, so its share is a moving average whose window doubles with each level.
    """

    def __init__(self, nodes: int) -> None:
        self.halving = 0.5 ** torch.tensor([(node + 1).bit_length() - 1 for node in range(nodes)])
        self.totals: Tensor | None = None

    def __call__(self, reached: Tensor, right: Tensor) -> Tensor:
        now = torch.stack([(reached * right).mean(dim=0), reached.mean(dim=0)])
        averaged = now if self.totals is None else torch.lerp(self.totals, now, self.halving)
        self.totals = averaged.detach()
        share = (averaged[0] + EPSILON) / (averaged[1] + 2 * EPSILON)
        return -(self.halving * (share.log() + (1 - share).clamp(min=EPSILON).log())).sum() / 2


@torch.inference_mode(False)
@torch.enable_grad()
def train_soft_tree(
    x: np.ndarray,
    targets: np.ndarray,
    settings: SoftTreeSettings,
    seed: int,
    grid: tuple[int, ...] = (),
    start: SoftTree | None = None,
) -> SoftTree:
    """`targets` has a distribution over the classes for each row, which may be scaled by how much the row matters."""
    generator, nodes, width = torch.Generator().manual_seed(seed), 2**settings.depth - 1, x.shape[1]
    values, wanted = torch.tensor(x), torch.tensor(targets, dtype=torch.float32)
    centre, spread = values.mean(dim=0), values.std(dim=0, correction=0)
    spread = spread.square().mean().sqrt().expand(width) if grid else spread
    scale = settings.inverse_temperature / spread.where(spread > 0, math.inf)
    weights = torch.randn(nodes, width, generator=generator) / math.sqrt(width)
    biases, leaves = torch.zeros(nodes), 0.1 * torch.randn(nodes + 1, wanted.shape[1], generator=generator)
    if start:
        weights = (torch.tensor(start.weights) / scale).where(scale > 0, 0)
        biases = torch.tensor(start.biases + start.weights @ (centre.numpy() - start.centre))
        biases, leaves = biases / settings.inverse_temperature, torch.tensor(start.leaves).clamp(min=1e-3).log()
    parameters = [each.requires_grad_() for each in (weights, biases, leaves)]
    rates = [settings.learning_rate / math.sqrt(width), settings.learning_rate / math.sqrt(width), LEAF_RATE]
    optimisers, balance = [Adam(each, rate) for each, rate in zip(parameters, rates, strict=True)], Balance(nodes)
    for step in range(settings.steps):
        rows = torch.randint(len(values), (settings.batch_size,), generator=generator)
        batch = _shifted(values[rows], grid, settings.shift, generator) if grid and settings.shift else values[rows]
        right = torch.addmm(settings.inverse_temperature * biases, (batch - centre) * scale, weights.T).sigmoid()
        reached = arrivals(right)
        loss = -((reached[:, nodes:] @ leaves.log_softmax(dim=1)) * wanted[rows]).sum(dim=1).mean()
        loss = loss + settings.balance * balance(reached[:, :nodes], right)
        gradients = torch.autograd.grad(loss, parameters)
        for each, gradient, optimiser, rate in zip(parameters, gradients, optimisers, rates, strict=True):
            optimiser.rate = rate * min(1, 2 * (1 - step / settings.steps))
            optimiser.step(each.detach(), gradient)
        weights.detach().mul_(1 - optimisers[0].rate * settings.weight_decay)
    if not loss.isfinite():
        raise CemapError("The soft tree's training diverged. Lower its learning_rate.")
    learned = centre, spread, weights * scale, biases * settings.inverse_temperature, leaves.softmax(dim=1)
    arrays = [each.detach().contiguous().numpy() for each in learned]
    counts = np.bincount(SoftTree(*arrays, np.zeros(0)).leaf_of(x), minlength=nodes + 1)  # type: ignore[call-arg]
    return SoftTree(*arrays, counts / len(x))  # type: ignore[call-arg]


def _shifted(batch: Tensor, grid: tuple[int, ...], most: int, generator: torch.Generator) -> Tensor:
    """Each by an offset of its own, with its edges repeated."""
    windows = pad(batch.view(-1, *grid), (most,) * 4, "replicate").unfold(2, grid[1], 1).unfold(3, grid[2], 1)
    down, across = torch.randint(2 * most + 1, (2, len(batch)), generator=generator)
    return windows[torch.arange(len(batch)), :, down, across].flatten(1)
