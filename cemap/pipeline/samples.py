"""`samples/` and `samples.csv`: held-out images as ordinary files, with their true labels."""

import csv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cemap.explain.audit import is_correct
from cemap.explain.explainer import load
from cemap.explain.explanation import Explanation
from cemap.pipeline.stages import Stage
from cemap.pipeline.tables import read_columns
from cemap.seeds import derive_seed

COUNT = 200
FOLDER, LABELS, RECORD = "samples", "samples.csv", "samples.parquet"


@dataclass(frozen=True)
class Example:
    path: Path
    explanation: Explanation
    output_right: bool | None  # None where the ontology leaves the class open
    reason_true: bool


def write_samples(tests: Sequence[Stage], run: Path, seed: int) -> None:
    """Replaces the earlier samples, and no other file among them."""
    concepts = tests[0].manifest["concepts"]
    table = read_columns(tests, ["id", "complexity", "input", *concepts])
    table = table.take(np.sort(np.random.default_rng(derive_seed(seed, "samples")).permutation(len(table))[:COUNT]))
    for path in _truths(run):
        path.unlink(missing_ok=True)
    (run / FOLDER).mkdir(exist_ok=True)
    pq.write_table(table.drop_columns("input"), run / RECORD)
    with (run / LABELS).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", *map(_as_text, concepts)])
        for row in table.to_pylist():
            (run / FOLDER / f"{row['id']}.png").write_bytes(row["input"])
            writer.writerow([f"{row['id']}.png", *("" if row[name] is None else int(row[name]) for name in concepts)])


def explain_samples(run: Path, bundle: str, complexity: int) -> list[Example]:
    """The bundle's explanation of each sample of its complexity, checked against that sample's labels."""
    truths = _truths(run)
    paths = [path for path, truth in truths.items() if truth["complexity"] == complexity and path.exists()]
    examples = []
    for path, explanation in zip(paths, load(run / "bundles" / bundle).explain_batch(paths), strict=True):
        label = truths[path][explanation.output.concept]
        right = None if label is None else label == explanation.output.holds
        examples.append(Example(path, explanation, right, is_correct(explanation, truths[path])))
    return examples


def _truths(run: Path) -> dict[Path, dict[str, Any]]:
    try:
        rows = pq.ParquetFile(run / RECORD).read().to_pylist()
    except (FileNotFoundError, pa.ArrowInvalid):  # not yet written, or cut short
        return {}
    return {run / FOLDER / f"{Path(row['id']).name}.png": row for row in rows}


def _as_text(heading: str) -> str:
    """Keeps a spreadsheet from taking a class's name for a formula."""
    return f"'{heading}" if heading[0] in "=+-@\t\r" else heading
