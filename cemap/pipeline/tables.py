"""Reading the Parquet parts of data sets and activations."""

import io
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from PIL import Image

from cemap.networks.taps import Activations
from cemap.pipeline.stages import Stage


def read_columns(stages: Iterable[Stage], columns: Sequence[str]) -> pa.Table:
    # ParquetFile takes names as they are, where read_table would take a dot in one for a nested field.
    return pa.concat_tables(
        pq.ParquetFile(part).read(columns).select(columns) for stage in stages for part in stage.parts
    )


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


def read_activations(stages: Sequence[Stage], ids: pa.ChunkedArray, taps: Sequence[str]) -> Activations:
    """The activations of these examples, in their order."""
    (network,) = {stage.manifest["network"] for stage in stages}
    table = read_columns(stages, ["id", *taps])
    rows = pc.index_in(ids, table["id"].combine_chunks())
    if rows.null_count:
        raise LookupError(f"{rows.null_count} examples have no activations in {stages[0].folder}")
    table = table.take(rows)
    return Activations(network, {name: pc.list_flatten(table[name]).to_numpy().reshape(len(ids), -1) for name in taps})
