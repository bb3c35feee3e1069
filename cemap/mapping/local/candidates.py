"""A local mapper for each concept: the head's logit, blended on validation with that of the best mapper so far."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor

from cemap.mapping.calibration import Calibration, logistic_fits
from cemap.mapping.contest import Contest
from cemap.mapping.design import Candidate, leaders
from cemap.mapping.local.training import train_head
from cemap.mapping.mapper import Design, LocalTerm
from cemap.mapping.tasks import Split, held_out_scores, labels_of
from cemap.mapping.training import Curves
from cemap.seeds import derive_seed

LEAST_GAIN = 2.0  # in validation log-likelihood, to be worth the blend's extra weight and the head's time
# A head that ranks validation examples worse than this often reads what comes with a concept, and points at that.
TRUSTED_AUROC, TRUSTED_AUROC_OF_TEXT = 0.9, 0.8
FEWEST_OF_EACH = 5  # validation examples with the concept and without it, for that AUROC to count


def local_candidates(contest: Contest, rivals: list[Candidate]) -> list[Candidate]:
    """The leading rivals also get the head, with no say in their probabilities, so that it can draw their maps."""
    splits, taps, concepts = contest.splits, contest.view.local, list(contest.splits.train.labels)
    if not taps or len(splits.train.activations) < 2 or not len(splits.validation.activations):
        return rivals

    def readings(split: Split) -> list[np.ndarray]:
        return [split.activations.values[tap.name] for tap in taps]

    labels = labels_of(splits.train, concepts)
    rows = (~labels.isnan()).any(dim=1).numpy()
    train = readings(splits.train) if rows.all() else [each[rows] for each in readings(splits.train)]
    head = train_head(
        train, labels[rows], contest.config.local_epochs, derive_seed(contest.seed, "local"), contest.device
    )
    local = {"val": head.logits(readings(splits.validation)), "test": head.logits(readings(splits.test))}
    head, best, found = head.cpu().requires_grad_(False), leaders(rivals), []
    for unit, concept in enumerate(concepts):
        leader, parts = best[concept], {}
        for name, split in (("val", splits.validation), ("test", splits.test)):
            truth = labels_of(split, [concept])[:, 0]
            pooled = leader.out_of_fold if name == "val" else None
            pooled = leader.mapper.logits(split.activations) if pooled is None else pooled
            parts[name] = (
                torch.stack([pooled, local[name][:, unit].double()], dim=1)[~truth.isnan()],
                truth[~truth.isnan()],
            )
        least = TRUSTED_AUROC_OF_TEXT if taps[0].padding else TRUSTED_AUROC
        term = LocalTerm(taps, unit, 0.0, _auroc(parts["val"][0][:, 1], parts["val"][1]) >= least)
        best[concept] = replace(
            leader, mapper=replace(leader.mapper, card=replace(leader.mapper.card, local=term), head=head)
        )
        rivals = [best[concept] if rival is leader else rival for rival in rivals]
        if len(parts["val"][1]):
            found.append(_blended(best[concept], term, parts))
    return rivals + found


def _blended(leader: Candidate, term: LocalTerm, parts: dict[str, tuple[Tensor, Tensor]]) -> Candidate:
    """`parts` has the leader's logits beside the head's, and the labels."""
    (logits, truth), card = parts["val"], leader.mapper.card
    # Both logits, the leader's alone, and the head's alone. A negative weight could only fit noise.
    used = torch.tensor([[1.0, 1.0], [1.0, 0.0], [0.0, 1.0]])
    lines, losses = logistic_fits(logits * used[:, None], truth.expand(3, -1))
    chosen = 2 if lines[0, 0] < 0 <= lines[0, 1] else 0 if lines[0, :2].min() >= 0 else 1
    pooled, slope, intercept = lines[chosen].tolist()
    blends = {name: (x @ lines[chosen, :2], labels) for name, (x, labels) in parts.items()}
    scores = held_out_scores(blends, Calibration(1.0, intercept))
    calibration = Calibration(pooled * card.calibration.slope, pooled * card.calibration.intercept + intercept)
    design = Design("local", f"with {card.design.method}" if pooled else "alone", 0)
    card = replace(card, calibration=calibration, design=design, scores=scores, local=replace(term, slope=slope))
    # The leader may have been scored on other rows, so the two are compared by what the blend gains on these.
    gain = (losses[1] - losses[chosen]).item() - LEAST_GAIN / len(truth)
    return Candidate(
        replace(leader.mapper, card=card), Curves(), None, leader.expected_loss - gain - scores["val_loss"]
    )


def _auroc(logits: Tensor, truth: Tensor) -> float:
    having, lacking = logits[truth == 1], logits[truth == 0].sort().values
    if min(len(having), len(lacking)) < FEWEST_OF_EACH:
        return 0.0
    return torch.searchsorted(lacking, having).double().mean().item() / len(lacking)
