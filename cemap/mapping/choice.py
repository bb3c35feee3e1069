"""Choosing the layers that each concept's mapper reads.

A ridge probe is fitted to each tap by itself, so only one tap is ever standardised in memory. Taps are then added
greedily, for as long as a logistic mix of their probes lowers the loss on validation and the width allows.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from cemap.mapping.calibration import logistic_fit
from cemap.mapping.tasks import Split, standardisation
from cemap.networks.taps import Tap

MOST_EXAMPLES = 2000  # that a probe is fitted to
MOST_WIDTH = 4096  # of a mapper's input, unless one tap alone is wider
PENALTIES = (0.03, 0.3, 3.0)  # times the tap's width
LEAST_GAIN = 1.0  # in validation log-likelihood; what one more coefficient gains by chance


def choose_taps(train: Split, validation: Split, candidates: Sequence[Tap]) -> dict[str, tuple[Tap, ...]]:
    """Every example must be labelled for every concept."""
    if len(candidates) == 1:
        return dict.fromkeys(train.labels, tuple(candidates))
    targets, truths = (
        torch.from_numpy(np.column_stack(list(each.labels.values()))).float() for each in (train, validation)
    )
    probes = {
        tap: _probe(*(torch.from_numpy(each.activations.values[tap.name]) for each in (train, validation)), targets)
        for tap in candidates
    }
    widths = {tap: train.activations.values[tap.name].shape[1] for tap in candidates}
    chosen = {}
    for number, concept in enumerate(train.labels):
        truth = truths[:, number]
        best = {tap: min(each[..., number], key=lambda p: _loss([p], truth)) for tap, each in probes.items()}
        taps: list[Tap] = []
        loss = np.inf
        while room := [
            tap
            for tap in candidates
            if tap not in taps and (not taps or sum(map(widths.__getitem__, [*taps, tap])) <= MOST_WIDTH)
        ]:
            losses = [_loss([best[each] for each in (*taps, tap)], truth) for tap in room]
            if taps and min(losses) > loss - LEAST_GAIN:
                break
            loss = min(losses)
            taps.append(room[losses.index(loss)])
        chosen[concept] = tuple(tap for tap in candidates if tap in taps)
    return chosen


def _probe(train: Tensor, validation: Tensor, targets: Tensor) -> Tensor:
    """Predictions (penalties, validation examples, concepts), solved in whichever form is the smaller."""
    train, targets = train[:MOST_EXAMPLES], targets[:MOST_EXAMPLES]
    mean, spread = standardisation(train)
    x, y = (train - mean) / spread, targets - targets.mean(dim=0)
    is_wide = x.shape[1] > len(x)
    gram = (x @ x.T if is_wide else x.T @ x).double()
    weights = []
    for penalty in PENALTIES:
        factor = torch.linalg.cholesky(gram + penalty * x.shape[1] * torch.eye(len(gram)))
        solved = torch.cholesky_solve((y if is_wide else x.T @ y).double(), factor).float()
        weights.append(x.T @ solved if is_wide else solved)
    return (validation - mean) / spread @ torch.stack(weights)


def _loss(predictions: Sequence[Tensor], truth: Tensor) -> float:
    return logistic_fit(torch.stack(list(predictions), dim=1), truth, tolerance=1e-2)[1] * len(truth)
