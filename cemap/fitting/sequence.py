"""A bundle from a network and labelled inputs, in this process. A study runs the same steps on Ray."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch

from cemap.bundle.bundle import Bundle
from cemap.explain.audit import audit
from cemap.explain.justifier import MIN_BELIEF
from cemap.explain.justifiers import justifier_for
from cemap.fitting.constraints import constraint_for
from cemap.inputs.batches import batches
from cemap.logic import Ontology
from cemap.mapping.config import SearchConfig
from cemap.mapping.design import select
from cemap.mapping.ensemble import design_ensemble, views, within_memory
from cemap.mapping.few.scarcity import are_few, has_gaps
from cemap.mapping.tasks import Split, Splits
from cemap.networks.main_network import MainNetwork
from cemap.networks.survey import Layers
from cemap.networks.taps import OUTPUT, Tap

Labels = Mapping[str, np.ndarray]  # concept -> floats (inputs,), NaN where unlabelled


def fit_bundle(
    network: MainNetwork,
    layers: Layers,
    ontology: Ontology,
    inputs: Sequence[Any],
    labels: Labels,
    concepts: Sequence[str],
    parts: Mapping[str, np.ndarray],
    protocol: SearchConfig,
    seed: int,
    min_belief: float = MIN_BELIEF,
    names: Sequence[str] | None = None,
    origin: Mapping[str, Any] | None = None,
    attachments: Mapping[str, bytes] | None = None,
    few_labels: bool = True,
) -> Bundle:
    """`parts` has the rows for train, validation and test. Without test rows the bundle holds no audit."""
    labelled = ~np.isnan([labels[concept] for concept in concepts]).all(axis=0)
    probe = network.run(next(batches(inputs, network.input, [0])), layers.all)[1]
    width = sum(values.shape[1] for values in probe.values.values())
    pooled = np.concatenate([parts["train"], parts["validation"]])
    few = few_labels and are_few(labels[concept][pooled] for concept in concepts)
    used = within_memory({part: labelled[rows] for part, rows in parts.items()}, width, few)

    def split(source: MainNetwork, taps: Sequence[Tap], part: str) -> Split:
        rows = parts[part][used[part]]
        activations = source.run_all(batches(inputs, source.input, rows if len(rows) else [0]), taps)[1]
        return Split(activations.take(slice(len(rows))), {concept: labels[concept][rows] for concept in concepts})

    mappers: dict[Any, Any] = {}
    constraint = None
    for untrained in (False, True):
        own = {role: view for role, view in views(layers).items() if view.untrained == untrained}
        source, taps = network.untrained if untrained else network, [tap for v in own.values() for tap in v.taps]
        splits = Splits(**{part: split(source, taps, part) for part in parts})
        if few and not untrained and has_gaps(splits.train.labels.values()):  # the controls share it
            constraint = constraint_for(ontology, network.outputs, concepts, splits.train.activations.joined([OUTPUT]))
        for role, view in own.items():
            found = design_ensemble(splits, view, protocol, seed, torch.device("cpu"), few=few, constraint=constraint)
            mappers[role] = tuple(select(found))
        del splits
    bundle = Bundle(
        network,
        mappers.pop("bundle"),
        ontology,
        min_belief,
        {},
        {"domain": "fit", "seed": seed, **(origin or {})},
        mappers,
        attachments or {},
    )
    if not labelled[test := parts["test"][used["test"]]].any():
        return bundle
    held_out = {
        name: np.where(np.isin(np.arange(len(inputs)), test), values, np.nan) for name, values in labels.items()
    }
    return replace(bundle, audit=audit(bundle, justifier_for(bundle), inputs, held_out, names).to_dict())
