"""Which scenes an ontology allows, and what it says about each.

A scene is a vector of 16 features, each present or absent, held as the bits of one integer. All 65,536 are settled
with few questions: each conflict or reason that the reasoner gives settles every vector that shares it.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from cemap.domains.buildings.scenes import FEATURES
from cemap.errors import CemapError
from cemap.logic import Concept, Observation, Ontology, Reasoner

BUILDINGS_ONTOLOGY = Path(str(files("cemap") / "ontologies" / "buildings.owl"))


@dataclass(frozen=True)
class Extension:
    """Masks over a catalogue's vectors. Where neither is set, the ontology leaves the question open."""

    holds: np.ndarray
    fails: np.ndarray


@dataclass(frozen=True)
class Catalogue:
    vectors: np.ndarray  # the consistent ones; bit i is FEATURES[i]
    features: dict[str, Extension]  # by expression, in the order of FEATURES
    classes: dict[str, Extension]  # the named classes that hold of some vector

    @property
    def concepts(self) -> dict[str, Extension]:
        return self.features | self.classes


def build_catalogue(ontology: Ontology) -> Catalogue:
    reasoner = Reasoner(ontology)
    features = _feature_concepts(ontology)
    questions = _Questions(reasoner, features)
    vectors = questions.consistent_vectors()
    if not len(vectors):
        raise CemapError("The ontology allows no combination of the features. `cemap check` shows what is wrong.")
    present = [(vectors >> bit & 1).astype(bool) for bit in range(len(features))]
    # The classes of the features themselves describe a car or a porch, never the building that has them.
    parts = [[Observation(ontology.parse(name), True)] for name in FEATURES]
    wholes = [c for c in ontology.classes if not any(reasoner.verdict(part, c) == "entailed" for part in parts)]
    classes = {ontology.show(concept): questions.extension(concept, vectors) for concept in wholes}
    return Catalogue(
        vectors,
        {ontology.show(feature): Extension(mask, ~mask) for feature, mask in zip(features, present, strict=True)},
        {name: extension for name, extension in sorted(classes.items()) if extension.holds.any()},
    )


def _feature_concepts(ontology: Ontology) -> list[Concept]:
    try:
        return [ontology.parse(f"has some {name}") for name in FEATURES]
    except CemapError as error:
        raise CemapError(
            f"An ontology of buildings needs the property `has` and these classes: {', '.join(FEATURES)}. {error}"
        ) from None


class _Questions:
    def __init__(self, reasoner: Reasoner, features: Sequence[Concept]) -> None:
        self.reasoner = reasoner
        self.answers = [(Observation(feature, False), Observation(feature, True)) for feature in features]
        self.bits = {feature: 1 << bit for bit, feature in enumerate(features)}

    def consistent_vectors(self) -> np.ndarray:
        vectors = np.arange(1 << len(self.bits))
        possible = np.ones(len(vectors), bool)
        for vector in vectors:
            if possible[vector] and not self._consistent(self._observe(vector)):
                possible[vector] = False
                for conflict in self.reasoner.conflicts(self._observe(vector), limit=1):
                    possible &= ~self._sharing(conflict, vectors)
        return vectors[possible]

    def extension(self, concept: Concept, vectors: np.ndarray) -> Extension:
        extension = Extension(np.zeros(len(vectors), bool), np.zeros(len(vectors), bool))
        for row, vector in enumerate(vectors):
            if extension.holds[row] or extension.fails[row]:
                continue
            observations = self._observe(vector)
            verdict = self.reasoner.verdict(observations, concept)
            if verdict in ("entailed", "refuted"):
                mask = extension.holds if verdict == "entailed" else extension.fails
                mask[row] = True
                for reason in self.reasoner.reasons(observations, Observation(concept, verdict == "entailed"), limit=1):
                    mask |= self._sharing(reason, vectors)
        return extension

    def _consistent(self, observations: Sequence[Observation]) -> bool:
        consistent = self.reasoner.consistent(observations)
        if consistent is None:
            raise CemapError("The ontology is too hard to tell which scenes it allows. Simplify its largest axioms.")
        return consistent

    def _observe(self, vector: int) -> list[Observation]:
        return [answers[int(vector) >> bit & 1] for bit, answers in enumerate(self.answers)]

    def _sharing(self, observations: Sequence[Observation], vectors: np.ndarray) -> np.ndarray:
        named = sum(self.bits[observation.concept] for observation in observations)
        present = sum(self.bits[observation.concept] for observation in observations if observation.holds)
        return vectors & named == present
