"""The whole protocol for some concepts: search, stack the learned cells, train the baselines, and score them all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.mapping.batches import Batch
from cemap.mapping.blueprints import cell_stack, manual_stack
from cemap.mapping.calibration import Calibration, calibrate
from cemap.mapping.darts import search_cells
from cemap.mapping.fitting import Curves, fit
from cemap.mapping.mapper import Design, Mapper, MapperCard, MapperModule
from cemap.mapping.population import Population
from cemap.mapping.protocol import Protocol
from cemap.networks.taps import Activations, Tap
from cemap.seeds import derive_seed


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
class Candidate:
    mapper: Mapper
    curves: Curves
    search_curves: Curves | None


def design_mappers(
    splits: Splits,
    taps: tuple[Tap, ...],
    protocol: Protocol,
    seed: int,
    device: torch.device,
    *,
    calibrated: bool,
    on_step: Callable[[], None] = lambda: None,
) -> list[Candidate]:
    """Every candidate for every labelled concept. `on_step` is called `protocol.steps` times."""
    members = [(concept, trial) for concept in splits.train.labels for trial in range(protocol.trials)]
    inputs = {name: torch.from_numpy(split.activations.joined(taps)) for name, split in vars(splits).items()}
    mean, spread = _standardisation(inputs["train"])

    def stacked(name: str) -> Batch:
        labels = np.stack([getattr(splits, name).labels[concept] for concept, _ in members])
        standardised = ((inputs[name] - mean) / spread).to(device)
        return Batch(standardised.repeat(len(members), 1, 1), torch.from_numpy(labels).float().to(device))

    def seeds(*purpose: str | int) -> list[int]:
        return [derive_seed(seed, concept, trial, *purpose) for concept, trial in members]

    def finish(population: Population, member: int, design: Design) -> Mapper:
        concept = members[member][0]
        layers, chain = population.export(member)
        module = MapperModule(chain, mean, spread)
        with torch.no_grad():
            logits = {name: module(inputs[name]) for name in ("validation", "test")}
        truth = {name: torch.tensor(getattr(splits, name).labels[concept]) for name in logits}
        calibration = calibrate(logits["validation"], truth["validation"]) if calibrated else Calibration()
        scores = _scores("val", logits["validation"], truth["validation"], calibration)
        scores |= _scores("test", logits["test"], truth["test"], calibration)
        network = splits.train.activations.network
        return Mapper(MapperCard(concept, network, taps, layers, calibration, design, scores), module)

    train, validation = stacked("train"), stacked("validation")
    candidates = []
    for order in protocol.orders:
        cells, search_curves = search_cells(train, validation, seeds("search", order), order, protocol)
        on_step()
        for depth in protocol.cells:
            own = seeds("stack", order, depth)
            population = Population(cell_stack([protocol.width] * depth), len(mean), own, device, cells)
            for member, curves in enumerate(fit(population, train, validation, own, protocol)):
                name = "1 cell" if depth == 1 else f"{depth} cells"
                design = Design("darts", name, members[member][1], order, cells[member])
                candidates.append(Candidate(finish(population, member, design), curves, search_curves[member]))
            on_step()
    for name, baseline in protocol.baselines.items():
        own = seeds("manual", name)
        population = Population(manual_stack(baseline, len(mean)), len(mean), own, device)
        for member, curves in enumerate(fit(population, train, validation, own, protocol)):
            design = Design("manual", name, members[member][1])
            candidates.append(Candidate(finish(population, member, design), curves, None))
        on_step()
    return candidates


def select(candidates: Sequence[Candidate]) -> list[Mapper]:
    """For each concept, the mapper with the least validation loss."""
    by_concept: dict[str, list[Mapper]] = {}
    for candidate in candidates:
        by_concept.setdefault(candidate.mapper.card.concept, []).append(candidate.mapper)
    return [min(mappers, key=lambda mapper: mapper.card.scores["val_loss"]) for mappers in by_concept.values()]


def _standardisation(train: Tensor) -> tuple[Tensor, Tensor]:
    spread = train.std(dim=0)
    # The floor keeps a unit that hardly fired in training from being magnified when it does fire.
    return train.mean(dim=0), spread.clamp(min=0.1 * spread.mean().item() + 1e-6)


def _scores(prefix: str, logits: Tensor, labels: Tensor, calibration: Calibration) -> dict[str, float]:
    logits = calibration.slope * logits + calibration.intercept
    return {
        f"{prefix}_loss": binary_cross_entropy_with_logits(logits, labels.float()).item(),
        f"{prefix}_accuracy": ((logits > 0) == labels).double().mean().item(),
    }
