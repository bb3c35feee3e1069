"""Fitting a network's response to concepts, from labelled inputs and its scores on them.

The logits are regressed on all the concepts together, so a concept is not credited with what another labelled one does.
It could still be credited with an unlabelled cause that comes with it. So each input is paired with its twin: the
input that looks the most like it to an early layer, among those with the other label. If the concept matters, twins
differ by at least half of what the regression expects, since a twin lies no nearer than the boundary between the labels.
If it only comes with a cause, twins share that cause and hardly differ, and the concept's effect is scaled down.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch.nn.functional import silu

from cemap.explain.justifier import Justifier
from cemap.explain.reliance.changes import Changes, find_clashes
from cemap.explain.reliance.response import Curves, Response, logits_of
from cemap.labels.attributes import Attribute
from cemap.mapping.engine.adam import Adam

MEMBERS, WIDTH = 5, 24
STEPS, BATCH, RATE = 300, 128, 0.04
PENALTY = 0.3  # over the root of the number of inputs
TWINS = 150  # for each side of each concept
DOUBTED = 0.2  # a label to which its mapper gives less than this may be wrong, and would make a false twin
FADINGS = (0, 0.25, 0.5, 1)  # for a move as large as the usual logits' spread


def fit_response(
    justifier: Justifier,
    attributes: Sequence[Attribute],
    labels: np.ndarray,
    readings: np.ndarray,
    scores: np.ndarray,
    looks: np.ndarray,
) -> Response:
    """`labels` and the mappers' `readings` are (inputs, concepts). `looks` are an early layer's activations."""
    worlds, logits = np.where(np.isnan(labels), readings, labels).astype(float), logits_of(justifier.outputs, scores)
    rates, clashes = worlds.mean(axis=0), find_clashes(justifier, attributes, labels)
    curves = Curves(*_regress(worlds, logits), np.zeros(logits.shape[1]), np.ones_like(rates), rates, clashes)
    credible = np.abs(worlds - readings) < 1 - DOUBTED
    columns = [[justifier.concepts.index(concept) for concept in each.concepts] for each in attributes]
    curves = _checked_on_twins(curves, columns, worlds, credible, logits, looks)
    return Response(curves, Changes(justifier.concepts, attributes, rates, clashes), justifier.outputs)


@torch.inference_mode(False)
@torch.enable_grad()
def _regress(worlds: np.ndarray, logits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The loss is the error's logarithm, so that the penalty on each concept counts for less where there is less noise."""
    (count, concepts), outputs = worlds.shape, logits.shape[1]
    centre, mean, spread = worlds.mean(axis=0), logits.mean(axis=0), max(math.sqrt(logits.var(axis=0).mean()), 1e-6)
    x, y = torch.tensor(2 * (worlds - centre)).float(), torch.tensor((logits - mean) / spread).float()
    random = torch.Generator().manual_seed(0)
    resamples = torch.randint(count, (MEMBERS, count), generator=random)
    shapes = [(concepts, WIDTH), (1, WIDTH), (WIDTH, outputs), (1, outputs)]
    scales = [concepts**-0.5, 0.5, 0.1, 0]
    weights = torch.cat(
        [scale * torch.randn(MEMBERS, a * b, generator=random) for (a, b), scale in zip(shapes, scales, strict=True)], 1
    ).requires_grad_()

    def parts() -> list[torch.Tensor]:
        flat = weights.split([a * b for a, b in shapes], dim=1)
        return [each.unflatten(1, shape) for each, shape in zip(flat, shapes, strict=True)]

    adam = Adam(weights.detach(), RATE)
    for step in range(STEPS):
        rows = resamples[:, torch.randint(count, (BATCH,), generator=random)]
        first, first_bias, second, second_bias = parts()
        errors = torch.baddbmm(second_bias, silu(torch.baddbmm(first_bias, x[rows], first)), second) - y[rows]
        penalty = first.norm(dim=2).sum() + second.square().sum() / (2 * outputs)
        loss = errors.square().mean(dim=(1, 2)).add(0.01).log().sum() / 2 + PENALTY / math.sqrt(count) * penalty
        adam.rate = RATE * (1 - step / STEPS)
        adam.step(weights.detach(), torch.autograd.grad(loss, weights)[0])
    a, b, c, d = (each.detach().double().numpy() for each in parts())
    a = 2 * np.hstack(list(a))
    return a, b.ravel() - centre @ a, np.vstack(list(c)) * spread / MEMBERS, (d[:, 0] * spread + mean) / MEMBERS


def _checked_on_twins(
    curves: Curves,
    columns: Sequence[Sequence[int]],
    worlds: np.ndarray,
    credible: np.ndarray,
    logits: np.ndarray,
    looks: np.ndarray,
) -> Curves:
    """With the `trust` in each column and the `fading` that twins bear out."""
    usual = curves.usual(worlds)
    remainders, spread = logits - usual, usual.std(axis=0) + 1e-6
    if looks.shape[1] < len(columns):  # too narrow a layer makes twins of inputs that differ
        return replace(curves, fading=FADINGS[-1] / spread)
    scaled = torch.tensor(looks / (looks.std(axis=0) + 0.1 * looks.std(axis=0).mean() + 1e-9)).float()
    distances = torch.cdist(scaled - scaled.mean(dim=0), scaled - scaled.mean(dim=0)).numpy()
    trust, misses = curves.trust.copy(), np.zeros(len(FADINGS))
    for numbers in columns:
        most = max(20, TWINS // len(numbers))
        rows, twins = np.hstack([_twins(distances, worlds[:, n], credible[:, n], most) for n in numbers])
        if len(rows) < 2:
            continue
        unchanged = worlds[twins]
        unchanged[:, numbers] = worlds[rows][:, numbers]
        expected = usual[twins] - curves.usual(unchanged)
        found = (expected * (expected + remainders[twins] - remainders[rows])).sum(axis=1)
        doubt = found.std() / math.sqrt(len(set(twins)))
        trust[numbers] = np.clip(2 * (found.mean() + doubt) / (np.square(expected).sum(axis=1).mean() + 1e-12), 0, 1)
        moves = np.abs(usual[twins] - usual[rows]) / spread
        misses += [np.square(remainders[twins] - remainders[rows] * np.exp(-rate * moves)).sum() for rate in FADINGS]
    return replace(curves, trust=trust, fading=FADINGS[int(misses.argmin())] / spread)


def _twins(distances: np.ndarray, values: np.ndarray, credible: np.ndarray, most: int) -> np.ndarray:
    """(2, pairs): as many inputs with the concept as without it, and the twin of each."""
    sides = [np.flatnonzero(credible & side) for side in (values > 1 - DOUBTED, values < DOUBTED)]
    if not (count := min(most, *map(len, sides))):
        return np.empty((2, 0), int)
    chosen = [side[np.linspace(0, len(side) - 1, count).astype(int)] for side in sides]
    twins = [others[distances[rows][:, others].argmin(axis=1)] for rows, others in zip(chosen, sides[::-1], strict=True)]
    return np.stack([np.concatenate(chosen), np.concatenate(twins)])
