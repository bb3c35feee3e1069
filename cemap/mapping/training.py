"""Training a population. Each member stops by its own validation loss, and then costs no more time."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Protocol

import torch
from torch import Tensor

from cemap.mapping.config import SearchConfig
from cemap.mapping.engine.adam import Adam
from cemap.mapping.engine.capture import Replayed, capture_for
from cemap.mapping.engine.noise import MaskNumber
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import Batch, MemberExamples, losses

EVALUATION_BATCH = 128  # small enough for a pass to stay in the processor's cache
MASKS_IN_STEP = 3  # sets of them, at most: two for an architect, and one for the weights


@dataclass
class Curves:
    """One member's loss at each epoch."""

    train: list[float] = field(default_factory=list)
    validation: list[float] = field(default_factory=list)

    def epochs_since_best(self) -> int:
        return len(self.validation) - 1 - self.validation.index(min(self.validation))


class Architect(Protocol):
    """Learns the mix while the weights train. `update` changes its state in place, so that it can be replayed."""

    mix: Tensor  # (members, edges, operations)

    def update(self, supernet: Population, train: Batch, validation: Batch, steps: Iterator[MaskNumber]) -> None:
        """`steps` gives a new number for each set of dropout masks."""

    def keep(self, rows: list[int]) -> None: ...


@dataclass(frozen=True)
class Outcome:
    curves: list[Curves]
    mix: Tensor | None  # at each member's best epoch


@torch.inference_mode()
def train_population(
    population: Population,
    train: MemberExamples,
    validation: MemberExamples,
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
    numbers, step = count(0, MASKS_IN_STEP), _step_of(running, optimiser, architect)
    for _ in range(epochs):
        held_out = _endless(validation, config.batch_size, generators)
        logits, labels = [], []
        for batch in _epoch(train, config.batch_size, generators):
            logits.append(step(next(numbers), *batch, *(next(held_out) if architect else ())))
            labels.append(batch.labels)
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
            step = _step_of(running, optimiser, architect)
    return outcome


def _step_of(population: Population, optimiser: Adam, architect: Architect | None) -> Callable[..., Tensor]:
    def step(first: MaskNumber, inputs: Tensor, labels: Tensor, *held_out: Tensor) -> Tensor:
        batch, numbers = Batch(inputs, labels), (first + offset for offset in range(MASKS_IN_STEP))
        if architect:
            architect.update(population, batch, Batch(*held_out), numbers)
        logits = population.learn(batch, next(numbers), architect.mix if architect else None)
        optimiser.step(population.parameters.matrix, population.gradients.matrix)
        return logits

    capture = capture_for(population.parameters.matrix.device)
    return Replayed(step, capture) if capture else step


@torch.inference_mode()
def predict(population: Population, examples: MemberExamples, mix: Tensor | None = None) -> Tensor:
    return torch.cat([population.logits(batch.inputs, mix) for batch in examples.batches(EVALUATION_BATCH)], dim=1)


def evaluate(population: Population, examples: MemberExamples, mix: Tensor | None = None) -> Tensor:
    return losses(predict(population, examples, mix), examples.labels)


def _epoch(examples: MemberExamples, size: int, generators: Sequence[torch.Generator]) -> Iterator[Batch]:
    return examples.shuffled(generators).batches(size, smallest=2)  # batch norm cannot train on one example


def _endless(examples: MemberExamples, size: int, generators: Sequence[torch.Generator]) -> Iterator[Batch]:
    while True:
        yield from _epoch(examples, size, generators)
