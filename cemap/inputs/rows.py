"""Many inputs, however they are held, as one sequence that reads each only when it is asked for."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from os import PathLike, fspath
from pathlib import Path
from typing import Any

import numpy as np
from torch.utils.data import DataLoader, Dataset, IterableDataset

from cemap.errors import CemapError

SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".npy", ".npz")
_WANTED = "Give a tensor, an array, a list, a dictionary of arrays, a Dataset, or files by their paths or folder."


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


def as_rows(inputs: Any) -> Rows:
    if isinstance(inputs, Rows):
        return inputs
    if isinstance(inputs, str | PathLike):
        return as_rows(_files_in(Path(inputs).expanduser()))
    if isinstance(inputs, Mapping):
        return _from_fields(inputs)
    if isinstance(inputs, DataLoader):
        raise CemapError(
            "A DataLoader may shuffle or drop rows, which parts them from their labels. Give its .dataset."
        )
    if isinstance(inputs, IterableDataset):
        raise CemapError(
            "An IterableDataset cannot be read by row. Give a Dataset with __len__ and __getitem__, or a list."
        )
    if hasattr(inputs, "iloc"):  # pandas would index by label or by column
        inputs = inputs.to_numpy()
    elif isinstance(inputs, Iterable) and not hasattr(inputs, "__getitem__"):
        inputs = list(inputs)
    if isinstance(inputs, bytes) or not hasattr(inputs, "__len__") or getattr(inputs, "ndim", 1) == 0:
        raise CemapError(f"A value of type {type(inputs).__name__} is not a collection of inputs. {_WANTED}")
    return Rows(lambda index: _without_target(inputs[index], inputs), range(len(inputs)), _names(inputs))


def _files_in(folder: Path) -> list[Path]:
    if not folder.is_dir():
        raise CemapError(f"{folder} is not a folder. {_WANTED}")
    found = (path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    shown = [path for path in found if not any(part.startswith(".") for part in path.relative_to(folder).parts)]
    if not shown:
        raise CemapError(f"{folder} holds no file that ends in {', '.join(SUFFIXES)}.")
    return sorted(shown)


def _from_fields(inputs: Mapping[str, Any]) -> Rows:
    fields = {name: as_rows(values) for name, values in inputs.items()}
    if len({len(rows) for rows in fields.values()}) != 1:
        lengths = ", ".join(f"{name} has {len(rows):,}" for name, rows in fields.items()) or "it is empty"
        raise CemapError(f"Each array in a dictionary of inputs needs one row per input, but {lengths}.")
    first = next(iter(fields.values()))
    return Rows(lambda index: {name: rows[index] for name, rows in fields.items()}, range(len(first)), first.names)


def _without_target(item: Any, inputs: Any) -> Any:
    """x of (x, y). Numbers in plain tuples and lists, however nested, are one array."""
    paired = isinstance(item, tuple) or (isinstance(item, list) and isinstance(inputs, Dataset))
    if not paired or not item or isinstance(item[0], int | float | np.number | tuple):
        return item
    return item[0]


def _names(inputs: Any) -> list[str] | None:
    if isinstance(samples := getattr(inputs, "samples", None), list):  # as in torchvision's ImageFolder
        return _names(samples) if len(samples) == len(inputs) else None
    if not isinstance(inputs, list | tuple | np.ndarray) or not len(inputs):
        return None
    if not isinstance(_without_target(inputs[0], inputs), str | PathLike):
        return None
    items = [_without_target(item, inputs) for item in inputs]
    return [fspath(item) for item in items] if all(isinstance(item, str | PathLike) for item in items) else None
