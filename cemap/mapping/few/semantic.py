"""Linear mappers for all concepts at once, trained on the labels and on a semantic loss (Xu et al. 2018).

That loss is minus the log of the probability that an input's concepts, drawn independently from the mappers, agree
with the ontology and with what the network said of the input. It needs no labels. On its own it is often least when
one concept simply copies the network's output, so each concept is also anchored to its share of the labels.
"""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.mapping.engine.adam import Adam
from cemap.mapping.few.diagram import Diagram
from cemap.mapping.few.folds import FOLDS, Folds, Lines
from cemap.mapping.few.projections import Projection

STEPS, LABELS_ONLY, RAMP = 100, 20, 30
BATCH = 256
LEARNING_RATE = 0.15
DECAY, BIAS_DECAY = 0.02, 0.25  # precisions of Gaussian priors
WHITENING_FLOOR = 0.01
DOUBT = 0.01  # added to the probability, since the network is sometimes wrong
STRENGTH, ROW_STRENGTH = 300, 0.3  # the weight of all rows' semantic loss, and at most of one's. A label's is 1
ANCHOR = 3.0  # how firmly each concept's share of all rows is held to its share of the labels


def semantic_loss(probabilities: Tensor, diagrams: Sequence[Diagram], cases: Tensor) -> Tensor:
    """(concepts, mappers, rows) -> (mappers, rows). Each row is held to the diagram of its case."""
    agreement = torch.empty_like(probabilities[0])
    for case in cases.unique().tolist():
        in_case = probabilities[:, :, cases == case]
        agreement[:, cases == case] = diagrams[case].probability(in_case.flatten(1)).view_as(in_case[0])
    return -((agreement + DOUBT) / (1 + DOUBT)).log()


@torch.enable_grad()
def semantic_lines(
    projection: Projection, folds: Folds, diagrams: Sequence[Diagram], cases: Tensor, generator: torch.Generator
) -> Lines:
    """`cases` covers the first rows."""
    scale = (projection.points.square().mean(dim=0) + WHITENING_FLOOR).rsqrt()  # only to speed up the descent
    points, trains = projection.points * scale, folds.trains
    labelled = (~trains).any(dim=0).nonzero()[:, 0]
    known = ~folds.labels.isnan().T[:, None] & trains  # (concepts, mappers, rows)
    labels = folds.labels.nan_to_num().T[:, None].expand_as(known)
    counts, positives = known.sum(dim=2), (labels * known).sum(dim=2)
    lines = torch.zeros(len(known), FOLDS + 1, points.shape[1] + 1, requires_grad=True)
    optimiser = Adam(lines, LEARNING_RATE, betas=(0.8, 0.99))
    strength = min(STRENGTH, ROW_STRENGTH * len(cases))
    for step in range(STEPS):
        weights, biases = lines[..., :-1], lines[..., -1:]
        rows = labelled[torch.randperm(len(labelled), generator=generator)[:BATCH]]
        logits = weights @ points[rows].T + biases
        loss = binary_cross_entropy_with_logits(logits, labels[..., rows], known[..., rows].float(), reduction="sum")
        loss = loss * len(labelled) / len(rows)
        loss = loss + (DECAY * (weights * scale).square().sum() + BIAS_DECAY * biases.square().sum()) / 2
        if step >= LABELS_ONLY:
            rows = torch.randperm(len(cases), generator=generator)[:BATCH]
            probabilities = (weights @ points[rows].T + biases).sigmoid()
            disagreement = (semantic_loss(probabilities, diagrams, cases[rows]) * trains[:, rows]).mean(dim=1).sum()
            share = probabilities.mean(dim=2).clamp(1e-4, 1 - 1e-4)
            drift = -((positives + 1) * share.log() + (counts - positives + 1) * (1 - share).log()).sum()
            loss = loss + min(1, (step - LABELS_ONLY + 1) / RAMP) * (strength * disagreement + ANCHOR * drift)
        optimiser.rate = LEARNING_RATE * min(1, 2 * (1 - step / STEPS))
        optimiser.step(lines.detach(), *torch.autograd.grad(loss, lines))
    lines = lines.detach().transpose(0, 1)
    return Lines(projection, lines[..., :-1] * scale, lines[..., -1])
