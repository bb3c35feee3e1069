"""Adding a response and a familiarity to a bundle, as two attachments, and reading them back."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any, TypeVar

import numpy as np
from pydantic import TypeAdapter
from safetensors.numpy import load, save

from cemap.bundle.bundle import Bundle
from cemap.explain.justifier import Justifier
from cemap.explain.justifiers import justifier_for
from cemap.explain.reliance.changes import Changes
from cemap.explain.reliance.familiarity import Cloud, Familiarity, fit_familiarity
from cemap.explain.reliance.learning import Sample, fit_response, fitted_rows
from cemap.explain.reliance.regression import Regression
from cemap.explain.reliance.response import Head, Response
from cemap.explain.reliance.watching import Watched, read_all, watched_layers
from cemap.inputs.batches import batches
from cemap.mapping.panel import Panel
from cemap.networks.taps import Tap

T = TypeVar("T", Cloud, Regression)

RESPONSE, FAMILIARITY = FILES = "response.safetensors", "familiarity.safetensors"
ENOUGH_INPUTS = 400  # where fewer are labelled, the mappers label some more

_TAPS = TypeAdapter(tuple[Tap, ...])


def with_reliance(bundle: Bundle, inputs: Sequence[Any], labels: Mapping[str, np.ndarray], rows: np.ndarray) -> Bundle:
    """Fits both on these `rows`, which must not be the audit's. `labels` are floats, NaN where unlabelled."""
    network = bundle.network
    table = np.column_stack([labels[mapper.card.concept] for mapper in bundle.mappers])
    rows = rows[fitted_rows(table[rows])]
    watched = watched_layers(network, next(batches(inputs, network.input, rows[:3])))
    scores, readings, activations = read_all(network, {"mappers": Panel(bundle.mappers)}, watched.taps, inputs, rows)
    return with_reliance_on(bundle, watched, Sample(table[rows], readings["mappers"], scores, activations))


def with_reliance_on(bundle: Bundle, watched: Watched, sample: Sample) -> Bundle:
    """The same, for inputs that have been through the network and the mappers already."""
    sample = sample.take(fitted_rows(sample.labels))
    attachments = {FAMILIARITY: _familiarity_bytes(fit_familiarity(watched.layers, sample.activations))}
    if bundle.network.outputs.kind != "action":  # an agent's choice also depends on what is legal
        justifier, unlabelled = justifier_for(bundle), np.isnan(sample.labels).all(axis=1)
        used = ~unlabelled | (np.cumsum(unlabelled) <= ENOUGH_INPUTS - np.sum(~unlabelled))
        sample = replace(sample, readings=justifier.joined(sample.readings)).take(used)
        attachments[RESPONSE] = _response_bytes(fit_response(justifier, bundle.attributes, watched, sample))
    return replace(bundle, attachments={**bundle.attachments, **attachments})


def response_of(bundle: Bundle, justifier: Justifier) -> Response | None:
    if RESPONSE not in bundle.attachments:
        return None
    arrays = load(bundle.attachments[RESPONSE])
    heads = (Head(tap, _read(Regression, "head", arrays), arrays["floor"]) for tap in _taps(arrays))
    changes = Changes(justifier.columns, bundle.attributes, arrays["rates"], arrays["clashes"])
    usual = _read(Regression, "usual", arrays)
    return Response(bundle.network.outputs, changes, next(heads, None), usual, arrays["fading"], arrays["trust"])


def response_taps(bundle: Bundle) -> tuple[Tap, ...]:
    return _taps(load(bundle.attachments[RESPONSE])) if RESPONSE in bundle.attachments else ()


def familiarity_of(bundle: Bundle) -> Familiarity:
    if FAMILIARITY not in bundle.attachments:
        return Familiarity()
    taps = _taps(arrays := load(bundle.attachments[FAMILIARITY]))
    return Familiarity(taps, tuple(_read(Cloud, str(number), arrays) for number in range(len(taps))))


def _response_bytes(response: Response) -> bytes:
    head, changes = response.head, response.changes
    arrays = {"fading": response.fading, "trust": response.trust, "rates": changes.rates, "clashes": changes.clashes}
    if head is None:
        return _saved((), {"usual": response.usual}, arrays)
    return _saved((head.tap,), {"usual": response.usual, "head": head.logits}, arrays | {"floor": head.floor})


def _familiarity_bytes(familiarity: Familiarity) -> bytes:
    return _saved(familiarity.taps, {str(number): cloud for number, cloud in enumerate(familiarity.clouds)}, {})


def _saved(taps: tuple[Tap, ...], parts: Mapping[str, Any], arrays: dict[str, np.ndarray]) -> bytes:
    """The taps are stored as the bytes of their JSON."""
    nested = {f"{name}.{each.name}": getattr(part, each.name) for name, part in parts.items() for each in fields(part)}
    everything = arrays | nested | {"taps": np.frombuffer(_TAPS.dump_json(taps), np.uint8)}
    return save({name: np.ascontiguousarray(values) for name, values in everything.items()})


def _taps(arrays: Mapping[str, np.ndarray]) -> tuple[Tap, ...]:
    return _TAPS.validate_json(arrays["taps"].tobytes())


def _read(kind: type[T], name: str, arrays: Mapping[str, np.ndarray]) -> T:
    return kind(*(arrays[f"{name}.{each.name}"] for each in fields(kind)))
