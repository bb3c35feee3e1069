"""Turning inputs, however they are given, into batches of what a main network takes."""

import io
import json
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from cemap.errors import CemapError
from cemap.inputs.images import MAX_BYTES, TooLargeError, to_pixels
from cemap.inputs.rows import Rows, as_rows
from cemap.networks.inputs import ArrayInput, Batch, DictInput, ImageInput, Input, stacked
from cemap.networks.main_network import BATCH_SIZE

NPY, NPZ = b"\x93NUMPY", b"PK\x03\x04"


def prepare(x: Any, spec: Input) -> Batch:
    """One input, from a path, a file's bytes, or values."""
    if isinstance(spec, ImageInput):
        return to_pixels(x, spec)
    if isinstance(x, str | PathLike):
        values = read_values(x)
        with _naming(x):
            return _checked(values, spec)
    return _checked(_decoded(x) if isinstance(x, bytes) else x, spec)


def read_values(path: str | PathLike[str]) -> Any:
    with _naming(path), Path(path).open("rb") as file:
        return _decoded(file.read(MAX_BYTES + 1))


def as_array(values: Any, name: str) -> np.ndarray:
    if isinstance(values, Tensor):  # which may be of a type that NumPy lacks
        values = (values.float() if values.is_floating_point() and values.itemsize < 4 else values).detach().cpu()
    try:
        return np.asarray(values)
    except (ValueError, RuntimeError):
        raise CemapError(f"{name} has rows of different lengths, or is nested too deeply.") from None


def listed(xs: Any, spec: Input) -> Rows:
    """Several inputs, as something that can be indexed without holding them all."""
    axes = len(spec.shape) + 1 if isinstance(spec, ArrayInput) else 4
    is_file = isinstance(xs, str | PathLike) and Path(xs).is_file()
    if is_file or isinstance(xs, bytes) or getattr(xs, "ndim", axes) < axes:
        raise CemapError(f"Give a list of inputs, a folder, or an array of {axes} dimensions. For one, use explain.")
    return as_rows(xs)


def batches(xs: Sequence[Any] | Rows, spec: Input, rows: Iterable[int] | None = None) -> Iterator[Batch]:
    prepared = (prepare(xs[int(row)], spec) for row in (range(len(xs)) if rows is None else rows))
    while batch := list(islice(prepared, BATCH_SIZE)):
        yield stacked(batch)


@contextmanager
def _naming(path: str | PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise CemapError(f"Cannot read {path}: {error.strerror}. Give a .npy, .npz or .json file.") from None
    except CemapError as error:
        raise type(error)(f"{path}: {error}") from None


def _checked(x: Any, spec: ArrayInput | DictInput) -> Batch:
    if isinstance(spec, ArrayInput):
        return _array(x, spec, "The input")
    if not isinstance(x, Mapping) or not spec.fields.keys() <= x.keys():
        raise CemapError(f"The input must be a dictionary with the keys {', '.join(spec.fields)}.")
    return {name: _array(x[name], field, f"The input's {name}") for name, field in spec.fields.items()}


def _decoded(content: bytes) -> Any:
    if len(content) > MAX_BYTES:
        raise TooLargeError(f"The file is larger than the limit of {MAX_BYTES // 2**20} MiB.")
    try:
        if content.startswith(NPY):
            return np.load(io.BytesIO(content), allow_pickle=False)
        if content.startswith(NPZ):
            with np.load(io.BytesIO(content), allow_pickle=False) as archive:
                if sum(entry.file_size for entry in archive.zip.infolist()) > MAX_BYTES:
                    raise TooLargeError(f"The arrays are larger than the limit of {MAX_BYTES // 2**20} MiB.")
                return dict(archive)
        values = json.loads(content)
    except (ValueError, RecursionError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise CemapError(f"This is not a .npy, .npz or JSON file of numbers: {error}") from None
    return values["input"] if isinstance(values, dict) and values.keys() == {"input"} else values


def _array(values: Any, spec: ArrayInput, name: str) -> np.ndarray:
    array = as_array(values, name)
    if array.shape not in (spec.shape, (1, *spec.shape)) and not (array.shape == () and spec.shape == (1,)):
        raise CemapError(f"{name} must have the shape {spec.shape}, not {array.shape}.")
    if array.dtype.kind not in "fiub":
        raise CemapError(f"{name} must hold numbers only.")
    with np.errstate(all="ignore"):
        converted = array.astype(spec.dtype).reshape(spec.shape)
    if not np.isfinite(converted).all() or (converted.dtype.kind != "f" and (converted != array).any()):
        raise CemapError(f"{name} must hold finite values of the type {spec.dtype}.")
    return converted
