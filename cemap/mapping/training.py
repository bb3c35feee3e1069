"""Training a population. Each member stops by its own validation loss, and then costs no more time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import torch
from torch import Tensor

from cemap.mapping.config import SearchConfig
from cemap.mapping.engine.adam import Adam
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import Batch, Examples, losses

EVALUATION_BATCH = 128  # small enough for a pass to stay in the processor's cache


@dataclass
class Curves:
    """One member's loss at each epoch."""

    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    def epochs_since_best(self) -> int:
        return len(self.validation) - 1 - self.validation.index(min(self.validation))


class Architect(Protocol):
    """Learns the mix while the weights train."""

    mix: Tensor  # (members, edges, operations)

    def update(self, supernet: Population, train: Batch, validation: Batch, steps: Iterator[int]) -> None:
        """`steps` gives a new number for each set of dropout masks."""

    def keep(self, rows: list[int]) -> None: ...


@dataclass(frozen=True)
class Outcome:
    curves: list[Curves]
    mix: Tensor | None  # at each member's best epoch


@torch.inference_mode()
def train_population(
    population: Population,
    train: Examples,
    validation: Examples,
    config: SearchConfig,
    epochs: int,
    patience: int,
    architect: Architect | None = None,
) -> Outcome:
    """Leaves each member as it was after its best epoch."""
    members = list(range(len(train.rows)))  # those still running
    generators = [torch.Generator().manual_seed(seed) for seed in population.noise.seeds]
    running = population.subset(members)
    optimiser = Adam(running.parameters.matrix, config.learning_rate)
    outcome = Outcome([Curves() for _ in members], architect.mix.clone() if architect else None)
    steps = count()
    for _ in range(epochs):
        held_out = _endless(validation, config.batch_size, generators)
        logits, labels = [], []
        for batch in _epoch(train, config.batch_size, generators):
            if architect:
                architect.update(running, batch, next(held_out), steps)
            logits.append(running.learn(batch, next(steps), architect.mix if architect else None))
            labels.append(batch.labels)
            optimiser.step(running.parameters.matrix, running.gradients.matrix)
        train_losses = losses(torch.cat(logits, dim=1), torch.cat(labels, dim=1)).tolist()
        val_losses = evaluate(running, validation, architect.mix if architect else None).nan_to_num(math.inf).tolist()
        for member, train_loss, val_loss in zip(members, train_losses, val_losses, strict=True):
            outcome.curves[member].train.append(train_loss)
            outcome.curves[member].validation.append(val_loss)
        waited = [outcome.curves[member].epochs_since_best() for member in members]
        if improved := [row for row, idle in enumerate(waited) if not idle]:
            population.overwrite([members[row] for row in improved], running, improved)
            if architect and outcome.mix is not None:
                outcome.mix[[members[row] for row in improved]] = architect.mix[improved]
        if not (rows := [row for row, idle in enumerate(waited) if idle < patience]):
            break
        if len(rows) < len(members):
            members, generators = [members[row] for row in rows], [generators[row] for row in rows]
            running, train, validation = running.subset(rows), train.subset(rows), validation.subset(rows)
            optimiser.keep(rows)
            if architect:
                architect.keep(rows)
    return outcome


@torch.inference_mode()
def predict(population: Population, examples: Examples, mix: Tensor | None = None) -> Tensor:
    return torch.cat([population.logits(batch.inputs, mix) for batch in examples.batches(EVALUATION_BATCH)], dim=1)


def evaluate(population: Population, examples: Examples, mix: Tensor | None = None) -> Tensor:
    return losses(predict(population, examples, mix), examples.labels)


def _epoch(examples: Examples, size: int, generators: Sequence[torch.Generator]) -> Iterator[Batch]:
    return examples.shuffled(generators).batches(size, smallest=2)  # batch norm cannot train on one example


def _endless(examples: Examples, size: int, generators: Sequence[torch.Generator]) -> Iterator[Batch]:
    while True:
        yield from _epoch(examples, size, generators)
