"""`cemap.fit`: from a trained model, some labels and an ontology to an explainer."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch

from cemap.api.explainer import Explainer
from cemap.errors import CemapError
from cemap.fitting.problem import pose_problem, warn_if_mostly_wrong
from cemap.fitting.sequence import fit_bundle
from cemap.inputs.rows import as_rows
from cemap.logic import read_ontology
from cemap.mapping.config import QUICK
from cemap.networks.borrowing import seeded
from cemap.networks.wrappers import readable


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
    seed, model, ontology = checked_seed(seed), readable(model), read_ontology(ontology)
    with seeded(seed), torch.inference_mode(False), torch.autocast("cpu", enabled=False):
        rows, options = as_rows(inputs), {"preprocess": preprocess, "task": task, "scores": scores}
        problem = pose_problem(model, rows, labels, ontology, outputs, layers, concepts, seed, **options)
        bundle = fit_bundle(
            problem.network,
            problem.layers,
            ontology,
            rows,
            problem.labels.columns,
            problem.citable,
            problem.parts,
            QUICK,
            seed,
            names=rows.names,
            columns=problem.labels.choices,
            few_labels=few_labels,
        )
    warn_if_mostly_wrong(bundle.audit, bundle.network.outputs)
    return Explainer(bundle)


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise CemapError(f"seed must be a whole number from 0 to {2**32 - 1:,}, not {seed!r}.")
    return int(seed)
