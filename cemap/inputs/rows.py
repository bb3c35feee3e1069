"""Many inputs, however they are held, as one sequence that reads each only when it is asked for."""

import inspect
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike, fspath
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from torch import Tensor, nn
from torch.utils.data import DataLoader, Dataset, IterableDataset

from cemap.errors import CemapError
from cemap.inputs.files import IMAGE_SUFFIXES, is_path

SUFFIXES = (*IMAGE_SUFFIXES, ".npy", ".npz")
TARGETS = ("label", "labels", "target", "targets", "y")  # beside the inputs in a Dataset
MOST_ARGUMENTS = 8  # a longer tuple of tensors holds an input in each
_WANTED = "Give a tensor, an array, a list, a dictionary of arrays, a Dataset, or files by their paths or folder."


class Indexable(Protocol):
    """A list, an array, a tensor, a DataFrame or a dictionary of arrays."""

    def __len__(self) -> int: ...
    def __getitem__(self, index: Any, /) -> Any: ...


Inputs = Indexable | Dataset[Any] | Iterable[Any] | PathLike[str]


@dataclass(frozen=True)
class Rows(Sequence[Any]):
    read: Callable[[int], Any]
    indices: Sequence[int]
    names: Sequence[str] | None = None  # the path of each row's file

    def __len__(self) -> int:
        return len(self.indices)

    def __getitem__(self, index: Any) -> Any:
        return self.take(range(len(self))[index]) if isinstance(index, slice) else self.read(self.indices[index])

    def __iter__(self) -> Iterator[Any]:
        return map(self.read, self.indices)

    def take(self, positions: Iterable[int]) -> "Rows":
        chosen = list(positions)
        names = None if self.names is None else [self.names[position] for position in chosen]
        return replace(self, indices=[self.indices[position] for position in chosen], names=names)

    def name(self, position: int) -> str:
        """For a message."""
        return self.names[position] if self.names else f"Row {self.indices[position]} of the inputs"


@dataclass(frozen=True)
class Record:
    """A row of a DataFrame whose columns have names."""

    names: tuple[str, ...]
    values: np.ndarray
    frame: Any

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        return np.asarray(self.values, dtype)


def rows_for(model: nn.Module, inputs: Any, preprocess: Any = None) -> Rows:
    """As `as_rows`, with as much of each tuple as is meant for this model, or for a function that prepares it."""
    if _is_arguments(inputs):
        return as_rows(inputs, len(inputs))
    items = as_rows(inputs, MOST_ARGUMENTS)
    if not len(items) or not isinstance(first := items[0], tuple) or not _is_several(first, inputs):
        return as_rows(inputs)
    if isinstance(first[0], str) and not is_path(first[0]) and isinstance(first[1:2] and first[1], str):
        return as_rows(inputs, sum(isinstance(each, str) for each in first))
    if inspect.isroutine(preprocess) or isinstance(preprocess, partial):
        return as_rows(inputs, max(1, len(first) - _is_like_target(first[-1], first[0])))
    meant = 1
    for item, parameter in zip(first[1:], positional_parameters(model, len(first))[1:], strict=False):
        is_last = meant == len(first) - 1
        is_optional = parameter.default is not parameter.empty
        if is_optional and (parameter.name in TARGETS or (is_last and _is_like_target(item, first[0]))):
            break
        meant += 1
    return as_rows(inputs, meant)


def as_rows(inputs: Any, arguments: int = 1) -> Rows:
    """An input is the first `arguments` items of a tuple such as (x, y)."""
    if isinstance(inputs, Rows):
        return inputs
    if isinstance(inputs, str | PathLike):
        return as_rows(_files_in(Path(inputs).expanduser()))
    if isinstance(inputs, Mapping):
        return _from_fields(inputs)
    if arguments > 1 and _is_arguments(inputs):
        fields = _from_fields({f"item {number}": values for number, values in enumerate(inputs)})
        return Rows(lambda index: tuple(fields[index].values()), fields.indices)
    if isinstance(inputs, DataLoader):
        raise CemapError(
            "A DataLoader may shuffle or drop rows, which parts them from their labels. Give its .dataset."
        )
    if isinstance(inputs, IterableDataset):
        raise CemapError(
            "An IterableDataset cannot be read by row. Give a Dataset with __len__ and __getitem__, or a list."
        )
    if hasattr(inputs, "schema") and hasattr(inputs, "to_pandas"):  # Arrow or Polars
        inputs = inputs.to_pandas()
    if hasattr(inputs, "iloc"):  # pandas would index by label or by column
        if any(isinstance(name, str) for name in getattr(inputs, "columns", ())):
            return _from_frame(inputs)
        inputs = inputs.to_numpy()
    elif isinstance(inputs, Iterable) and not hasattr(inputs, "__getitem__"):
        inputs = list(inputs)
    if isinstance(inputs, bytes) or not hasattr(inputs, "__len__") or getattr(inputs, "ndim", 1) == 0:
        raise CemapError(f"A value of type {type(inputs).__name__} is not a collection of inputs. {_WANTED}")
    return Rows(lambda index: _without_target(inputs[index], inputs, arguments), range(len(inputs)), _names(inputs))


