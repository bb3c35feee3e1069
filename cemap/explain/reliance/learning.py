"""Fitting a network's response to concepts, from labelled inputs and its scores on them.

The logits are regressed on all the concepts together, so a concept is not credited with what another labelled one does.
It could still be credited with an unlabelled cause that comes with it. So each input is paired with its twin: the
input that looks the most like it to an early layer, among those with the other label. If the concept matters, twins
differ by at least half of what the regression expects, since a twin lies beyond the boundary between the labels.
If it only comes with a cause, twins share that cause and hardly differ, and the concept's effect is scaled down.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch

from cemap.explain.justifier import Justifier
from cemap.explain.reliance.changes import Changes, find_clashes
from cemap.explain.reliance.regression import regress
from cemap.explain.reliance.response import Head, Response, logits_of, states_of
from cemap.explain.reliance.watching import Watched
from cemap.labels.attributes import Attribute
from cemap.networks.taps import Activations, Tap

MOST_INPUTS = 2000  # that a response is fitted to
TWINS = 150  # for each side of each concept
DOUBTED = 0.2  # a label to which its mapper gives less than this may be wrong, and would make a false twin
BORNE_OUT = (0.2, 0.4)  # shares of the expected difference between twins: up to one, no trust; from the other, full
FADINGS = (0, 0.25, 0.5, 1)  # for a move as large as the usual state's spread
DECIDING = 0.97  # the share of the logits' variance that a head's channels must account for, in rows left out


@dataclass(frozen=True)
class Sample:
    labels: np.ndarray  # (inputs, concepts), NaN where unlabelled
    readings: np.ndarray  # the mappers' probabilities
    scores: np.ndarray
    activations: Activations  # of the watched taps

    @property
    def worlds(self) -> np.ndarray:
        """The mappers stand in for missing labels."""
        return np.where(np.isnan(self.labels), self.readings, self.labels).astype(float)

    def take(self, rows: np.ndarray | slice) -> "Sample":
        return Sample(self.labels[rows], self.readings[rows], self.scores[rows], self.activations.take(rows))


def fitted_rows(labels: np.ndarray) -> np.ndarray:
    """At most `MOST_INPUTS` of the rows, labelled ones if there are enough."""
    rows = np.random.default_rng(0).permutation(len(labels))
    return np.sort(rows[np.argsort(np.isnan(labels[rows]).all(axis=1), kind="stable")[:MOST_INPUTS]])


def fit_response(justifier: Justifier, attributes: Sequence[Attribute], watched: Watched, sample: Sample) -> Response:
    outputs, worlds = justifier.outputs, sample.worlds
    clashes = find_clashes(justifier, attributes, sample.labels)
    changes = Changes(justifier.columns, attributes, worlds.mean(axis=0), clashes)
    logits = logits_of(outputs, sample.scores)
    head = _head(watched.last_maps, sample.activations, logits) if watched.last_maps else None
    states = states_of(outputs, head, sample.scores, sample.activations)
    usual = regress(worlds, states, width=32, penalty=0.3, rate=0.04)
    response = Response(outputs, changes, head, usual, np.zeros(states.shape[1]), np.ones(worlds.shape[1]))
    columns = [[justifier.concepts.index(concept) for concept in each.concepts] for each in attributes]
    return _checked_on_twins(response, columns, sample, states, sample.activations.values[watched.layers[0].name])


def _head(tap: Tap, activations: Activations, logits: np.ndarray) -> Head | None:
    """None unless the tap's channels all but decide the logits."""
    channels, left_out = activations.values[tap.name].astype(float), np.arange(len(logits)) % 5 == 0
    if len(logits) < 2 * channels.shape[1]:
        return None
    x = np.column_stack([channels, np.ones(len(channels))])
    errors = x[left_out] @ np.linalg.lstsq(x[~left_out], logits[~left_out], rcond=None)[0] - logits[left_out]
    if np.square(errors).mean() >= (1 - DECIDING) * logits.var(axis=0).mean():
        return None
    return Head(
        tap, regress(channels, logits, width=16, penalty=0.01, rate=0.005), channels.min(axis=0).astype(np.float32)
    )


def _checked_on_twins(
    response: Response, columns: Sequence[Sequence[int]], sample: Sample, states: np.ndarray, looks: np.ndarray
) -> Response:
    """With the `trust` in each column and the `fading` that twins bear out. `looks` are from an early layer."""
    worlds = sample.worlds
    usual, credible = response.usual(worlds), np.abs(worlds - sample.readings) < 1 - DOUBTED
    remainders, spread = states - usual, usual.std(axis=0) + 1e-3 * usual.std(axis=0).max() + 1e-9
    if looks.shape[1] < len(columns):  # too narrow a layer makes twins of inputs that differ
        return replace(response, fading=FADINGS[-1] / spread)
    scale = looks.std(axis=0) + 0.1 * looks.std(axis=0).mean() + 1e-9
    points = torch.tensor((looks - looks.mean(axis=0)) / scale).float()
    distances = torch.cdist(points, points).numpy()
    logits, usual_logits = response.logits(states, states), response.logits(usual, states)
    trust, misses = response.trust.copy(), np.zeros(len(FADINGS))
    for numbers in columns:
        most = max(20, TWINS // len(numbers))
        rows, twins = np.hstack([_twins(distances, worlds[:, n], credible[:, n], most) for n in numbers])
        if len(rows) < 2:
            continue
        # Twins may differ in other concepts too, so the row is first given all its twin's labels but these.
        between = worlds[twins]
        between[:, numbers] = worlds[rows][:, numbers]
        between_logits = response.logits(response.usual(between), states[rows])
        expected = usual_logits[twins] - between_logits
        found = (expected * (logits[twins] - logits[rows] - between_logits + usual_logits[rows])).sum(axis=1)
        doubt = found.std() / math.sqrt(len(set(twins)))
        borne_out = (found.mean() + doubt) / (np.square(expected).sum(axis=1).mean() + 1e-12)
        trust[numbers] = np.interp(borne_out, BORNE_OUT, (0, 1))
        moves = np.abs(usual[twins] - usual[rows]) / spread
        misses += [np.square(remainders[twins] - remainders[rows] * np.exp(-rate * moves)).sum() for rate in FADINGS]
    return replace(response, trust=trust, fading=(FADINGS[int(misses.argmin())] / spread).astype(np.float32))


def _twins(distances: np.ndarray, values: np.ndarray, credible: np.ndarray, most: int) -> np.ndarray:
    """(2, pairs): as many inputs with the concept as without it, and the twin of each."""
    sides = [np.flatnonzero(credible & side) for side in (values > 1 - DOUBTED, values < DOUBTED)]
    if not (count := min(most, *map(len, sides))):
        return np.empty((2, 0), int)
    chosen = [side[np.linspace(0, len(side) - 1, count).astype(int)] for side in sides]
    twins = [
        others[distances[rows][:, others].argmin(axis=1)] for rows, others in zip(chosen, sides[::-1], strict=True)
    ]
    return np.stack([np.concatenate(chosen), np.concatenate(twins)])
