"""Drawing the paper's balanced sets."""

import numpy as np


def balanced_rows(positive: np.ndarray, negative: np.ndarray, size: int, seed: int) -> np.ndarray:
    """`size` different rows, half from each mask. Raises `ValueError` rather than repeat a rare example."""
    random = np.random.default_rng(seed)
    halves = [random.choice(np.flatnonzero(mask), size // 2, replace=False) for mask in (positive, negative)]
    return np.sort(np.concatenate(halves))
