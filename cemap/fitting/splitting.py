"""Which labelled inputs train the mappers, which choose among them, and which are kept for the audit."""

from collections.abc import Mapping

import numpy as np

FEWEST_FOR_AUDIT = 200  # labelled inputs; with fewer, the mappers need them all


def split_rows(columns: Mapping[str, np.ndarray], seed: int) -> dict[str, np.ndarray]:
    """Rows are grouped by their rarest label and dealt out in turn, so that each part has its share of a rare concept.

    `columns` are those of the concepts to be mapped. Rows without any label go to train.
    """
    table = np.column_stack(list(columns.values()))
    marks = np.concatenate([table == 1, table == 0], axis=1)
    labelled = np.random.default_rng(seed).permutation(np.flatnonzero(marks.any(axis=1)))
    rarest = marks[labelled][:, np.argsort(marks.sum(axis=0), kind="stable")].argmax(axis=1)
    turns = ["train", "validation", "train", "test", "train"]
    if len(labelled) < FEWEST_FOR_AUDIT:
        turns.remove("test")
    parts = np.full(len(table), "train", dtype=object)
    parts[labelled[np.argsort(rarest, kind="stable")]] = np.resize(turns, len(labelled))
    return {part: np.flatnonzero(parts == part) for part in ("train", "validation", "test")}
