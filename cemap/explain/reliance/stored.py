"""Adding a response and a familiarity to a bundle, as two attachments, and reading them back."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from pydantic import TypeAdapter
from safetensors.numpy import load, save

from cemap.bundle.bundle import Bundle
from cemap.explain.justifiers import justifier_for
from cemap.explain.reliance.changes import Changes
from cemap.explain.reliance.familiarity import Cloud, Familiarity, fit_familiarity, watched_taps
from cemap.explain.reliance.learning import fit_response
from cemap.explain.reliance.response import Curves, Response
from cemap.inputs.batches import batches
from cemap.mapping.panel import Panel
from cemap.networks.taps import Activations, Tap

RESPONSE, FAMILIARITY = "response.safetensors", "familiarity.safetensors"
MOST_INPUTS = 2000
ENOUGH_INPUTS = 400  # where fewer are labelled, the mappers label some more

_TAPS = TypeAdapter(tuple[Tap, ...])


def with_reliance(bundle: Bundle, inputs: Sequence[Any], labels: Mapping[str, np.ndarray], rows: np.ndarray) -> Bundle:
    """Fits both on these `rows`, which must not be the audit's. `labels` are floats by concept, NaN where unlabelled."""
    network, panel = bundle.network, Panel(bundle.mappers)
    table = np.column_stack([labels[mapper.card.concept] for mapper in bundle.mappers])
    rows = np.random.default_rng(0).permutation(rows)
    rows = np.sort(rows[np.argsort(np.isnan(table[rows]).all(axis=1), kind="stable")[:MOST_INPUTS]])
    taps = watched_taps(network, next(batches(inputs, network.input, rows[:3])))
    parts = []
    for batch in batches(inputs, network.input, rows):
        scores, activations = network.run(batch, [*panel.taps, *taps])
        parts.append([scores, panel.probabilities(activations), *(activations.values[tap.name] for tap in taps)])
    scores, readings, *layers = map(np.concatenate, zip(*parts, strict=True))
    watched = Activations(network.fingerprint, {tap.name: values for tap, values in zip(taps, layers, strict=True)})
    attachments = {FAMILIARITY: _familiarity_bytes(fit_familiarity(taps, watched))}
    if network.outputs.kind != "action":  # an agent's choice also depends on what is legal
        unlabelled = np.isnan(table[rows]).all(axis=1)
        used = ~unlabelled | (np.cumsum(unlabelled) <= ENOUGH_INPUTS - np.sum(~unlabelled))
        justifier = justifier_for(bundle)
        found = table[rows], justifier.joined(readings), scores, layers[0]
        response = fit_response(justifier, bundle.attributes, *(each[used] for each in found))
        attachments[RESPONSE] = _saved(vars(response.curves))
    return replace(bundle, attachments={**bundle.attachments, **attachments})


def response_of(bundle: Bundle) -> Response | None:
    if RESPONSE not in bundle.attachments:
        return None
    curves, concepts = Curves(**load(bundle.attachments[RESPONSE])), [each.card.concept for each in bundle.mappers]
    return Response(curves, Changes(concepts, bundle.attributes, curves.rates, curves.clashes), bundle.network.outputs)


def familiarity_of(bundle: Bundle) -> Familiarity:
    if FAMILIARITY not in bundle.attachments:
        return Familiarity()
    arrays = load(bundle.attachments[FAMILIARITY])
    taps = _TAPS.validate_json(arrays["taps"].tobytes())
    clouds = (Cloud(*(arrays[f"{number}.{field.name}"] for field in fields(Cloud))) for number in range(len(taps)))
    return Familiarity(taps, tuple(clouds))


def _familiarity_bytes(familiarity: Familiarity) -> bytes:
    clouds = enumerate(familiarity.clouds)
    arrays = {f"{number}.{name}": values for number, cloud in clouds for name, values in vars(cloud).items()}
    return _saved(arrays | {"taps": np.frombuffer(_TAPS.dump_json(familiarity.taps), np.uint8)})


def _saved(arrays: Mapping[str, np.ndarray]) -> bytes:
    return save({name: np.ascontiguousarray(values) for name, values in arrays.items()})
