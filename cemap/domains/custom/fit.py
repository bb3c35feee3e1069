"""`cemap.fit`: from a trained model, some labels and an ontology to an explainer."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from cemap.domains.custom.description import describe, sample_batch
from cemap.domains.custom.meaning import output_classes
from cemap.domains.custom.splitting import split_rows
from cemap.errors import CemapError
from cemap.explain.bundle import Bundle
from cemap.explain.explainer import Explainer
from cemap.explain.fitting import fit_bundle
from cemap.explain.labels import read_labels, usable_concepts
from cemap.explain.rows import as_rows
from cemap.logic import read_ontology
from cemap.mapping.protocol import QUICK
from cemap.networks.borrowing import seeded
from cemap.networks.survey import choose_layers
from cemap.networks.taps import OUTPUT
from cemap.networks.wrappers import readable

_log = logging.getLogger("cemap")


def fit(
    model: torch.nn.Module,
    inputs: Any,
    labels: Any,
    ontology: Any,
    outputs: Sequence[str] | str,
    layers: Sequence[str] | str | None = None,
    concepts: Mapping[str, str | None] | None = None,
    seed: int = 0,
    *,
    preprocess: Any = None,
    task: str | None = None,
    scores: str | None = None,
    few_labels: bool = True,
) -> Explainer:
    """Trains a mapper from the model's activations to each labelled concept. The model is left as it was given.

    inputs: a tensor, an array, a list, a dictionary of arrays, a Dataset, image paths or a folder of images
    labels: a DataFrame, an Arrow table, a dictionary of arrays or a file, with a column for each concept
    ontology: a path, or an owlready2 ontology
    outputs: the class of each output unit; one name for a single logit
    layers: the names of the modules that mappers may read; chosen automatically by default
    concepts: a column's expression, as in {"Car": "has some Car"}, where its name is not enough
    preprocess: a dictionary of size, resize, channels, interpolation, mean and std; or a torchvision Compose or a
        Hugging Face image processor to read them from. By default images keep their size and go from 0 to 1
    task: "multiclass" or "multilabel"; told from the outputs, the ontology and the labels by default
    scores: "logits", "probabilities" or "log_probabilities"; told from the outputs by default
    few_labels: where labels are few, also try prototype mappers, and ones that learn from the unlabelled inputs
    """
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise CemapError(f"seed must be a whole number from 0 to {2**32 - 1:,}, not {seed!r}.")
    seed, model, ontology = int(seed), readable(model), read_ontology(ontology)
    with seeded(seed), torch.inference_mode(False), torch.autocast("cpu", enabled=False):
        rows, classes = as_rows(inputs), output_classes(ontology, outputs)
        table = read_labels(labels, ontology, outputs=classes, concepts=concepts, names=rows.names, count=len(rows))
        if any(heading != meaning for heading, meaning in table.resolution.items()):
            _log.warning("cemap reads the columns as:\n%s", table)
        cited = usable_concepts(table)
        network = describe(
            model, rows, ontology, classes, table.columns, preprocess=preprocess, task=task, scores=scores
        )
        chosen = choose_layers(network, sample_batch(rows, network.input), layers)
        if chosen.candidates == (OUTPUT,):
            warnings.warn(
                "The model has no hidden layer that can be read, so mappers see only its output.", stacklevel=2
            )
        parts = split_rows({concept: table.columns[concept] for concept in cited}, seed)
        bundle = fit_bundle(
            network,
            chosen,
            ontology,
            rows,
            table.columns,
            cited,
            parts,
            QUICK,
            seed,
            names=rows.names,
            columns=table.choices,
            few_labels=few_labels,
        )
    _warn_if_mostly_wrong(bundle)
    return Explainer(bundle)


def _warn_if_mostly_wrong(bundle: Bundle) -> None:
    accuracy, outputs = bundle.audit.get("main_accuracy"), bundle.network.outputs
    chance = 1 / (len(outputs.concepts) if outputs.exclusive else 2)
    if accuracy is not None and accuracy < chance + 0.05:
        warnings.warn(
            f"The model agrees with the labels on only {accuracy:.0%} of held-out inputs. Check that `outputs` is in "
            "the order of its units, and that the inputs are prepared as they were in its training.",
            stacklevel=3,
        )
