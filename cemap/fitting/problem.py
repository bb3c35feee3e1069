"""All that `cemap.fit` and a custom study work out before any mapper is trained."""

import logging
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.fitting.description import describe, sample_batch
from cemap.fitting.meaning import output_classes
from cemap.fitting.splitting import split_rows
from cemap.inputs.rows import Rows
from cemap.labels import Labels, read_labels, usable_concepts
from cemap.logic import Ontology
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import Layers, choose_layers
from cemap.networks.taps import OUTPUT

_log = logging.getLogger("cemap")


@dataclass(frozen=True)
class Problem:
    network: MainNetwork
    layers: Layers
    labels: Labels
    citable: list[str]
    parts: dict[str, np.ndarray]  # the rows for train, validation and test


def pose_problem(
    model: Any,
    rows: Rows,
    labels: Any,
    ontology: Ontology,
    outputs: Any,
    layers: Any,
    concepts: Mapping[str, str | None] | None,
    seed: int,
    **options: Any,
) -> Problem:
    """The arguments are those of `cemap.fit`. `options` go to `describe`."""
    classes = output_classes(ontology, outputs)
    table = read_labels(labels, ontology, outputs=classes, concepts=concepts, names=rows.names, count=len(rows))
    if any(heading != meaning for heading, meaning in table.resolution.items()):
        _log.warning("cemap reads the columns as:\n%s", table)
    citable = usable_concepts(table)
    network = describe(model, rows, ontology, classes, table.columns, **options)
    chosen = choose_layers(network, sample_batch(rows, network.input), layers)
    if chosen.candidates == (OUTPUT,):
        warnings.warn("The model has no hidden layer that can be read, so mappers see only its output.", stacklevel=3)
    parts = split_rows({concept: table.columns[concept] for concept in citable}, seed)
    return Problem(network, chosen, table, citable, parts)


def warn_if_mostly_wrong(audit: Mapping[str, Any], outputs: Outputs) -> None:
    accuracy, chance = audit.get("main_accuracy"), 1 / (len(outputs.concepts) if outputs.exclusive else 2)
    if accuracy is not None and accuracy < chance + 0.05:
        warnings.warn(
            f"The model agrees with the labels on only {accuracy:.0%} of held-out inputs. Check that `outputs` is in "
            "the order of its units, and that the inputs are prepared as they were in its training.",
            stacklevel=3,
        )
