"""`cemap.wrap`, `cemap.fit_surrogate` and `cemap.compare`."""

import tempfile
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from pydantic import TypeAdapter, ValidationError

from cemap.api import comparison
from cemap.api.comparison import MethodFigures
from cemap.api.explainer import Explainer, bundle_of
from cemap.api.fit import checked_seed
from cemap.bundle.bundle import Bundle
from cemap.environments.arena import Arena
from cemap.environments.environment import name_things, open_environment
from cemap.environments.names import known_names
from cemap.environments.settings import Gym
from cemap.errors import CemapError
from cemap.explain.justifier import MIN_BELIEF
from cemap.explain.options import Unit, unit
from cemap.fitting.description import describe
from cemap.fitting.meaning import declared_outputs
from cemap.inputs.batches import listed
from cemap.inputs.preprocessing import Preprocess
from cemap.inputs.rows import Inputs, rows_for
from cemap.logic import read_ontology
from cemap.networks.borrowing import seeded
from cemap.networks.outputs import Outputs
from cemap.surrogates.fitting.settings import SETTINGS
from cemap.surrogates.fitting.training import Material, fitted_unit, train_surrogate
from cemap.surrogates.models.grey_box import UNLABELLED

NO_ONTOLOGY = "Ontology(<http://cemap.example/none> Declaration(Class(<http://cemap.example/none#Input>)))"


def wrap(
    model: torch.nn.Module,
    inputs: Inputs,
    outputs: Sequence[str] | Mapping[int, str] | None = None,
    *,
    variables: Sequence[str] = (),
    preprocess: Preprocess | None = None,
    task: Literal["binary", "multiclass", "multilabel", "action"] | None = None,
    scores: Literal["logits", "probabilities", "log_probabilities", "q_values"] | None = None,
) -> Explainer:
    """An explainer without an ontology, to which `fit_surrogate` adds methods. A few inputs are enough.

    outputs: a name for each output unit, by default the model's id2label
    variables: a name for each value of a vector; by default a DataFrame's columns
    task: "multiclass" (the default for several logits), "multilabel", or "action" for an agent
    scores: as for `cemap.fit`, or "q_values"
    """
    is_agent = task == "action" or scores == "q_values"
    options = {"task": "multiclass" if is_agent else task, "scores": "logits" if scores == "q_values" else scores}
    network = describe(
        model, rows_for(model, inputs), None, declared_outputs(model, outputs), {}, preprocess=preprocess, **options
    )
    if is_agent:
        network.outputs = replace(network.outputs, kind="action", values=scores or network.outputs.values)
    names = [str(name) for name in (variables if len(variables) else network.input.names)]
    if names and getattr(network.input, "shape", None) != (len(names),):
        raise CemapError(f"variables has {len(names)} names, but an input is not a vector of that many values.")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "none.ofn").write_text(NO_ONTOLOGY, encoding="utf-8")
        ontology = read_ontology(Path(folder, "none.ofn"))
    return Explainer(Bundle(network, (), ontology, MIN_BELIEF, {}, {"domain": "wrap", "variables": names}))


def fit_surrogate(
    explainer: Explainer,
    method: Literal["soft_tree", "grey_box", "action_influence"],
    inputs: Inputs | None = None,
    labels: Collection[Unit | bool | None] | None = None,
    *,
    environment: str | None = None,
    seed: int = 0,
    **settings: float | str | Sequence[str] | Sequence[Sequence[str]] | None,
) -> Explainer:
    """A new explainer that also has the method "soft_tree", "grey_box" or "action_influence".

    labels: for each input the name or number of its true class, or None; True or False for a single output
    environment: an agent's Gymnasium id, or "module:function"
    settings: the keys of the study file's table for that method
    """
    bundle, name, seed, classes = bundle_of(explainer), str(method).lower(), checked_seed(seed), None
    checked, outputs = _settings(name, settings), bundle.network.outputs
    rows = None if inputs is None else listed(inputs, bundle.network.input)
    if labels is not None:
        if rows is None or len(labels) != len(rows):
            raise CemapError("labels must have an entry for each input, with None where it is unlabelled.")
        single = fitted_unit(outputs, getattr(checked, "output", None)) is not None
        classes = np.array([_class_number(label, outputs, single) for label in labels])
    arena = _arena(bundle, environment)
    if arena and arena.environment.shape == (len(arena.names.variables),):
        bundle = replace(bundle, origin={**bundle.origin, "variables": list(arena.names.variables)})
    with seeded(seed):
        surrogate = train_surrogate(bundle, checked, Material(rows, classes, arena), seed)
    return Explainer(replace(bundle, surrogates={**bundle.surrogates, name: surrogate}, comparison=()))


def compare(
    explainer: Explainer, train: Inputs, test: Inputs, *, environment: str | None = None, seed: int = 0
) -> list[MethodFigures]:
    """A row for each method on the `test` inputs, and for a plain CART tree that learns from the `train` inputs."""
    bundle = bundle_of(explainer)
    train_rows, test_rows = (listed(each, bundle.network.input) for each in (train, test))
    if not (len(train_rows) and len(test_rows)):
        raise CemapError("Give some inputs for train and some for test.")
    return comparison.compare(bundle, train_rows, test_rows, _arena(bundle, environment), checked_seed(seed))


def _settings(method: str, given: Mapping[str, Any]) -> Any:
    if method not in SETTINGS:
        raise CemapError(f"method must be {' or '.join(SETTINGS)}, not {method}.")
    adapter: TypeAdapter[Any] = TypeAdapter(SETTINGS[method])
    try:
        return adapter.validate_python(given, extra="forbid")
    except ValidationError as error:
        first, keys = error.errors()[0], adapter.json_schema()["properties"]
        key, fault = "".join(map(str, first["loc"][:1])), first["msg"]
        if "maximum" in keys.get(key, {}):
            fault += ". It may be from {minimum:,} to {maximum:,}".format(**keys[key])
        where = f"In the setting {key}" if key else "In the settings"
        raise CemapError(f"{where}: {fault}. Those of {method} are {', '.join(keys)}.") from None


def _class_number(label: Any, outputs: Outputs, single: bool) -> int:
    label = label.item() if hasattr(label, "item") else label
    if label is None or str(label).strip() in ("", "nan", "<NA>", "-1", "-1.0"):
        return UNLABELLED
    if not single:
        return unit(outputs, int(label) if isinstance(label, float) and label.is_integer() else label, "labels")
    if label not in (0, 1):
        raise CemapError(f"For a single output, each label must be True, False or None, not {label!r:.60}.")
    return int(label)


def _arena(bundle: Bundle, name: str | None) -> Arena | None:
    if name is None:
        return None
    outputs = bundle.network.outputs
    if not isinstance(name, str) or outputs.kind != "action":
        raise CemapError('environment is a Gymnasium id or "module:function", for an agent (task="action").')
    environment = open_environment(Gym(environment=name), Path.cwd())
    if (environment.shape, environment.actions) != (
        getattr(bundle.network.input, "shape", None),
        len(outputs.concepts),
    ):
        raise CemapError(
            f"{name} has states of shape {environment.shape} and {environment.actions} actions, unlike the agent."
        )
    actions = bundle.origin.get("actions") or known_names(name).actions or outputs.concepts
    settings = Gym(environment=name, variables=tuple(bundle.origin.get("variables", ())), actions=tuple(actions))
    return Arena(environment, name_things(settings, environment))
