"""When labels count as few. With more, none of these methods runs."""

from collections.abc import Iterable

import numpy as np

PLENTY = 1000  # labels of a concept, for training and validation together
PLENTY_OF_EACH = 30  # where it holds, and where it fails
UNLABELLED = 3000  # the most such rows that are used


def are_few(columns: Iterable[np.ndarray]) -> bool:
    """Whether any concept has few labels. A column is NaN where it has none."""
    counts = [((column == 0).sum(), (column == 1).sum()) for column in columns]
    return any(sum(each) < PLENTY or min(each) < PLENTY_OF_EACH for each in counts)


def has_gaps(columns: Iterable[np.ndarray]) -> bool:
    """Whether there is anything for a semi-supervised mapper to add."""
    return any(np.isnan(column).any() for column in columns)
