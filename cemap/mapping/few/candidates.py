"""A prototype mapper and a semi-supervised one for each concept, as candidates beside the searched ones."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cemap.mapping.design import Candidate
from cemap.mapping.examples import losses
from cemap.mapping.few.constraint import Constraint
from cemap.mapping.few.diagram import compile_diagram
from cemap.mapping.few.folds import Folds, Trial, deal_folds, judge
from cemap.mapping.few.prototypes import prototype_lines
from cemap.mapping.few.semantic import semantic_lines
from cemap.mapping.few.views import View, joined, view_of
from cemap.mapping.mapper import Design, Mapper, MapperCard
from cemap.mapping.tasks import Split, Splits
from cemap.mapping.training import Curves
from cemap.networks.taps import Tap
from cemap.seeds import derive_seed

JOINED = (1, 2, 4)  # the best layer is tried, and the best few together
SEARCHABLE = 15  # validation examples on each side of a concept, below which a search would only fit their noise


def searchable(splits: Splits, concept: str) -> bool:
    """Whether the validation set alone can stop, calibrate and compare this concept's mappers."""
    labels = splits.validation.labels[concept]
    return bool(min((labels == 0).sum(), (labels == 1).sum()) >= SEARCHABLE)


@torch.inference_mode(False)
def few_label_candidates(
    splits: Splits, taps: Sequence[Tap], constraint: Constraint | None, seed: int
) -> list[Candidate]:
    """They learn from the training and validation rows together. Without a constraint there are only prototypes."""
    generator = torch.Generator().manual_seed(derive_seed(seed, "few labels"))
    concepts = list(constraint.concepts if constraint else splits.train.labels)
    pooled = (splits.train, splits.validation)
    folds = deal_folds(torch.cat([_labels(split, concepts) for split in pooled]), generator)
    layers = [view_of(tap, torch.cat([_inputs(split, [tap]) for split in pooled]), generator) for tap in taps]
    views = _best_views(layers, folds, generator)
    lines = {"prototype": [prototype_lines(view, folds) for view in views]}
    if constraint:
        diagrams, cases = [compile_diagram(each) for each in constraint.forbidden], torch.tensor(constraint.cases)
        lines["semantic"] = [semantic_lines(view, folds, diagrams, cases, generator) for view in views]
    candidates = []
    for method, tried in lines.items():
        for index, trials in enumerate(zip(*(judge(each, folds) for each in tried), strict=True)):
            best = min(trials, key=lambda trial: trial.loss)
            candidates.append(Candidate(_mapper(best, index, concepts[index], method, splits, folds), Curves(), None))
    return candidates


def _best_views(layers: Sequence[View], folds: Folds, generator: torch.Generator) -> list[View]:
    """Layers are ranked for all concepts together: a few labels of one concept would rank them by chance."""
    ranked = sorted(layers, key=lambda view: sum(trial.loss for trial in judge(prototype_lines(view, folds), folds)))
    return [joined(ranked[:count], generator) for count in sorted({min(count, len(ranked)) for count in JOINED})]


def _mapper(trial: Trial, index: int, concept: str, method: str, splits: Splits, folds: Folds) -> Mapper:
    view = trial.lines.view
    module = view.linear(trial.lines.weights[-1, index], trial.lines.biases[-1, index])
    # Searched mappers are scored on the validation rows, so their rivals must be.
    rows = slice(len(splits.train.labels[concept]) if searchable(splits, concept) else 0, None)
    scores = _scores("val", trial.logits[rows], folds.labels[rows, index])
    with torch.no_grad():
        logits = trial.calibration.logits(module(_inputs(splits.test, view.taps)))
    scores |= _scores("test", logits, _labels(splits.test, [concept])[:, 0])
    network, design = splits.train.activations.network, Design(method, "linear", 0)
    return Mapper(
        MapperCard(concept, network, view.taps, module.graph.wiring, trial.calibration, design, scores), module
    )


def _scores(part: str, logits: Tensor, labels: Tensor) -> dict[str, float]:
    known = ~labels.isnan()
    logits, labels = logits[known], labels[known].double()
    accuracy = ((logits > 0) == labels).double().mean().item()
    return (
        {f"{part}_loss": losses(logits[None], labels[None]).item(), f"{part}_accuracy": accuracy} if len(labels) else {}
    )


def _inputs(split: Split, taps: Sequence[Tap]) -> Tensor:
    return torch.from_numpy(split.activations.joined(taps))


def _labels(split: Split, concepts: Sequence[str]) -> Tensor:
    return torch.from_numpy(np.stack([split.labels[concept] for concept in concepts], axis=1)).float()
