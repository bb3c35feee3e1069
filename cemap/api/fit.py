"""`cemap.fit`: from a trained model, some labels and an ontology to an explainer."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import torch

from cemap.api.devices import checked_device, device_of, placed
from cemap.api.explainer import Explainer
from cemap.errors import CemapError
from cemap.fitting.meaning import declared_outputs
from cemap.fitting.problem import pose_problem, warn_if_mostly_wrong
from cemap.fitting.sequence import fit_bundle
from cemap.inputs.batches import naming_the_input
from cemap.inputs.preprocessing import Preprocess
from cemap.inputs.rows import Indexable, Inputs, rows_for
from cemap.logic import read_ontology
from cemap.mapping.config import QUICK, BundleSearchConfig
from cemap.networks.borrowing import seeded
from cemap.networks.wrappers import readable

if TYPE_CHECKING:
    import owlready2


def fit(
    model: torch.nn.Module,
    inputs: Inputs,
    labels: Indexable | PathLike[str],
    ontology: "str | PathLike[str] | owlready2.Ontology | None" = None,
    outputs: Sequence[str] | Mapping[int, str] | Mapping[str, tuple[float | None, float | None]] | None = None,
    layers: Sequence[str] | str | None = None,
    concepts: Mapping[str, str | Mapping[str, str | None] | None] | None = None,
    seed: int = 0,
    *,
    preprocess: Preprocess | None = None,
    task: Literal["binary", "multiclass", "multilabel"] | None = None,
    scores: Literal["logits", "probabilities", "log_probabilities"] | None = None,
    few_labels: bool = True,
    learn_rules: bool | None = None,
    given: Sequence[str] | None = None,
    thorough: bool = False,
    device: torch.device | str | None = None,
) -> Explainer:
    """Trains a mapper from the model's activations to each labelled concept. The model is left as it was given.

    inputs: a tensor, an array or a DataFrame; a list of strings, images or paths; a folder; a Dataset; or a tuple or
        dictionary of arrays, for a model with several arguments
    labels: a DataFrame, an Arrow table, a dictionary of arrays or a file, with a column for each concept
    ontology: a path, or an owlready2 ontology; without one, reasons rest on rules that are learned
    outputs: the class of each output unit, by default the model's id2label; one name for a single logit; or for a
        regression, ranges of its number, as in {"Cheap": (None, 100), "Dear": (100, None)}
    layers: the names of the modules that mappers may read; chosen automatically by default
    concepts: a column's expression, as in {"Car": "has some Car"}, where its name is not enough; or one for each of
        its values, as in {"food": {"Positive": "praises some Food", "unknown": None}}
    preprocess: a tokeniser, an image processor or transform, a fitted scikit-learn transformer, any function from a
        batch of inputs to the model's, or a dictionary of size, resize, channels, interpolation, mean and std.
        By default images keep their size and go from 0 to 1
    task: "multiclass" or "multilabel"; told from the outputs, the ontology and the labels by default
    scores: "logits", "probabilities" or "log_probabilities"; told from the outputs by default
    few_labels: where labels are few, also try prototype mappers, and ones that learn from the unlabelled inputs
    learn_rules: learn rules for the outputs that the ontology leaves unexplained; by default only without an ontology
    given: expressions that are true of every input, as in ["Leukocyte"]; reasons show them as assumptions
    thorough: make the full search for every concept's mapper, which takes many times as long
    device: where the model runs and mappers are trained, by default where the model is; CUDA is untested
    """
    seed, model = checked_seed(seed), readable(model)
    if device is not None:
        model = placed(model, checked_device(device))
    device = device_of(model) if device_of(model).type == "cuda" else "cpu"  # Apple's GPU only runs the model
    axioms = None if ontology is None else read_ontology(ontology)
    full_precision = torch.autocast(torch.device(device).type, enabled=False)
    with seeded(seed), torch.inference_mode(False), torch.autocast("cpu", enabled=False), full_precision:
        rows, outputs = rows_for(model, inputs, preprocess), declared_outputs(model, outputs)
        options: dict[str, Any] = {"preprocess": preprocess, "task": task, "scores": scores}
        options |= {"learn_rules": learn_rules, "given": given, "keep_activations": True}
        problem = pose_problem(model, rows, labels, axioms, outputs, layers, concepts, seed, **options)
        with naming_the_input(problem.network, rows):
            bundle = fit_bundle(
                problem.network,
                problem.layers,
                problem.ontology,
                problem.inputs,
                problem.labels.columns,
                problem.citable,
                problem.parts,
                BundleSearchConfig() if thorough else QUICK,
                seed,
                names=rows.names,
                origin=problem.labels.origin,
                attachments=problem.attachments,
                few_labels=few_labels,
                device=device,
            )
    warn_if_mostly_wrong(bundle.audit, bundle.network.outputs)
    return Explainer(bundle)


def checked_seed(seed: Any) -> int:
    if not isinstance(seed, int | np.integer) or not 0 <= seed < 2**32:
        raise CemapError(f"seed must be a whole number from 0 to {2**32 - 1:,}, not {seed!r}.")
    return int(seed)
