"""A user's model as a main network: how it takes inputs and what its outputs mean, found by running it."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from cemap.errors import CemapError
from cemap.fitting.meaning import meaning_of, output_classes
from cemap.inputs.batches import prepare
from cemap.inputs.preprocessing import read_preprocessing
from cemap.inputs.signatures import possible_inputs
from cemap.logic import Ontology
from cemap.networks.inputs import ArrayInput, Batch, ImageInput, Input, count, stacked, take
from cemap.networks.main_network import MainNetwork, forward
from cemap.networks.outputs import Outputs
from cemap.networks.taps import OUTPUT
from cemap.networks.wrappers import readable

SAMPLE = 32  # inputs, spread over all of them


def describe(
    model: Any,
    rows: Sequence[Any],
    ontology: Ontology | None,
    outputs: Any,
    columns: Mapping[str, np.ndarray],
    *,
    preprocess: Any = None,
    task: str | None = None,
    scores: str | None = None,
) -> MainNetwork:
    """`columns` are the labels. The options are those of `cemap.fit`."""
    model, classes = readable(model), output_classes(ontology, outputs)
    spec = describe_input(model, rows, preprocess)
    network, batch = MainNetwork(model, spec, Outputs("multilabel", classes)), sample_batch(rows, spec)
    raw = network.run(batch)[1].values[OUTPUT.name]
    with _SigmoidWatch() as watch:
        forward(model, spec, take(batch, [0, 0]))
    _warn_if_unsteady(network, batch, raw)
    network.outputs = meaning_of(raw, watch.seen, classes, ontology, columns, task, scores)
    return network


def describe_input(model: torch.nn.Module, rows: Sequence[Any], preprocess: Any = None) -> Input:
    if not len(rows):
        raise CemapError("There are no inputs. Give the inputs that the labels describe.")
    sample = [rows[row] for row in _spread(len(rows))]
    failures = []
    for spec in possible_inputs(model, sample, read_preprocessing(preprocess)):
        batch = stacked([prepare(x, spec) for x in (sample[0], sample[-1])])
        try:
            forward(model, spec, batch)
        except Exception as error:  # the user's code, which may raise anything
            failures.append((spec, error))
        else:
            return spec
    spec, cause = failures[0]
    said = " ".join(str(cause).split())[:300].rstrip(".")
    raise CemapError(f"The model fails on a batch of {_shown(spec)}\n{type(cause).__name__}: {said}.") from cause


def sample_batch(rows: Sequence[Any], spec: Input) -> Batch:
    return stacked([prepare(rows[row], spec) for row in _spread(len(rows))])


def _spread(length: int) -> list[int]:
    return np.linspace(0, length - 1, min(length, SAMPLE)).round().astype(int).tolist()


def _shown(spec: Input) -> str:
    if isinstance(spec, ImageInput):
        return f"images of the shape {(spec.channels, *spec.shape)}. Give their size and channels in preprocess."
    if isinstance(spec, ArrayInput):
        return (
            f"{spec.dtype} inputs of the shape {spec.shape}. Give inputs as the model takes them, or say in preprocess "
            "how to prepare images. For several arguments, give a dictionary by their names."
        )
    fields = ", ".join(f"{name} {field.shape}" for name, field in spec.fields.items())
    return f"dictionaries of {fields}. Their keys must be the names of its arguments, or it must take one dictionary."


def _warn_if_unsteady(network: MainNetwork, batch: Batch, raw: np.ndarray) -> None:
    rows = [count(batch) - 1] * 2
    again = network.run(take(batch, rows))[1].values[OUTPUT.name]
    if np.abs(again - raw[rows]).max() > 0.02 * np.abs(raw).max():
        warnings.warn(
            "Even in eval mode, the model's output for an input depends on chance or on the rest of its batch, and so "
            "will its explanations. Look for dropout that is always on, or batch norm without running statistics.",
            stacklevel=2,
        )


class _SigmoidWatch(TorchFunctionMode):
    seen = False

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        self.seen |= "sigmoid" in getattr(func, "__name__", "")
        return func(*args, **kwargs or {})