def positional_parameters(model: nn.Module, count: int) -> list[inspect.Parameter]:
    """The first `count`, if the model takes so many. `*args` stands for optional ones."""
    found: list[inspect.Parameter] = []
    for each in inspect.signature(model.forward).parameters.values():
        if each.kind == each.VAR_POSITIONAL:
            found += [inspect.Parameter(f"{each.name}{n}", each.POSITIONAL_ONLY, default=None) for n in range(count)]
        elif each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            found.append(each)
    return found[:count]


def _is_arguments(inputs: Any) -> bool:
    is_short = isinstance(inputs, tuple) and 1 < len(inputs) <= MOST_ARGUMENTS
    return is_short and all(isinstance(each, Tensor | np.ndarray) and each.ndim for each in inputs)


def _is_like_target(item: Any, first: Any) -> bool:
    """One value, or a vector of 0 and 1 that is not a mask for the first item."""
    shape = np.shape(item)
    return not shape or (len(shape) == 1 and shape != np.shape(first)[:1] and all(each in (0, 1) for each in item))


def _files_in(folder: Path) -> list[Path]:
    """Texts and JSON count only where they do not lie beside images or arrays."""
    if not os.path.isdir(folder):  # noqa: PTH112 (never raises, even for a long text)
        raise CemapError(f"{str(folder)[:200]} is not a folder. {_WANTED}")
    found = [path for path in folder.rglob("*") if not any(part[0] == "." for part in path.relative_to(folder).parts)]
    for suffixes in (SUFFIXES, (".txt",), (".json",)):
        if files := [path for path in found if path.suffix.lower() in suffixes and path.is_file()]:
            return sorted(files)
    raise CemapError(f"{folder} holds no file that ends in {', '.join(SUFFIXES)}, .txt or .json.")


def _from_frame(frame: Any) -> Rows:
    names, values = tuple(map(str, frame.columns)), frame.to_numpy()
    if len(set(names)) < len(names):
        repeated = next(name for name in names if names.count(name) > 1)
        raise CemapError(f"The inputs have two columns called {repeated}. Rename or remove one.")
    return Rows(lambda index: Record(names, values[index], frame), range(len(frame)))


def _from_fields(inputs: Mapping[str, Any]) -> Rows:
    fields = {name: as_rows(values) for name, values in inputs.items()}
    if len({len(rows) for rows in fields.values()}) != 1:
        lengths = ", ".join(f"{name} has {len(rows):,}" for name, rows in fields.items()) or "it is empty"
        raise CemapError(f"Each array in a dictionary or tuple of inputs needs one row per input, but {lengths}.")
    first = next(iter(fields.values()))
    return Rows(lambda index: {name: rows[index] for name, rows in fields.items()}, range(len(first)), first.names)


def _is_several(item: Any, inputs: Any) -> bool:
    """As (x, y) is. Numbers in plain tuples and lists, however nested, are one array."""
    paired = isinstance(item, tuple) or (isinstance(item, list) and isinstance(inputs, Dataset))
    return paired and bool(item) and not isinstance(item[0], int | float | np.number | tuple)


def _without_target(item: Any, inputs: Any, arguments: int = 1) -> Any:
    if not _is_several(item, inputs):
        return item
    return item[0] if arguments == 1 else tuple(item[:arguments])


def _names(inputs: Any) -> list[str] | None:
    if isinstance(samples := getattr(inputs, "samples", None), list):  # as in torchvision's ImageFolder
        return _names(samples) if len(samples) == len(inputs) else None
    if not isinstance(inputs, list | tuple | np.ndarray) or not len(inputs):
        return None
    if not is_path(_without_target(inputs[0], inputs)):
        return None
    items = [_without_target(item, inputs) for item in inputs]
    is_named = all(isinstance(item, str | PathLike) for item in items) and is_path(items[-1])
    return [fspath(item) for item in items] if is_named else None
