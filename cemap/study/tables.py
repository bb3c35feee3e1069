"""Reading the Parquet parts of data sets and activations."""

import io
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from PIL import Image

from cemap.networks.taps import Activations
from cemap.stages import Stage

HELD_BYTES = 128 * 2**20  # of stored inputs


def read_columns(stages: Iterable[Stage], columns: Sequence[str], limit: int | None = None) -> pa.Table:
    tables: list[pa.Table] = []
    for table in _parts(stages, columns):
        tables.append(table)
        if limit is not None and sum(map(len, tables)) >= limit:
            break
    return pa.concat_tables(tables).slice(0, limit)


def read_rows(stages: Sequence[Stage], columns: Sequence[str], ids: Sequence[str]) -> pa.Table:
    """These examples, in their order. The others are held for one part at a time."""
    wanted = pa.array(ids, pa.string())
    table = pa.concat_tables(part.filter(pc.is_in(part["id"], wanted)) for part in _parts(stages, ["id", *columns]))
    rows = pc.index_in(wanted, table["id"].combine_chunks())
    if rows.null_count:
        raise LookupError(f"{rows.null_count} examples are not in {stages[0].folder}")
    return table.take(rows)


class StoredInputs(Sequence[bytes]):
    """A data set's first inputs, read a part at a time."""

    def __init__(self, stage: Stage, count: int) -> None:
        self._count, parts = count, stage.parts
        layouts = [part.parquet().metadata for part in parts]
        self._starts = np.cumsum([0, *(layout.num_rows for layout in layouts)])
        largest = max(
            sum(layout.row_group(n).total_byte_size for n in range(layout.num_row_groups)) for layout in layouts
        )
        self._part = lru_cache(1 + HELD_BYTES // largest)(lambda n: parts[n].parquet().read(["input"])["input"])

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        index = range(self._count)[index]
        number = int(np.searchsorted(self._starts, index, side="right")) - 1
        return self._part(number)[index - self._starts[number]].as_py()


def _parts(stages: Iterable[Stage], columns: Sequence[str]) -> Iterator[pa.Table]:
    return (part.parquet().read(columns).select(columns) for stage in stages for part in stage.parts)


def float_labels(column: pa.ChunkedArray) -> np.ndarray:
    """NaN where unlabelled."""
    return column.cast(pa.float32()).to_numpy()


def decode_images(table: pa.Table) -> np.ndarray:
    return np.stack([np.asarray(Image.open(io.BytesIO(png.as_py()))) for png in table["input"]])


def label_masks(table: pa.Table, concept: str) -> tuple[np.ndarray, np.ndarray]:
    """Where the concept holds and where it fails. An unlabelled row is in neither."""
    return table[concept].fill_null(False).to_numpy(), ~table[concept].fill_null(True).to_numpy()


def activations_table(ids: pa.ChunkedArray, activations: Activations) -> pa.Table:
    vectors = {
        name: pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        for name, values in activations.values.items()
    }
    return pa.table({"id": ids, **vectors})


def read_activations(stages: Sequence[Stage], ids: Sequence[str], taps: Sequence[str]) -> Activations:
    """The activations of these examples, in their order."""
    (network,) = {stage.manifest["network"] for stage in stages}
    table = read_rows(stages, taps, ids)
    return Activations(network, {name: pc.list_flatten(table[name]).to_numpy().reshape(len(ids), -1) for name in taps})
