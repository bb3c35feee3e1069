"""How well each mapper, and each column's mappers together, read their concepts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cemap.explain.audit import statistics
from cemap.labels.attributes import Attribute
from cemap.mapping.mapper import Mapper, taps_of


def concept_scores(mapper: Mapper, labels: np.ndarray, readings: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """`readings` has this concept's probabilities, from "mappers" and from each control."""
    known = ~np.isnan(labels)
    truth, read = labels[known] == 1, readings["mappers"][known]
    controls = {name: values[known] for name, values in readings.items() if name != "mappers"}
    rival = controls.get("output_only") if known.any() else None
    return {
        "layers": [tap.name for tap in taps_of([mapper])],
        "examples": len(truth),
        "present": int(truth.sum()),
        "balanced_accuracy": statistics.balanced_accuracy(truth, read),
        "auroc": statistics.auroc(truth, read),
        "calibration_error": statistics.calibration_error(truth, read),
        "control_auroc": {name: statistics.auroc(truth, each) for name, each in controls.items()},
        "beats_output_only": None if rival is None else statistics.is_lower((read - truth) ** 2, (rival - truth) ** 2),
    }


def column_scores(
    attribute: Attribute, concepts: Sequence[str], labels: np.ndarray, readings: Mapping[str, np.ndarray]
) -> dict[str, Any]:
    """For a column of categories. `labels` and each of the `readings` are (inputs, concepts)."""
    numbers = [concepts.index(concept) for concept in attribute.concepts]
    known = ~np.isnan(labels[:, numbers]).any(axis=1)
    truth, chances = labels[known][:, numbers], {name: each[known][:, numbers] for name, each in readings.items()}
    errors = {name: np.square(each - truth).sum(axis=1) for name, each in chances.items()}
    areas = [area for area in map(statistics.auroc, truth.T == 1, chances["mappers"].T) if area is not None]

    def values(table: np.ndarray) -> np.ndarray:
        return np.column_stack([table, 1 - table.sum(axis=1)]).argmax(axis=1)

    is_tested = "output_only" in errors and bool(known.any())
    return {
        "accuracy": statistics.share(values(chances["mappers"]) == values(truth)),
        "auroc": float(np.mean(areas)) if areas else None,
        "weak": is_tested and not statistics.is_lower(errors["mappers"], errors["output_only"]),
    }
