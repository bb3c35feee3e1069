"""Labelled activations as a population's examples, and its trained members as scored mappers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cemap.mapping.calibration import Calibration, calibrate
from cemap.mapping.examples import Examples, losses
from cemap.mapping.mapper import Design, Mapper, MapperCard, MapperModule
from cemap.mapping.population import Population
from cemap.mapping.training import Curves, predict
from cemap.networks.taps import Activations, Tap


@dataclass(frozen=True)
class Split:
    activations: Activations
    labels: Mapping[str, np.ndarray]  # concept -> bool (n,)


@dataclass(frozen=True)
class Splits:
    train: Split
    validation: Split
    test: Split


@dataclass(frozen=True)
class Entry:
    """A mapper that is yet to be trained."""

    task: int
    design: Design
    search_curves: Curves | None = None


def standardisation(train: Tensor) -> tuple[Tensor, Tensor]:
    spread = train.std(dim=0)
    # The floor keeps a unit that hardly fired in training from being magnified when it does fire.
    return train.mean(dim=0), spread.clamp(min=0.1 * spread.mean().item() + 1e-6)


class Tasks:
    """Each concept of each problem, with its standardised examples."""

    def __init__(self, problems: Sequence[Splits], taps: tuple[Tap, ...], device: torch.device) -> None:
        self.taps = taps
        (self.network,) = {split.activations.network for problem in problems for split in vars(problem).values()}
        self.concepts = [concept for problem in problems for concept in problem.train.labels]
        self.problems = [number for number, problem in enumerate(problems) for _ in problem.train.labels]
        self.scales = [standardisation(self._inputs(problem.train)) for problem in problems]
        self.train = self._examples([problem.train for problem in problems], device)
        self.validation = self._examples([problem.validation for problem in problems], device)
        self.test = self._examples([problem.test for problem in problems], device)

    def finish(self, population: Population, entries: Sequence[Entry], calibrated: bool) -> Iterator[Mapper]:
        owners = [entry.task for entry in entries]
        held_out = {"val": self.validation.subset(owners), "test": self.test.subset(owners)}
        logits = {name: predict(population, examples).cpu().clone() for name, examples in held_out.items()}
        labels = {name: examples.labels.cpu() for name, examples in held_out.items()}
        for member, entry in enumerate(entries):
            calibration = calibrate(logits["val"][member], labels["val"][member]) if calibrated else Calibration()
            scores = {}
            for name in held_out:
                own, truth = calibration.logits(logits[name][member]), labels[name][member].double()
                scores[f"{name}_loss"] = losses(own[None], truth[None]).nan_to_num(torch.inf).item()
                scores[f"{name}_accuracy"] = ((own > 0) == truth).double().mean().item()
            graph = population.export(member)
            concept = self.concepts[entry.task]
            card = MapperCard(concept, self.network, self.taps, graph.wiring, calibration, entry.design, scores)
            yield Mapper(card, MapperModule(graph, *self.scales[self.problems[entry.task]]))

    def _inputs(self, split: Split) -> Tensor:
        return torch.from_numpy(split.activations.joined(self.taps))

    def _examples(self, splits: Sequence[Split], device: torch.device) -> Examples:
        inputs = torch.stack(
            [(self._inputs(s) - mean) / spread for s, (mean, spread) in zip(splits, self.scales, strict=True)]
        )
        rows = torch.arange(inputs.shape[:2].numel()).view(inputs.shape[:2])[self.problems]
        labels = torch.from_numpy(np.stack([labels for split in splits for labels in split.labels.values()]))
        return Examples(inputs.flatten(0, 1).to(device), rows.to(device), labels.to(device, inputs.dtype))
