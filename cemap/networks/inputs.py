"""What every kind of input does for the rest of cemap. The kinds themselves are in `cemap.inputs.kinds`.

A kind is a frozen dataclass, whose fields are the preprocessing that a bundle stores. An input passes through it so:

    as given --prepare--> prepared --stacked--> batch --tensors--> the model's arguments --call--> its output
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np
import torch
from torch import Tensor, nn

# Or one prepared input, without the first axis. Inputs that differ in size are held in an array of objects.
Batch = np.ndarray | dict[str, np.ndarray]
Cell = str | int | float | bool | None
Passing = Literal["keywords", "positions", "whole"]  # model(**tensors), model(*tensors.values()) or model(tensors)


@dataclass(frozen=True)
class Preview:
    picture: str | None  # an image, as a data URI
    values: str | None  # the start and end of anything else
    input: Any = None  # the input itself as JSON, if it is a text, a table's row or a few numbers


@dataclass(frozen=True)
class Column:
    name: str
    type: Literal["number", "boolean", "text"]
    dtype: str  # in pandas
    categories: tuple[Cell, ...] = ()
    ordered: bool = False


class Input:
    """By default, inputs are arrays that the model takes as they are."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    form: ClassVar[Literal["image", "text", "table", "array"]] = "array"  # what a person gives
    columns: tuple[Column, ...] = ()  # of a table

    @property
    def names(self) -> tuple[str, ...]:
        """Of the numbers in a prepared input, if they have names."""
        return ()

    @property
    def canvas(self) -> Sequence[int]:
        """The height and width of an image that the model is given, or nothing."""
        return ()

    @property
    def axes(self) -> int:
        """The fewest that an array of several inputs has."""
        return 1

    @property
    def arguments(self) -> int:
        """How many items of a Dataset's tuple make one input."""
        return 1

    def prepare(self, x: Any) -> Any:
        """Decodes and checks one input, from a path, a file's bytes, or values."""
        return np.asarray(x)

    def groups(self, batch: Batch) -> list[np.ndarray]:
        """The rows that should go through the model together. Each row is in one group."""
        return [np.arange(count(batch))]

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> Any:
        """`dtype` is for floats."""
        values = torch.tensor(batch, device=device)
        return values.to(dtype) if values.is_floating_point() else values

    def call(self, module: nn.Module, tensors: Any) -> Any:
        return module(tensors)

    def mask(self, tensors: Any) -> Tensor | None:
        """(n, tokens), false for padding. None where inputs have no tokens that may be padding."""
        return None

    def offsets(self, batch: Batch) -> np.ndarray | None:
        """(n, tokens, 2): each token's start and end in its text, in characters. Both are 0 for a special one."""
        return None

    def text(self, prepared: Any) -> str | None:
        return None

    def picture(self, prepared: Any) -> np.ndarray | None:
        """uint8 (height, width, channels)."""
        return None

    def preview(self, prepared: Any, most: int = 448) -> Preview:
        """A picture's sides are at most `most`."""
        return Preview(None, str(prepared))

    def note(self, prepared: Any) -> str | None:
        """A sentence, if the model gets only a part of this input."""
        return None

    def stored(self, x: Any) -> tuple[bytes, str]:
        """The content and the suffix of an ordinary file that `prepare` reads as this input."""
        raise NotImplementedError

    def adapted(self, sample: Sequence[Any], run: Callable[["Input", Batch], Tensor]) -> "Input":
        """With the settings that only the model can show. `run` gives its outputs, and `sample` is prepared."""
        return self

    def files(self) -> Mapping[str, bytes]:
        """What is stored beside the fields, by file name."""
        return {}

    def restored(self, folder: Path, preprocess: Any) -> "Input":
        """With what the fields leave out: the `files` in this folder, or the code given to `cemap.load`."""
        return self


def passed(module: nn.Module, tensors: Any, passing: Passing) -> Any:
    if passing == "whole":
        return module(tensors)
    return module(**tensors) if passing == "keywords" else module(*tensors.values())


def count(batch: Batch) -> int:
    return len(next(iter(batch.values())) if isinstance(batch, dict) else batch)


def take(batch: Batch, rows: Any) -> Any:
    return {name: values[rows] for name, values in batch.items()} if isinstance(batch, dict) else batch[rows]


def stacked(inputs: Sequence[Any]) -> Batch:
    if isinstance(inputs[0], dict):
        return {name: np.stack([each[name] for each in inputs]) for name in inputs[0]}
    if isinstance(inputs[0], np.ndarray | np.generic):
        return np.stack(inputs)
    return np.fromiter(inputs, object, len(inputs))
