"""Which labelled concepts an explanation may cite."""

import warnings
from collections.abc import Sequence

from cemap.errors import CemapError
from cemap.labels.reading import Labels

FEWEST = 3  # examples with a concept, and as many without it


def usable_concepts(labels: Labels, outputs: Sequence[str] = (), quiet: bool = False) -> list[str]:
    """Never an output, which would only be a reason for itself."""
    counts = {
        concept: (int((values == 1).sum()), int((values == 0).sum()))
        for concept, values in labels.columns.items()
        if concept not in (*outputs, *labels.outputs)
    }
    if not counts:
        raise CemapError(
            "The labels are only of the network's outputs. Add a column for each concept that may explain them."
        )
    scarce = {concept: count for concept, count in counts.items() if min(count) < FEWEST}
    listed = ", ".join(f"{concept} ({present} with, {absent} without)" for concept, (present, absent) in scarce.items())
    need = f"A concept needs {FEWEST} examples with it and {FEWEST} without."
    if len(scarce) == len(counts):
        raise CemapError(f"Every concept has too few examples: {listed}. {need} Label more inputs.")
    if scarce and not quiet:
        warnings.warn(f"Skipped, with too few examples: {listed}. {need}", stacklevel=2)
    return [concept for concept in counts if concept not in scarce]
