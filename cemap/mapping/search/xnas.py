"""XNAS: each edge's operations as experts, weighted by exponentiated gradient.

Nayman et al., "XNAS: Neural Architecture Search with Expert Advice". An operation's reward is minus the validation
gradient at the edge's output, dotted with that operation's output, clipped to ±L. Its weight is multiplied by
exp(η · reward). It is wiped out once it could not catch the leader even with the best rewards in all remaining steps.
"""

import math
from collections.abc import Iterator

import torch
from torch import Tensor

from cemap.mapping.engine.noise import MaskNumber
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import Batch


class Xnas:
    def __init__(self, uniform: Tensor, steps: int, bound: float) -> None:
        self.mix, self.log_weights = uniform, torch.zeros_like(uniform)
        self.steps_left, self.bound = uniform.new_full((), steps), bound
        self.rate = math.sqrt(2 * math.log(uniform.shape[2]) / (steps * bound**2))

    def update(self, supernet: Population, train: Batch, validation: Batch, steps: Iterator[MaskNumber]) -> None:
        self.reward(-supernet.probe(validation, next(steps), self.mix, supernet.parameters))

    def reward(self, rewards: Tensor) -> None:
        self.steps_left -= 1
        weights = self.log_weights + self.rate * rewards.clamp(-self.bound, self.bound)
        reach = 2 * self.rate * self.bound * self.steps_left
        self.log_weights.copy_(weights.masked_fill(weights < weights.amax(dim=2, keepdim=True) - reach, -math.inf))
        self.mix.copy_(self.log_weights.softmax(dim=2))

    def keep(self, rows: list[int]) -> None:
        self.mix, self.log_weights = self.mix[rows], self.log_weights[rows]
