"""`samples/` and `samples.csv`: held-out inputs as ordinary files, with their true labels."""

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cemap.seeds import derive_seed
from cemap.stages import Stage
from cemap.study.tables import read_columns, read_rows

COUNT = 200
FOLDER, LABELS, RECORD = "samples", "samples.csv", "samples.parquet"


def write_samples(tests: Sequence[Stage], run: Path, seed: int) -> None:
    """Replaces the earlier samples, and no other file among them."""
    concepts = tests[0].manifest["concepts"]
    ids = read_columns(tests, ["id"])["id"]
    ids = ids.take(np.sort(np.random.default_rng(derive_seed(seed, "samples")).permutation(len(ids))[:COUNT]))
    level = ["complexity"] * ("complexity" in tests[0].parts[0].parquet().schema_arrow.names)
    table = read_rows(tests, [*level, "input", *concepts], ids.to_pylist())
    table = table.append_column("<file>", pa.array(f"{name}{tests[0].manifest.get('suffix', '.png')}" for name in ids))
    for path in sample_truths(run):
        path.unlink(missing_ok=True)
    (run / FOLDER).mkdir(exist_ok=True)
    pq.write_table(table.drop_columns("input"), run / RECORD)
    with (run / LABELS).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", *map(_as_text, concepts)])
        for row in table.to_pylist():
            (run / FOLDER / row["<file>"]).write_bytes(row["input"])
            writer.writerow([row["<file>"], *("" if row[name] is None else int(row[name]) for name in concepts)])


def sample_truths(run: Path) -> dict[Path, dict[str, Any]]:
    try:
        rows = pq.ParquetFile(run / RECORD).read().to_pylist()
    except (FileNotFoundError, pa.ArrowInvalid):  # not yet written, or cut short
        return {}
    return {run / FOLDER / Path(row.get("<file>", f"{row['id']}.png")).name: row for row in rows}


def samples_at(run: Path, complexity: int | None) -> list[Path]:
    return [path for path, row in sample_truths(run).items() if row.get("complexity") == complexity and path.is_file()]


def _as_text(heading: str) -> str:
    """Keeps a spreadsheet from taking a class's name for a formula."""
    return f"'{heading}" if heading[0] in "=+-@\t\r" else heading
