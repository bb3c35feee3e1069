"""Several arrays for each input: a dictionary of them, or a tuple."""

import inspect
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.inputs.files import encoded_values, from_values
from cemap.inputs.kinds.array import ArrayInput, array_like, as_array
from cemap.inputs.rows import TARGETS, positional_parameters
from cemap.networks.inputs import Batch, Input, Passing, Preview, passed


@dataclass(frozen=True)
class DictInput(Input):
    fields: dict[str, ArrayInput]
    keywords: bool = True  # model(**batch), and not model(batch)
    kind: Literal["dict"] = "dict"

    @property
    def canvas(self) -> Sequence[int]:
        return next((field.canvas for field in self.fields.values() if field.canvas), ())

    def __str__(self) -> str:
        fields = ", ".join(f"{name} {field.shape}" for name, field in self.fields.items())
        return (
            f"dictionaries of {fields}. Their keys must be the names of its arguments, or it must take one dictionary."
        )

    def prepare(self, x: Any) -> dict[str, np.ndarray]:
        return from_values(x, self.checked)

    def checked(self, values: Any) -> dict[str, np.ndarray]:
        if not isinstance(values, Mapping) or not self.fields.keys() <= values.keys():
            raise CemapError(f"The input must be a dictionary with the keys {', '.join(self.fields)}.")
        return {name: field.checked(values[name], f"The input's {name}") for name, field in self.fields.items()}

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
        return {name: field.tensors(batch[name], device, dtype) for name, field in self.fields.items()}

    def call(self, module: nn.Module, tensors: Any) -> Any:
        return passed(module, tensors, "keywords" if self.keywords else "whole")

    def mask(self, tensors: Any) -> Tensor | None:
        return attention_mask(tensors)

    def preview(self, prepared: Any, most: int = 448) -> Preview:
        parts = {name: field.preview(prepared[name]) for name, field in self.fields.items()}
        whole = {name: part.input for name, part in parts.items()}
        line = "; ".join(f"{name}: {part.values}" for name, part in parts.items())
        return Preview(None, line, None if None in whole.values() else whole)

    def stored(self, x: Any) -> tuple[bytes, str]:
        return encoded_values(x if isinstance(x, Mapping) else self.prepare(x))

    def adapted(self, sample: Sequence[Any], run: Callable[[Input, Batch], Tensor]) -> Self:
        def run_with(name: str, _: Input, values: Any) -> Tensor:
            others = {key: np.stack([each] * len(values)) for key, each in sample[0].items()}
            return run(self, others | {name: values})

        fields = self.fields.items()
        return replace(
            self,
            fields={name: field.adapted([x[name] for x in sample], partial(run_with, name)) for name, field in fields},
        )


@dataclass(frozen=True)
class TupleInput(DictInput):
    """Passed by position. The fields have the names of the model's parameters, so a dictionary will do as well."""

    kind: Literal["tuple"] = "tuple"  # type: ignore[assignment]

    @property
    def arguments(self) -> int:
        return len(self.fields)

    def __str__(self) -> str:
        shapes = ", ".join(str(field.shape) for field in self.fields.values())
        return f"tuples of the shapes {shapes}. It must take {self.arguments} arguments, in that order."

    def checked(self, values: Any) -> dict[str, np.ndarray]:
        if isinstance(values, Mapping):
            return super().checked(values)
        if not isinstance(values, tuple | list) or len(values) != len(self.fields):
            raise CemapError(f"The input must be a tuple of {self.arguments} arrays: {', '.join(self.fields)}.")
        return super().checked(dict(zip(self.fields, values, strict=True)))

    def call(self, module: nn.Module, tensors: Any) -> Any:
        return passed(module, tensors, "positions")


def proposals(model: nn.Module, sample: Sequence[Any], preprocess: Any) -> list[DictInput]:
    first = from_values(sample[0], lambda values: values)
    is_tuple = isinstance(first, tuple) and any(isinstance(each, Tensor | np.ndarray) for each in first)
    if not (is_tuple or isinstance(first, Mapping)):
        return []
    if preprocess:
        raise CemapError("Settings in preprocess are for images and arrays. For several arrays, give a function.")
    if is_tuple:
        names = [each.name for each in positional_parameters(model, len(first))]
        first = dict(zip([*names, *map(str, range(len(names), len(first)))], first, strict=True))
    arrays = {name: as_array(values, f"The input's {name}") for name, values in first.items()}
    fields = {name: array_like(values) for name, values in arrays.items() if values.dtype.kind in "fiub"}
    if is_tuple and fields.keys() != arrays.keys():
        raise CemapError("Each item of a tuple must hold numbers only. For any others, give a function in preprocess.")
    ways: list[DictInput] = [TupleInput(fields)]
    if not is_tuple:
        passings = [way for way in ways_to_pass(model, fields) if way[0] != "positions" and way[1]]
        ways = [DictInput({name: fields[name] for name in names}, how == "keywords") for how, names in passings]
    if not ways:
        raise CemapError(f"The inputs are dictionaries with no arrays of numbers. Their keys: {', '.join(first)}.")
    as_floats = [
        replace(way, fields={name: replace(field, dtype="float32") for name, field in way.fields.items()})
        for way in ways
    ]
    return [*ways, *(way for way in as_floats if way not in ways)]


def ways_to_pass(model: nn.Module, keys: Collection[str]) -> list[tuple[Passing, tuple[str, ...]]]:
    """How a model might take a dictionary with these keys, and which of them. Targets are left out."""
    parameters = inspect.signature(model.forward).parameters.values()
    named = {each.name: each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)}
    required = {name for name, each in named.items() if each.default is each.empty}
    kept = tuple(name for name in keys if name in required or name not in TARGETS)
    takes_any = any(each.kind == each.VAR_KEYWORD for each in parameters)
    by_name = tuple(name for name in kept if takes_any or name in named)
    in_order = tuple(name for name in kept if name != "token_type_ids")
    ways: list[tuple[Passing, tuple[str, ...]]] = [("keywords", by_name)] * bool(by_name and required <= set(kept))
    return [*ways, ("whole", kept), ("positions", in_order[: len(positional_parameters(model, len(in_order)))])]


def attention_mask(tensors: Any) -> Tensor | None:
    mask = tensors.get("attention_mask") if isinstance(tensors, dict) else None
    return mask.bool() if isinstance(mask, Tensor) and mask.ndim == 2 else None
