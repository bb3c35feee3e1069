"""Data set stages that hold a copy of a user's inputs, so that workers and later audits need only the run folder."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cemap.domains.custom.sources import InputFiles
from cemap.progress import Advance, Progress
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study.subjects import HELD_OUT

PART_ROWS, PART_BYTES = 256, 16 * 2**20
RESERVED = ("id", "split", "input", "complexity")  # columns that are not concepts


def copy_splits(
    files: InputFiles,
    labels: Mapping[str, np.ndarray],
    parts: Mapping[str, np.ndarray],
    run: Location,
    progress: Progress,
    labels_by: str | None,
) -> dict[str, Stage]:
    """A stage for each part, keyed by what its files hold and not by when they were written."""
    with progress.step("Check inputs", len(files.ids), "inputs") as advance:
        digests = []
        for index in range(len(files.ids)):
            digests.append(hashlib.sha256(files.content(index)).hexdigest()[:24])
            advance(1)
    stages, pending = {}, []
    for part, unsorted in parts.items():
        rows = np.sort(unsorted).tolist()
        record = {
            "domain": "custom",
            "examples": len(rows),
            "concepts": list(labels),
            "suffix": "",  # ids keep their own
            "images": key_of([(files.ids[row], digests[row]) for row in rows]),
            "labels": {name: key_of(values[rows].tolist()) for name, values in labels.items()},
        }
        stages[part] = Stage.within(run, "dataset", HELD_OUT[part], record)
        if not stages[part].done:
            pending.append((part, rows, record))
    if not pending:
        progress.skipped("Copy inputs")
        return stages
    with progress.step("Copy inputs", sum(len(rows) for _, rows, _ in pending), "inputs") as advance:
        for part, rows, record in pending:
            stages[part].start()
            _write(stages[part], HELD_OUT[part], files, labels, rows, advance)
            stages[part].finish(record | {"labels_by": labels_by})
    return stages


def _write(
    stage: Stage,
    split: str,
    files: InputFiles,
    labels: Mapping[str, np.ndarray],
    rows: Sequence[int],
    advance: Advance,
) -> None:
    number, size = 0, 0
    held: dict[int, bytes] = {}
    for row in rows:
        held[row] = files.content(row)
        size += len(held[row])
        if len(held) == PART_ROWS or size >= PART_BYTES or row == rows[-1]:
            columns = {name: values[list(held)] for name, values in labels.items()}
            table = {
                "id": [files.ids[each] for each in held],
                "split": [split] * len(held),
                "input": list(held.values()),
                **{name: pa.array(values == 1, mask=np.isnan(values)) for name, values in columns.items()},
            }
            stage.part(number).write_table(pa.table(table), use_dictionary=False, write_statistics=False)
            advance(len(held))
            number, size, held = number + 1, 0, {}
