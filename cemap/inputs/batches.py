"""Many inputs as batches of what a main network takes. A message about one of them names its row or file."""

import os
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.inputs.rows import Rows, as_rows
from cemap.inputs.sheets import inputs_in, is_sheet
from cemap.networks.inputs import Batch, Input, stacked, take
from cemap.networks.main_network import BATCH_SIZE, MainNetwork

KEPT_BYTES = 512 * 2**20


def listed(xs: Any, spec: Input) -> Rows:
    """Several inputs, as something that can be indexed without holding them all."""
    if spec.form in ("text", "table") and is_sheet(xs):
        xs = inputs_in(Path(xs).expanduser(), spec)
    is_one = isinstance(xs, bytes)
    if isinstance(xs, str | PathLike):
        is_one = os.path.isfile(xs) or (spec.form == "text" and not os.path.isdir(xs))  # noqa: PTH112, PTH113
    elif spec.form == "table" or getattr(getattr(xs, "dtype", None), "kind", "f") not in "OSU":
        is_one |= getattr(xs, "ndim", spec.axes) < spec.axes
    if is_one:
        arrays = f", an array of {spec.axes} dimensions" if spec.axes > 1 else ""
        raise CemapError(f"Give a list of inputs{arrays} or a folder. For one, use explain.")
    return as_rows(xs, spec.arguments)


class Remembering(Sequence[Any]):
    """Inputs that are read several times. The arrays that are prepared from them are kept, up to `KEPT_BYTES`."""

    def __init__(self, xs: Sequence[Any], spec: Input) -> None:
        self.xs, self._spec, self._room = xs, spec, KEPT_BYTES
        self._kept: dict[int, np.ndarray] = {}

    def __len__(self) -> int:
        return len(self.xs)

    def __getitem__(self, index: Any) -> Any:
        return self.xs[index]

    def prepared(self, row: int) -> Any:
        if row in self._kept:
            return self._kept[row]
        if isinstance(x := prepared(self.xs, row, self._spec), np.ndarray) and x.nbytes <= self._room:
            self._kept[row], self._room = x, self._room - x.nbytes
        return x


def prepared(xs: Sequence[Any], row: int, spec: Input) -> Any:
    if isinstance(xs, Remembering):
        return xs.prepared(row)
    x = xs[row]
    try:
        return spec.prepare(x)
    except CemapError as error:
        is_file = isinstance(x, PathLike) or (isinstance(x, str) and spec.form != "text")  # its error names it
        raise type(error)(f"{'' if is_file else _prefix(xs, row)}{error}") from None


def batches(xs: Sequence[Any], spec: Input, rows: Iterable[int] | None = None) -> Iterator[Batch]:
    """In the order of `rows`."""
    remaining, notes = map(int, range(len(xs)) if rows is None else rows), []
    while chosen := list(islice(remaining, BATCH_SIZE)):
        batch = [prepared(xs, row, spec) for row in chosen]
        notes += [_prefix(xs, row) + note for row, note in zip(chosen, map(spec.note, batch), strict=True) if note]
        yield stacked(batch)
    if notes:
        warnings.warn(notes[0] + f" So were {len(notes) - 1:,} more." * (len(notes) > 1), stacklevel=2)


@contextmanager
def naming_the_input(network: MainNetwork, xs: Sequence[Any]) -> Iterator[None]:
    """If the model or its preprocessing fails on some input, finds which by running them again."""
    try:
        yield
    except CemapError as error:
        if len(xs) > 1 and str(error).startswith(("The model fails", "The model gave NaN", "preprocess fails")):
            _raise_for_first_failure(network, xs)
        raise


def _raise_for_first_failure(network: MainNetwork, xs: Sequence[Any]) -> None:
    for number, batch in enumerate(batches(xs, network.input)):
        try:
            network.run(batch)
        except CemapError:
            for offset, row in enumerate(range(len(xs))[number * BATCH_SIZE :][:BATCH_SIZE]):
                try:
                    network.run(take(batch, [offset]))
                except CemapError as error:
                    raise type(error)(f"{_prefix(xs, row)}{error}") from error.__cause__


def _prefix(xs: Sequence[Any], row: int) -> str:
    xs = xs.xs if isinstance(xs, Remembering) else xs
    return f"{xs.name(row) if isinstance(xs, Rows) else f'Row {row} of the inputs'}: " if len(xs) > 1 else ""
