"""DARTS-CM: differentiable search for a mapper's cell.

Rodrigues, Krippahl, Knorr and Gonçalves, "Towards Explaining Actions of Learning Agents", after Liu, Simonyan and
Yang's DARTS. Each edge computes a softmax-weighted sum of all the operations. Before every step of the model weights
down the training loss, the architecture weights (alpha, shared by the cells) take one down the validation loss.
"""

from collections.abc import Iterator

import torch
from torch import Tensor

from cemap.mapping.config import SearchConfig
from cemap.mapping.engine.adam import Adam
from cemap.mapping.engine.noise import MaskNumber
from cemap.mapping.engine.parameters import Parameters
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import Batch

BETAS = (0.5, 0.999)
PROBE_DISTANCE = 0.01  # how far the weights move for the finite difference


class Darts:
    def __init__(self, uniform: Tensor, order: int, config: SearchConfig) -> None:
        self.mix, self.alpha = uniform, torch.zeros_like(uniform)
        self.order, self.rate = order, config.learning_rate
        self.optimiser = Adam(self.alpha, config.architecture_learning_rate, BETAS)
        self.scratch: Parameters | None = None

    def update(self, supernet: Population, train: Batch, validation: Batch, steps: Iterator[MaskNumber]) -> None:
        if self.order == 1:
            gradient = supernet.probe(validation, next(steps), self.mix, supernet.parameters)
        else:
            self.scratch = self.scratch or supernet.parameters.blank()
            gradient = second_order_gradient(supernet, self.mix, train, validation, steps, self.rate, self.scratch)
        self.optimiser.step(self.alpha, through_softmax(gradient, self.mix))
        self.mix.copy_(self.alpha.softmax(dim=2))

    def keep(self, rows: list[int]) -> None:
        self.mix, self.alpha, self.scratch = self.mix[rows], self.alpha[rows], None
        self.optimiser.keep(rows)


def through_softmax(gradient: Tensor, mix: Tensor) -> Tensor:
    return mix * (gradient - (gradient * mix).sum(dim=2, keepdim=True))


def second_order_gradient(
    supernet: Population,
    mix: Tensor,
    train: Batch,
    validation: Batch,
    steps: Iterator[MaskNumber],
    rate: float,
    moved: Parameters,
    distance: float = PROBE_DISTANCE,
) -> Tensor:
    """The gradient in the mix of the validation loss, after one step of size `rate` down the training loss."""
    weights, gradients = supernet.parameters.matrix, supernet.gradients.matrix
    masks = next(steps)  # for every pass over `train`: with fresh ones, the difference would measure noise
    supernet.probe(train, masks, mix, supernet.parameters, weights=True, mixes=False)
    torch.add(weights, gradients, alpha=-rate, out=moved.matrix)
    direct = supernet.probe(validation, next(steps), mix, moved, weights=True)
    epsilon = distance / gradients.norm(dim=1, keepdim=True).clamp(min=1e-12)
    torch.addcmul(weights, gradients, epsilon, out=moved.matrix)
    above = supernet.probe(train, masks, mix, moved)
    torch.addcmul(weights, gradients, -epsilon, out=moved.matrix)
    below = supernet.probe(train, masks, mix, moved)
    return direct - rate * (above - below) / (2 * epsilon[:, :, None])
