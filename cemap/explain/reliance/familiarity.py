"""Whether an input is like those that the mappers were fitted to and audited on.

A few layers' activations are each taken to be Gaussian, along their main directions and equally in the others, as in
probabilistic PCA (Tipping and Bishop, 1999). An input is unfamiliar if, in any layer, it lies further out than nearly
all familiar ones did when they were left out of the fit.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cemap.networks.taps import Activations, Tap

DIRECTIONS, FOLDS = 48, 3
FALSE_ALARMS = 0.007  # aimed for, over all the layers
FEWEST = 30  # inputs


@dataclass(frozen=True)
class Cloud:
    """One layer's familiar activations."""

    centre: np.ndarray
    scale: np.ndarray
    directions: np.ndarray  # (width, main directions)
    variances: np.ndarray  # along each, and then along any other
    limit: np.ndarray  # one distance

    @classmethod
    def of(cls, values: np.ndarray, limit: float = np.inf) -> "Cloud":
        centre, spread = values.mean(axis=0), values.std(axis=0)
        scale = spread + 0.2 * spread.mean() + 1e-9  # a unit that seldom fires does not count for much more
        scaled = (values - centre) / scale
        variances, directions = np.linalg.eigh((scaled.T @ scaled).astype(float) / len(values))
        main = min(DIRECTIONS, len(values) // 8, len(variances) - 1)
        variances, directions = variances[::-1], directions[:, ::-1]
        kept = np.append(variances[:main], variances[main:].mean()).clip(0) + 0.01
        return cls(centre, scale, directions[:, :main].astype(np.float32), kept, np.array([limit]))

    def distances(self, values: np.ndarray) -> np.ndarray:
        scaled = (values - self.centre) / self.scale
        along = np.square(scaled @ self.directions)
        across = (np.square(scaled).sum(axis=1) - along.sum(axis=1)).clip(0)
        return np.sqrt(along @ (1 / self.variances[:-1]) + across / self.variances[-1])


@dataclass(frozen=True)
class Familiarity:
    """With no taps, every input is familiar."""

    taps: tuple[Tap, ...] = ()
    clouds: tuple[Cloud, ...] = ()

    def unfamiliar(self, activations: Activations) -> np.ndarray:
        found = np.zeros(len(activations), bool)
        for tap, cloud in zip(self.taps, self.clouds, strict=True):
            found |= cloud.distances(activations.values[tap.name]) > cloud.limit
        return found


def fit_familiarity(taps: Sequence[Tap], activations: Activations) -> Familiarity:
    if len(activations) < FEWEST:
        return Familiarity()
    layers = [activations.values[tap.name] for tap in taps]
    left_out = np.stack([_left_out(values) for values in layers])
    # Each layer's limit lies equally far beyond its usual distances, in units of how those vary.
    usual, far = np.quantile(left_out, [0.5, 0.95], axis=1, keepdims=True)
    unit = far - usual + 0.01 * far + 1e-9
    ranked = np.sort(((left_out - usual) / unit).max(axis=0))
    # Few inputs say little of the tail, so the limit then lies beyond the furthest of them.
    beyond = ranked[-1 - int(FALSE_ALARMS * len(ranked))] + max(0.0, -np.log(FALSE_ALARMS * len(ranked)))
    limits = (usual + beyond * unit)[:, 0]
    return Familiarity(tuple(taps), tuple(map(Cloud.of, layers, limits)))


def _left_out(values: np.ndarray) -> np.ndarray:
    distances, folds = np.empty(len(values)), np.arange(len(values)) * FOLDS // len(values)
    for fold in range(FOLDS):
        distances[folds == fold] = Cloud.of(values[folds != fold]).distances(values[folds == fold])
    return distances
