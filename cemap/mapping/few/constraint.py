"""What an ontology says about the concepts of unlabelled inputs, as plain data."""

from dataclasses import dataclass

import numpy as np

from cemap.mapping.few.diagram import Combination


@dataclass(frozen=True)
class Constraint:
    """Inputs for which the network gave the same answer make up a case. Each case rules out some combinations."""

    concepts: tuple[str, ...]
    forbidden: tuple[tuple[Combination, ...], ...]  # by case
    cases: np.ndarray  # (training rows,), indices into `forbidden`
