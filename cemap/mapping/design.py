"""The whole protocol for some concepts: search, stack the learned cells, train the baselines, and score them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import torch

from cemap.mapping.blueprints import Blueprint, cell_stack, manual_stack
from cemap.mapping.config import SearchConfig
from cemap.mapping.engine.population import Population
from cemap.mapping.mapper import Design, Mapper
from cemap.mapping.search.methods import search_cells
from cemap.mapping.tasks import Entry, Splits, Tasks
from cemap.mapping.training import Curves, train_population
from cemap.networks.taps import Tap
from cemap.seeds import derive_seed

SEARCH_NAMES = {
    "first_order": ("darts", 1),
    "second_order": ("darts", 2),
    "xnas": ("xnas", None),
    "random": ("random", None),
}


@dataclass(frozen=True)
class Candidate:
    mapper: Mapper
    curves: Curves
    search_curves: Curves | None
    optimism: float = 0.0  # by how much its validation loss is expected to flatter it
    out_of_fold: torch.Tensor | None = None  # its logits for the validation examples, if it was trained on them too

    @property
    def concept(self) -> str:
        return self.mapper.card.concept

    @property
    def expected_loss(self) -> float:
        return self.mapper.card.scores["val_loss"] + self.optimism


def design_mappers(
    problems: Sequence[Splits],
    taps: tuple[Tap, ...],
    config: SearchConfig,
    seed: int,
    device: torch.device,
    *,
    calibrated: bool,
    on_step: Callable[[], object] = lambda: None,
    bars: Mapping[str, float] | None = None,
) -> list[Candidate]:
    """Every candidate for every labelled concept. The problems must have the same numbers of examples.

    `on_step` is called `config.steps` times. A candidate with a validation loss above its concept's bar is left out.
    """
    tasks = Tasks(problems, taps, device)
    members = [(task, trial) for task in range(len(tasks.concepts)) for trial in range(config.trials)]
    inputs = tasks.train.table.shape[1]

    def fit(blueprint: Blueprint, entries: Sequence[Entry]) -> list[Candidate]:
        owners, designs = [entry.task for entry in entries], [entry.design for entry in entries]
        seeds = [
            derive_seed(seed, tasks.concepts[task], each.trial, each.method, each.order or 0, each.architecture)
            for task, each in zip(owners, designs, strict=True)
        ]
        population = Population(blueprint, seeds, tasks.train.table, [each.cell or () for each in designs])
        train, validation = tasks.train.subset(owners), tasks.validation.subset(owners)
        outcome = train_population(population, train, validation, config, config.epochs, config.patience)
        mappers = tasks.finish(population, entries, calibrated, bars or {})
        found = [Candidate(mapper, outcome.curves[n], entries[n].search_curves) for n, mapper in mappers]
        on_step()
        return found

    learned = []
    owners = [task for task, _ in members]
    for search in config.searches:
        seeds = [derive_seed(seed, tasks.concepts[task], trial, search) for task, trial in members]
        found = search_cells(search, tasks.train.subset(owners), tasks.validation.subset(owners), seeds, config)
        learned += [(*member, *SEARCH_NAMES[search], *each) for member, each in zip(members, found, strict=True)]
        on_step()
    candidates = []
    for depth, width in config.stack_widths.items() if learned else ():
        name = "1 cell" if depth == 1 else f"{depth} cells"
        entries = [
            Entry(task, Design(method, name, trial, order, cell), curves)
            for task, trial, method, order, cell, curves in learned
        ]
        candidates += fit(cell_stack(config.space, [width] * depth, inputs), entries)
    for name, baseline in config.baselines.items():
        entries = [Entry(task, Design("manual", name, trial)) for task, trial in members]
        candidates += fit(manual_stack(baseline, inputs), entries)
    return candidates


def leaders(candidates: Sequence[Candidate]) -> dict[str, Candidate]:
    """For each concept, the candidate with the least validation loss, allowing for optimism."""
    best: dict[str, Candidate] = {}
    for candidate in candidates:
        if candidate.concept not in best or candidate.expected_loss < best[candidate.concept].expected_loss:
            best[candidate.concept] = candidate
    return best


def select(candidates: Sequence[Candidate]) -> list[Mapper]:
    return [leader.mapper for leader in leaders(candidates).values()]
