"""`samples/` and `samples.csv`: held-out images as ordinary files, with their true labels."""

import csv
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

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
FOLDER, LABELS = "samples", "samples.csv"


@dataclass(frozen=True)
class Example:
    path: Path
    explanation: Explanation
    output_right: bool | None  # None where the ontology leaves the class open
    reason_true: bool


def write_samples(tests: Sequence[Stage], run: Path, seed: int) -> None:
    concepts = tests[0].manifest["concepts"]
    table = read_columns(tests, ["id", "input", *concepts])
    rows = np.random.default_rng(derive_seed(seed, "samples")).permutation(len(table))[:COUNT]
    shutil.rmtree(run / FOLDER, ignore_errors=True)
    (run / FOLDER).mkdir()
    with (run / LABELS).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["file", *map(_as_text, concepts)])
        for row in table.take(np.sort(rows)).to_pylist():
            (run / FOLDER / f"{row['id']}.png").write_bytes(row["input"])
            writer.writerow([f"{row['id']}.png", *("" if row[name] is None else int(row[name]) for name in concepts)])


def explain_samples(run: Path, bundle: str, test: str) -> list[Example]:
    """The bundle's explanation of each sample from its own test split, checked against that sample's labels."""
    labels = pa.concat_tables(pq.ParquetFile(part).read() for part in sorted((run / test).glob("part-*")))
    truths = {run / FOLDER / f"{row['id']}.png": row for row in labels.to_pylist()}
    paths = [path for path in truths if path.exists()]
    examples = []
    for path, explanation in zip(paths, load(run / "bundles" / bundle).explain_batch(paths), strict=True):
        label = truths[path][explanation.output.concept]
        right = None if label is None else label == explanation.output.holds
        examples.append(Example(path, explanation, right, is_correct(explanation, truths[path])))
    return examples


def _as_text(heading: str) -> str:
    """Keeps a spreadsheet from taking a class's name for a formula."""
    return f"'{heading}" if heading[0] in "=+-@\t\r" else heading
