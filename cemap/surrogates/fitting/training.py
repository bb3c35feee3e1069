"""One surrogate for a bundle. `cemap.fit_surrogate` and a study both come here."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.bundle.bundle import Bundle
from cemap.environments.agent import greedy
from cemap.environments.arena import Arena
from cemap.errors import CemapError
from cemap.explain.options import unit
from cemap.inputs.batches import batches
from cemap.networks.outputs import Outputs
from cemap.surrogates.fitting.cloning import clone
from cemap.surrogates.fitting.counterfactuals import learn_influence
from cemap.surrogates.fitting.teacher import Teacher, features_for
from cemap.surrogates.models.features import Features
from cemap.surrogates.models.grey_box import UNLABELLED, GreyBoxSettings, train_grey_box
from cemap.surrogates.models.influence import InfluenceSettings
from cemap.surrogates.models.soft_tree import SoftTreeSettings, train_soft_tree
from cemap.surrogates.models.stored import Surrogate

MOST_EXAMPLES = 20_000


@dataclass(frozen=True)
class Material:
    inputs: Sequence[Any] | None
    labels: np.ndarray | None  # the number of each input's true class, or UNLABELLED
    arena: Arena | None


def fitted_unit(outputs: Outputs, output: str | int | None) -> int | None:
    if outputs.exclusive:
        return None
    if output is None and len(outputs.concepts) > 1:
        raise CemapError(f"A surrogate follows one output. Set output to one of {', '.join(outputs.concepts)}.")
    return unit(outputs, output or 0, "output")


def train_surrogate(bundle: Bundle, settings: Any, material: Material, seed: int) -> Surrogate:
    start, arena = time.perf_counter(), material.arena
    model: Any
    if isinstance(settings, InfluenceSettings):
        if arena is None:
            raise CemapError("An action-influence model learns from play. Name the agent's environment.")
        features, followed = Features("inputs", arena.names.variables), None
        model, figures = learn_influence(greedy(bundle.network), arena, settings, seed)
    else:
        features, followed = features_for(bundle, settings.reads), fitted_unit(bundle.network.outputs, settings.output)
        teacher = Teacher(bundle, features, followed)
        if isinstance(settings, SoftTreeSettings) and arena and settings.targets == "network":
            model, figures = clone(teacher, arena, settings, seed)
        else:
            model, figures = _from_inputs(teacher, settings, material, seed)
    return Surrogate(features, followed, model, figures | {"seconds": round(time.perf_counter() - start, 2)})


def _from_inputs(teacher: Teacher, settings: Any, material: Material, seed: int) -> tuple[Any, dict[str, Any]]:
    if material.inputs is None:
        raise CemapError("Give inputs for the surrogate to learn from.")
    labels = np.full(len(material.inputs), UNLABELLED) if material.labels is None else material.labels
    order = np.random.default_rng(seed).permutation(len(labels))
    rows = np.sort(order[np.argsort(labels[order] == UNLABELLED, kind="stable")][:MOST_EXAMPLES])
    lesson, labels = teacher.lesson(batches(material.inputs, teacher.bundle.network.input, rows)), labels[rows]
    if isinstance(settings, GreyBoxSettings):
        return train_grey_box(lesson.x, labels, teacher.classes.answers(lesson.scores, lesson.legal), settings, seed)
    x, targets = lesson.x, teacher.classes.answers(lesson.scores, lesson.legal, settings.temperature)
    if settings.targets == "labels":
        if not (known := labels != UNLABELLED).any():
            raise CemapError('targets="labels" needs the true class of some inputs, and there is none.')
        x, targets = x[known], np.eye(targets.shape[1])[labels[known]]
    return train_soft_tree(x, targets, settings, seed, teacher.features.grid), {"examples": len(x)}
