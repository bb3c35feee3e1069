"""Labelled activations as a population's examples, and its trained members as scored mappers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from cemap.mapping.calibration import Calibration, calibrate
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import MemberExamples, losses
from cemap.mapping.mapper import Design, Mapper, MapperCard, MapperModule
from cemap.mapping.training import Curves, predict
from cemap.networks.taps import Activations, Tap


@dataclass(frozen=True)
class Split:
    activations: Activations
    labels: Mapping[str, np.ndarray]  # concept -> (n,)


@dataclass(frozen=True)
class Splits:
    train: Split
    validation: Split
    test: Split

    @property
    def parts(self) -> tuple[Split, Split, Split]:
        return self.train, self.validation, self.test


@dataclass(frozen=True)
class Entry:
    """A mapper that is yet to be trained."""

    task: int
    design: Design
    search_curves: Curves | None = None


def standardisation(train: Tensor) -> tuple[Tensor, Tensor]:
    mean = train.mean(dim=0)
    spread = (train - mean).square_().sum(dim=0).div_(len(train) - 1).sqrt_()  # several times as fast as `std`
    # The floor keeps a unit that hardly fired in training from being magnified when it does fire.
    return mean, spread.clamp(min=0.1 * spread.mean().item() + 1e-6)


def scales_of(train: Split, taps: Sequence[Tap]) -> tuple[Tensor, Tensor]:
    """Tap by tap, since layers may differ in scale by orders of magnitude."""
    means, spreads = zip(
        *(standardisation(torch.from_numpy(train.activations.values[tap.name])) for tap in taps), strict=True
    )
    return torch.cat(means), torch.cat(spreads)


def inputs_of(split: Split, taps: Sequence[Tap], most: int | None = None) -> Tensor:
    """A copy."""
    return torch.from_numpy(split.activations.take(slice(most)).joined(taps))


def labels_of(split: Split, concepts: Sequence[str]) -> Tensor:
    """(examples, concepts)"""
    return torch.from_numpy(np.stack([split.labels[concept] for concept in concepts], axis=1)).float()


def held_out_scores(parts: Mapping[str, tuple[Tensor, Tensor]], calibration: Calibration) -> dict[str, float]:
    """From each part's raw logits and labels. An empty part has no scores."""
    scores = {}
    for name, (raw, labels) in parts.items():
        if len(labels):
            logits, truth = calibration.logits(raw), labels.double()
            scores[f"{name}_loss"] = losses(logits[None], truth[None]).nan_to_num(torch.inf).item()
            scores[f"{name}_accuracy"] = ((logits > 0) == truth).double().mean().item()
    return scores


class Tasks:
    """Each concept of each problem, with its standardised examples."""

    def __init__(self, problems: Sequence[Splits], taps: tuple[Tap, ...], device: torch.device) -> None:
        self.taps = taps
        (self.network,) = {split.activations.network for problem in problems for split in problem.parts}
        self.concepts = [concept for problem in problems for concept in problem.train.labels]
        self.problems = [number for number, problem in enumerate(problems) for _ in problem.train.labels]
        self.scales = [scales_of(problem.train, taps) for problem in problems]
        self.train = self._examples([problem.train for problem in problems], device)
        self.validation = self._examples([problem.validation for problem in problems], device)
        self.test = self._examples([problem.test for problem in problems], device)

    def finish(
        self, population: Population, entries: Sequence[Entry], calibrated: bool, bars: Mapping[str, float]
    ) -> Iterator[tuple[int, Mapper]]:
        """Each member's number and mapper, unless its validation loss is above the bar for its concept."""
        owners = [entry.task for entry in entries]
        held_out = {"val": self.validation.subset(owners), "test": self.test.subset(owners)}
        held_out = {name: examples for name, examples in held_out.items() if examples.rows.shape[1]}
        logits = {name: predict(population, examples).cpu().clone() for name, examples in held_out.items()}
        labels = {name: examples.labels.cpu() for name, examples in held_out.items()}
        calibrations = calibrate(logits["val"], labels["val"]) if calibrated else [Calibration()] * len(entries)
        for member, (entry, calibration) in enumerate(zip(entries, calibrations, strict=True)):
            scores = held_out_scores(
                {name: (logits[name][member], labels[name][member]) for name in logits}, calibration
            )
            if scores["val_loss"] > bars.get(concept := self.concepts[entry.task], torch.inf):
                continue
            graph = population.export(member)
            card = MapperCard(concept, self.network, self.taps, graph.wiring, calibration, entry.design, scores)
            yield member, Mapper(card, MapperModule(graph, *self.scales[self.problems[entry.task]]))

    def _examples(self, splits: Sequence[Split], device: torch.device) -> MemberExamples:
        pairs = zip(splits, self.scales, strict=True)
        inputs = torch.stack([inputs_of(split, self.taps).sub_(mean).div_(spread) for split, (mean, spread) in pairs])
        rows = torch.arange(inputs.shape[:2].numel()).view(inputs.shape[:2])[self.problems]
        labels = torch.from_numpy(np.stack([labels for split in splits for labels in split.labels.values()]))
        return MemberExamples(inputs.flatten(0, 1).to(device), rows.to(device), labels.to(device, inputs.dtype))
