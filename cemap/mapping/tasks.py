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

Taps = tuple[Tap, ...] | Mapping[str, tuple[Tap, ...]]  # for all, or by concept; those of one problem must agree


@dataclass(frozen=True)
class Split:
    activations: Activations
    labels: Mapping[str, np.ndarray]  # concept -> (n,)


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


def _scales(train: Split, taps: Sequence[Tap]) -> tuple[Tensor, Tensor]:
    """Tap by tap, since layers may differ in scale by orders of magnitude."""
    means, spreads = zip(
        *(standardisation(torch.from_numpy(train.activations.values[tap.name])) for tap in taps), strict=True
    )
    return torch.cat(means), torch.cat(spreads)


class Tasks:
    """Each concept of each problem, with its standardised examples."""

    def __init__(self, problems: Sequence[Splits], taps: Taps, device: torch.device) -> None:
        self.taps = [taps[next(iter(each.train.labels))] if isinstance(taps, Mapping) else taps for each in problems]
        (self.network,) = {split.activations.network for problem in problems for split in vars(problem).values()}
        self.concepts = [concept for problem in problems for concept in problem.train.labels]
        self.problems = [number for number, problem in enumerate(problems) for _ in problem.train.labels]
        self.scales = [_scales(problem.train, own) for problem, own in zip(problems, self.taps, strict=True)]
        self.train = self._examples([problem.train for problem in problems], device)
        self.validation = self._examples([problem.validation for problem in problems], device)
        self.test = self._examples([problem.test for problem in problems], device)

    def finish(self, population: Population, entries: Sequence[Entry], calibrated: bool) -> Iterator[Mapper]:
        owners = [entry.task for entry in entries]
        held_out = {"val": self.validation.subset(owners), "test": self.test.subset(owners)}
        held_out = {name: examples for name, examples in held_out.items() if examples.rows.shape[1]}
        logits = {name: predict(population, examples).cpu().clone() for name, examples in held_out.items()}
        labels = {name: examples.labels.cpu() for name, examples in held_out.items()}
        for member, entry in enumerate(entries):
            calibration = calibrate(logits["val"][member], labels["val"][member]) if calibrated else Calibration()
            scores = {}
            for name in held_out:
                own, truth = calibration.logits(logits[name][member]), labels[name][member].double()
                scores[f"{name}_loss"] = losses(own[None], truth[None]).nan_to_num(torch.inf).item()
                scores[f"{name}_accuracy"] = ((own > 0) == truth).double().mean().item()
            concept, problem = self.concepts[entry.task], self.problems[entry.task]
            graph = population.export(member).narrowed(len(self.scales[problem][0]))
            card = MapperCard(
                concept, self.network, self.taps[problem], graph.wiring, calibration, entry.design, scores
            )
            yield Mapper(card, MapperModule(graph, *self.scales[problem]))

    def _examples(self, splits: Sequence[Split], device: torch.device) -> Examples:
        """A narrower input is filled up with zeros, so that mappers of different layers still train together."""
        inputs = torch.zeros(len(splits), len(splits[0].activations), max(len(mean) for mean, _ in self.scales))
        for own, split, taps, (mean, spread) in zip(inputs, splits, self.taps, self.scales, strict=True):
            own[:, : len(mean)] = (torch.from_numpy(split.activations.joined(taps)) - mean) / spread
        rows = torch.arange(inputs.shape[:2].numel()).view(inputs.shape[:2])[self.problems]
        labels = torch.from_numpy(np.stack([labels for split in splits for labels in split.labels.values()]))
        return Examples(inputs.flatten(0, 1).to(device), rows.to(device), labels.to(device, inputs.dtype))
