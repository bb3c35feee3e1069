"""Arrays of any shape, plain values, or files of any type, which a user's code prepares."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.inputs.files import VALUE_SUFFIXES, encoded_values, from_file, from_values, is_path
from cemap.inputs.kinds.array import array_picture, array_preview, as_array
from cemap.inputs.kinds.coded import Coded, Raw, on_disk, workable
from cemap.inputs.preprocessing import is_code
from cemap.networks.inputs import Batch, Preview

SHOWN = 200  # characters of a preview


@dataclass(frozen=True, kw_only=True)
class CodedValues(Coded):
    """The code gets each input in the types that `fit` was given, even if it came as JSON."""

    layout: Literal["one", "tuple", "dictionary"] = "one"
    dtypes: dict[str, str | None] = field(default_factory=dict)  # of each part; None for one that is not an array
    shapes: dict[str, tuple[int, ...]] = field(default_factory=dict)  # of the first input's arrays
    as_tensors: bool = False
    stack: bool = False  # whether a batch is one array for each part, and not a list of inputs
    kind: Literal["coded_values"] = "coded_values"

    @property
    def arguments(self) -> int:
        return len(self.dtypes) if self.layout == "tuple" else 1

    def prepare(self, x: Any) -> Raw:
        return Raw(from_values(x, self._parts))

    def made_up(self) -> Any:
        parts = {name: np.resize([1, 2, 0, 1, 0], shape) for name, shape in self.shapes.items()}
        return parts.get("") if self.layout == "one" else parts

    def groups(self, batch: Batch) -> list[np.ndarray]:
        if not self.stack:
            return super().groups(batch)
        shapes: dict[Any, list[int]] = {}
        for row, raw in enumerate(batch):
            shapes.setdefault(tuple(map(np.shape, raw.value.values())), []).append(row)  # type: ignore[union-attr]
        return list(map(np.array, shapes.values()))

    def handed(self, raws: Sequence[Raw]) -> AbstractContextManager[Any]:
        if not self.stack or self.each:
            return nullcontext([self._whole(raw.value, np.array) for raw in raws])
        if len(self.groups(raws)) > 1:  # type: ignore[arg-type]
            raise CemapError("The inputs differ in shape, and preprocess takes them as one array.")
        return nullcontext(self._whole({name: [raw.value[name] for raw in raws] for name in self.dtypes}, np.stack))

    def picture(self, prepared: Raw) -> np.ndarray | None:
        return array_picture(prepared.value[""]) if self.dtypes.get("") else None

    def preview(self, prepared: Raw, most: int = 448) -> Preview:
        if self.dtypes.get(""):
            return array_preview(prepared.value[""])
        return Preview(None, str(self._whole(prepared.value, np.asarray))[:SHOWN])

    def stored(self, x: Any) -> tuple[bytes, str]:
        parts = self.prepare(x).value
        values = parts[""] if self.layout == "one" else parts
        if all(self.dtypes.values()):
            return encoded_values(values)
        return json.dumps({"input": values}, default=np.ndarray.tolist).encode(), ".json"

    def _parts(self, values: Any) -> dict[str, Any]:
        if self.layout == "one" or isinstance(values, tuple | list):
            values = {"": values} if self.layout == "one" else dict(zip(map(str, range(99)), values, strict=False))
        if not isinstance(values, Mapping) or not self.dtypes.keys() <= values.keys():
            raise CemapError(f"The input must be a {self.layout} with the items {', '.join(self.dtypes)}.")
        return {name: _typed(values[name], dtype) if dtype else values[name] for name, dtype in self.dtypes.items()}

    def _whole(self, parts: Mapping[str, Any], copied: Callable[[Any], np.ndarray]) -> Any:
        array = (lambda values: torch.from_numpy(copied(values))) if self.as_tensors else copied
        values = {name: array(each) if self.dtypes[name] else each for name, each in parts.items()}
        return values[""] if self.layout == "one" else tuple(values.values()) if self.layout == "tuple" else values


@dataclass(frozen=True, kw_only=True)
class CodedFiles(Coded):
    """The code gets paths."""

    suffix: str = ""  # for a file that comes without a name
    as_strings: bool = False
    kind: Literal["coded_files"] = "coded_files"

    def prepare(self, x: Any) -> Raw:
        if not isinstance(x, str | PathLike | bytes):
            raise CemapError(f"The input must be a {self.suffix} file.")
        content = from_file(x, bytes, f"a {self.suffix} file")
        return Raw(content) if isinstance(x, bytes) else Raw(content, Path(x))

    def handed(self, raws: Sequence[Raw]) -> AbstractContextManager[Any]:
        return on_disk(raws, [self.suffix] * len(raws), self.as_strings)

    def preview(self, prepared: Raw, most: int = 448) -> Preview:
        return Preview(None, f"A file of {len(prepared.value):,} bytes")


def proposals(model: nn.Module, sample: Sequence[Any], preprocess: Any) -> list[Coded]:
    return workable(model, ways_to_hand(sample[0]), sample, preprocess) if is_code(preprocess) else []


def ways_to_hand(first: Any) -> list[Coded]:
    ways: list[Coded] = []
    if is_path(first):
        ways = [CodedFiles(suffix=Path(first).suffix, as_strings=isinstance(first, str))]
        if Path(first).suffix.lower() not in VALUE_SUFFIXES:
            return ways
    values = from_values(first, lambda values: values)
    layout: Any = "dictionary" if isinstance(values, Mapping) else "tuple" if isinstance(values, tuple) else "one"
    parts = {"": values} if layout == "one" else values if layout == "dictionary" else dict(enumerate(values))
    arrays = {name: each for name, each in parts.items() if isinstance(each, Tensor | np.ndarray | np.number)}
    dtypes = {name: as_array(each, "The input").dtype for name, each in arrays.items()}
    numeric = {name: dtype.name for name, dtype in dtypes.items() if dtype.kind in "fiub"}
    as_tensors = any(isinstance(each, Tensor) for each in arrays.values())
    shapes = {str(name): tuple(arrays[name].shape) for name in numeric}
    way = CodedValues(layout=layout, shapes=shapes, dtypes={str(name): numeric.get(name) for name in parts})
    if not numeric:
        return [*ways, way]
    options = [(stack, tensors) for tensors in (as_tensors, not as_tensors) for stack in (True, False)]
    return ways + [replace(way, stack=stack, as_tensors=tensors) for stack, tensors in options]


def _typed(values: Any, dtype: str) -> np.ndarray:
    """Values that the type cannot hold keep their own."""
    array = as_array(values, "The input")
    if array.dtype.kind not in "fiub":
        raise CemapError("The input must hold numbers only.")
    with np.errstate(all="ignore"):
        converted = array.astype(dtype)
    return converted if converted.dtype.kind == "f" or (converted == array).all() else array
