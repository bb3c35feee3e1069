"""A user's model as a main network: how it takes inputs and what its outputs mean, found by running it."""

import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch.overrides import TorchFunctionMode

from cemap.errors import CemapError
from cemap.fitting.meaning import meaning_of, output_classes, output_ranges, ranges_of
from cemap.inputs.batches import naming_the_input, prepared
from cemap.inputs.kinds import possible_inputs
from cemap.inputs.kinds.coded import named_code
from cemap.logic import Ontology
from cemap.networks.inputs import Batch, Input, count, stacked, take
from cemap.networks.main_network import MainNetwork, forward
from cemap.networks.outputs import Outputs
from cemap.networks.taps import OUTPUT, main_tensor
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
    if (is_number := bool(output_ranges(outputs))) and (task or scores):
        raise CemapError("task and scores do not apply where outputs names ranges of a number. Leave them out.")
    spec = describe_input(model, rows, preprocess)
    network = MainNetwork(model, spec, Outputs("multilabel", classes[:1] if is_number else classes))
    with naming_the_input(network, rows):
        raw = network.run(batch := sample_batch(rows, spec))[1].values[OUTPUT.name]
    with _SigmoidWatch() as watch:
        forward(model, spec, take(batch, [0, 0]))
    _warn_if_unsteady(network, batch, raw)
    if is_number:
        network.outputs = ranges_of(raw, classes, outputs)
    else:
        network.outputs = meaning_of(raw, watch.seen, classes, ontology, columns, task, scores)
    return network


def describe_input(model: torch.nn.Module, rows: Sequence[Any], preprocess: Any = None) -> Input:
    """The first of the possible ways that the model runs on."""
    if not len(rows):
        raise CemapError("There are no inputs. Give the inputs that the labels describe.")
    chosen, failures = _spread(len(rows)), []
    for spec in possible_inputs(model, [rows[row] for row in chosen], named_code(preprocess)):
        sample = [prepared(rows, row, spec) for row in chosen]
        try:
            forward(model, spec, stacked([sample[0]] * 2))
            return spec.adapted(sample, partial(_scores, model))
        except Exception as error:  # the user's code, which may raise anything
            failures.append((spec, error))
    spec, cause = failures[0]
    said = " ".join(str(cause).split())[:300].rstrip(".")
    raise CemapError(f"The model fails on a batch of {spec}\n{type(cause).__name__}: {said}.") from cause


def sample_batch(rows: Sequence[Any], spec: Input) -> Batch:
    return stacked([prepared(rows, row, spec) for row in _spread(len(rows))])


def _spread(length: int) -> list[int]:
    return np.linspace(0, length - 1, min(length, SAMPLE)).round().astype(int).tolist()


def _scores(model: torch.nn.Module, spec: Input, batch: Batch) -> torch.Tensor:
    """(n, values), before anything is known of the outputs."""
    output = forward(model, spec, batch)
    scores = main_tensor(output.get("logits", output) if isinstance(output, Mapping) else output)
    return torch.zeros(count(batch), 1) if scores is None else scores.float().reshape(count(batch), -1)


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
