"""A prototype mapper and a semi-supervised one for each concept, as candidates beside the searched ones."""

from collections.abc import Sequence

import torch
from torch import Tensor

from cemap.mapping.contest import Contest
from cemap.mapping.design import Candidate
from cemap.mapping.examples import losses
from cemap.mapping.few.diagram import compile_diagram
from cemap.mapping.few.folds import Folds, Trial, deal_folds, judge
from cemap.mapping.few.projections import Projection, joined, project
from cemap.mapping.few.prototypes import prototype_lines
from cemap.mapping.few.semantic import semantic_lines
from cemap.mapping.mapper import Design, Mapper, MapperCard
from cemap.mapping.tasks import Splits, inputs_of, labels_of
from cemap.mapping.training import Curves
from cemap.seeds import derive_seed

JOINED = (1, 2, 4)  # the best layer is tried, and the best few together


@torch.inference_mode(False)
def few_label_candidates(contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
    """They learn from the training and validation rows together. Without a constraint there are only prototypes.

    They race even where a rival is faultless on validation, since more examples let them be calibrated to be surer.
    """
    splits, taps, constraint = contest.splits, contest.view.taps, contest.constraint
    concepts = list(constraint.concepts) if constraint else contest.undecided([])
    if not (contest.few and concepts):
        return rivals
    generator = torch.Generator().manual_seed(derive_seed(contest.seed, "few labels"))
    pooled = (splits.train, splits.validation)
    folds = deal_folds(torch.cat([labels_of(split, concepts) for split in pooled]), generator)
    layers = [project(tap, torch.cat([inputs_of(split, [tap]) for split in pooled]), generator) for tap in taps]
    projections = _best_projections(layers, folds, generator) if contest.view.choose else [joined(layers, generator)]
    lines = {"prototype": [prototype_lines(projection, folds) for projection in projections]}
    if constraint:
        diagrams, cases = [compile_diagram(each) for each in constraint.forbidden], torch.tensor(constraint.cases)
        lines["semantic"] = [
            semantic_lines(projection, folds, diagrams, cases, generator) for projection in projections
        ]
    candidates = list(rivals)
    for method, tried in lines.items():
        bars = contest.bars(candidates)
        for index, trials in enumerate(zip(*(judge(each, folds) for each in tried), strict=True)):
            best = min(trials, key=lambda trial: trial.loss)
            if best.loss > bars.get(concepts[index], torch.inf):
                continue
            mapper = _mapper(best, index, concepts[index], method, splits, folds)
            candidates.append(
                Candidate(mapper, Curves(), None, out_of_fold=best.logits[len(splits.train.activations) :])
            )
    return candidates


def _best_projections(layers: Sequence[Projection], folds: Folds, generator: torch.Generator) -> list[Projection]:
    """Layers are ranked for all concepts together: a few labels of one concept would rank them by chance."""
    ranked = sorted(
        layers, key=lambda projection: sum(trial.loss for trial in judge(prototype_lines(projection, folds), folds))
    )
    return [joined(ranked[:count], generator) for count in sorted({min(count, len(ranked)) for count in JOINED})]


def _mapper(trial: Trial, index: int, concept: str, method: str, splits: Splits, folds: Folds) -> Mapper:
    projection = trial.lines.projection
    module = projection.linear(trial.lines.weights[-1, index], trial.lines.biases[-1, index])
    scores = _scores("val", trial.logits, folds.labels[:, index])
    if len(splits.test.activations):
        with torch.no_grad():
            logits = trial.calibration.logits(module(inputs_of(splits.test, projection.taps)))
        scores |= _scores("test", logits, labels_of(splits.test, [concept])[:, 0])
    network, design = splits.train.activations.network, Design(method, "linear", 0)
    return Mapper(
        MapperCard(concept, network, projection.taps, module.graph.wiring, trial.calibration, design, scores), module
    )


def _scores(part: str, logits: Tensor, labels: Tensor) -> dict[str, float]:
    known = ~labels.isnan()
    logits, labels = logits[known], labels[known].double()
    accuracy = ((logits > 0) == labels).double().mean().item()
    return (
        {f"{part}_loss": losses(logits[None], labels[None]).item(), f"{part}_accuracy": accuracy} if len(labels) else {}
    )
