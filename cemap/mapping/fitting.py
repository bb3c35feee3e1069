"""Training a population with Adam. Each member stops early, and keeps its best epoch, by its own validation loss."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from cemap.mapping.batches import Batch
from cemap.mapping.population import Population
from cemap.mapping.protocol import Protocol


@dataclass
class Curves:
    """One member's loss at each epoch."""

    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    def epochs_since_best(self) -> int:
        return len(self.validation) - 1 - self.validation.index(min(self.validation))


class EarlyStopping:
    def __init__(self, members: int, patience: int) -> None:
        self.patience = patience
        self.curves = [Curves() for _ in range(members)]
        self.running = list(range(members))

    def record(self, train_losses: Tensor, validation_losses: Tensor) -> list[int]:
        """Ends an epoch, and returns the members for which it was the best so far."""
        for member in self.running:
            self.curves[member].train.append(train_losses[member].item())
            self.curves[member].validation.append(validation_losses[member].item())
        waited = {member: self.curves[member].epochs_since_best() for member in self.running}
        self.running = [member for member, epochs in waited.items() if epochs < self.patience]
        return [member for member, epochs in waited.items() if epochs == 0]


def descend(
    population: Population, optimiser: torch.optim.Optimizer, batch: Batch, mix: Tensor | None = None
) -> Tensor:
    """One step on the members' weights. Returns their losses before it."""
    losses = batch.losses(population.forward(batch.inputs, population.weights, mix, training=True))
    (gradient,) = torch.autograd.grad(losses.sum(), population.weights)
    population.weights.grad = gradient
    optimiser.step()
    return losses.detach()


@torch.no_grad()
def evaluate(population: Population, examples: Batch, mix: Tensor | None = None) -> Tensor:
    return examples.losses(population.forward(examples.inputs, population.weights, mix, training=False))


def fit(
    population: Population, train: Batch, validation: Batch, seeds: Sequence[int], protocol: Protocol
) -> list[Curves]:
    """Leaves each member as it was after its best epoch."""
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]
    optimiser = torch.optim.Adam([population.weights], protocol.learning_rate, fused=True)
    stopping = EarlyStopping(len(seeds), protocol.patience)
    state = [population.weights.detach(), *(part for both in population.statistics.values() for part in both)]
    best = [tensor.clone() for tensor in state]
    for _ in range(protocol.epochs):
        losses = [descend(population, optimiser, batch) for batch in train.shuffled(protocol.batch_size, generators)]
        improved = stopping.record(torch.stack(losses).mean(dim=0), evaluate(population, validation))
        for kept, tensor in zip(best, state, strict=True):
            kept[improved] = tensor[improved]
        if not stopping.running:
            break
    for kept, tensor in zip(best, state, strict=True):
        tensor.copy_(kept)
    return stopping.curves
