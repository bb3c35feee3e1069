"""What a bundle's network and mappers make of many inputs."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cemap.bundle.bundle import Bundle
from cemap.errors import CemapError
from cemap.mapping.panel import Panel
from cemap.networks.inputs import Batch
from cemap.surrogates.explaining.classes import Classes
from cemap.surrogates.methods import Methods
from cemap.surrogates.models.features import Features, input_features


@dataclass(frozen=True)
class Lesson:
    x: np.ndarray  # the surrogate's features
    scores: np.ndarray  # the network's
    legal: np.ndarray  # of the same shape

    def __add__(self, other: "Lesson") -> "Lesson":
        return _joined([self, other])


class Teacher:
    def __init__(self, bundle: Bundle, features: Features, unit: int | None) -> None:
        self.bundle, self.features, self.classes = bundle, features, Classes(bundle.network.outputs, unit)
        self.methods = Methods(bundle)
        self._panel = Panel(bundle.mappers if features.source == "concepts" or self.methods.has_legality else ())

    def lesson(self, batches: Iterable[Batch]) -> Lesson:
        return _joined(map(self._one, batches))

    def reading(self, batch: Batch) -> np.ndarray:
        """The features alone, for which the network may not be needed."""
        return self._one(batch).x if self.features.source == "concepts" else self.features.of(batch, np.empty(0))

    def choices(self, lesson: Lesson) -> np.ndarray:
        return self.classes.answers(lesson.scores, lesson.legal).argmax(axis=1)

    def _one(self, batch: Batch) -> Lesson:
        scores, activations = self.bundle.network.run(batch, self._panel.taps)
        readings = self._panel.probabilities(activations)
        return Lesson(self.features.of(batch, readings), scores, self.methods.legal(readings))


def features_for(bundle: Bundle, reads: str) -> Features:
    if reads == "inputs":
        return input_features(bundle.network.input, bundle.origin.get("variables", ()))
    if not bundle.mappers:
        raise CemapError('reads="concepts" needs mappers, which an explainer from cemap.fit has.')
    return Features("concepts", tuple(mapper.card.concept for mapper in bundle.mappers))


def _joined(lessons: Iterable[Lesson]) -> Lesson:
    return Lesson(*map(np.concatenate, zip(*(vars(each).values() for each in lessons), strict=True)))
