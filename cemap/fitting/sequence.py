"""From a network and labelled inputs to mappers. `cemap.fit` takes every step; a study gives some to each trial."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import torch

from cemap.bundle.bundle import Bundle
from cemap.explain.audit import audit
from cemap.explain.justifier import MIN_BELIEF
from cemap.explain.justifiers import justifier_for
from cemap.explain.reliance import with_reliance
from cemap.explain.reliance.watching import watched_layers
from cemap.fitting.constraints import constraint_for
from cemap.inputs.batches import batches
from cemap.inputs.recording import Recording
from cemap.logic import Ontology
from cemap.mapping.config import BundleSearchConfig
from cemap.mapping.contest import Contest, View
from cemap.mapping.design import Candidate, select
from cemap.mapping.ensemble import LOCAL_ROLES, LayerChoice, Role, design_ensemble, views
from cemap.mapping.few.constraint import Constraint
from cemap.mapping.few.scarcity import are_few, has_gaps
from cemap.mapping.mapper import Mapper
from cemap.mapping.parts import SHARES, Part, Plan
from cemap.mapping.tasks import Split, Splits
from cemap.networks.main_network import MainNetwork
from cemap.networks.survey import Layers
from cemap.networks.taps import OUTPUT
from cemap.progress import Bars, Progress, is_watched
from cemap.seeds import derive_seed

Labels = Mapping[str, np.ndarray]  # concept -> floats (inputs,), NaN where unlabelled


@dataclass(frozen=True)
class Fitting:
    """The mappers of one bundle and its controls. What a role gets does not depend on which others are fitted."""

    network: MainNetwork
    layers: Layers
    parts: Mapping[str, Part]  # by the keys of SHARES
    ontology: Ontology
    config: BundleSearchConfig
    seed: int
    layer_choice: LayerChoice = "auto"
    few_labels: bool = True
    _logits: list[np.ndarray] = field(default_factory=list)  # the trained network's for the training rows, once read

    @cached_property
    def concepts(self) -> list[str]:
        return list(self.parts["train"].labels)

    @cached_property
    def few(self) -> bool:
        train, validation = self.parts["train"].labels, self.parts["validation"].labels
        return self.few_labels and are_few(np.concatenate([train[name], validation[name]]) for name in self.concepts)

    @cached_property
    def views(self) -> dict[Role, View]:
        found = views(self.layers, self.layer_choice)
        return {
            role: replace(view, local=self._plan.local) if role in LOCAL_ROLES else view for role, view in found.items()
        }

    @cached_property
    def used(self) -> dict[str, np.ndarray]:
        """Indices into each part's rows, as many as fit in memory."""
        return {
            name: part.used(self._plan.rows(name), self.few and name == "train") for name, part in self.parts.items()
        }

    def read(self, roles: Sequence[Role], concepts: Sequence[str], *, scored: bool = True) -> Splits:
        """For roles that read the same network, in one pass. The test part is empty unless mappers are `scored`."""
        wanted = [self.views[role] for role in roles]
        network = self.network.untrained if wanted[0].untrained else self.network
        taps, splits = [tap for view in wanted for tap in (*view.taps, *view.local)], dict[str, Split]()
        for name in SHARES:
            part, used = self.parts[name], self.used[name] if scored or name != "test" else np.zeros(0, int)
            activations = part.read(network, taps, used) if len(used) else splits["train"].activations.take(used)
            splits[name] = Split(activations, {concept: part.labels[concept][used] for concept in concepts})
        if network is self.network:
            self._logits[:] = [splits["train"].activations.values[OUTPUT.name]]
        return Splits(**splits)

    def candidates(
        self, role: Role, splits: Splits, device: torch.device, on_step: Callable[[], object]
    ) -> list[Candidate]:
        """`on_step` is called `config.steps` times."""
        settings = self.config, derive_seed(self.seed, role), device, self.few, self._constraint
        return design_ensemble(Contest(splits, self.views[role], *settings, on_step))

    def mappers(self, *, untrained: bool, device: torch.device, on_step: Callable[[], object]) -> dict[Any, Any]:
        """The chosen ones, for each role that reads this network. They have no test scores, which an audit gives."""
        roles = [role for role, view in self.views.items() if view.untrained == untrained]
        splits = self.read(roles, self.concepts, scored=False)
        return {role: tuple(select(self.candidates(role, splits, device, on_step))) for role in roles}

    @cached_property
    def _constraint(self) -> Constraint | None:
        """The controls get the trained network's answers too."""
        train, used = self.parts["train"], self.used["train"]
        if not (self.few and has_gaps(labels[used] for labels in train.labels.values())):
            return None
        (logits,) = self._logits or [train.read(self.network, (), used).values[OUTPUT.name]]
        return constraint_for(self.ontology, self.network.outputs, self.concepts, logits)

    @cached_property
    def _plan(self) -> Plan:
        train, offered = self.parts["train"], views(self.layers, self.layer_choice)["bundle"].taps
        return Plan.of(
            self.network, train.batches, train.rows, self.layers.all, offered if self.config.local_epochs else ()
        )


def bundled(
    network: MainNetwork,
    mappers: Mapping[Any, Sequence[Mapper]],
    ontology: Ontology,
    min_belief: float,
    origin: Mapping[str, Any],
    attachments: Mapping[str, bytes],
) -> Bundle:
    """`mappers` are by role. It has no audit yet."""
    controls = {role: tuple(chosen) for role, chosen in mappers.items() if role != "bundle"}
    return Bundle(network, tuple(mappers["bundle"]), ontology, min_belief, {}, origin, controls, attachments)


def fit_bundle(
    network: MainNetwork,
    layers: Layers,
    ontology: Ontology,
    inputs: Sequence[Any],
    labels: Labels,
    concepts: Sequence[str],
    parts: Mapping[str, np.ndarray],
    config: BundleSearchConfig,
    seed: int,
    min_belief: float = MIN_BELIEF,
    names: Sequence[str] | None = None,
    origin: Mapping[str, Any] | None = None,
    attachments: Mapping[str, bytes] | None = None,
    few_labels: bool = True,
    *,
    device: torch.device | str = "cpu",
) -> Bundle:
    """`parts` has the rows for train, validation and test. Without test rows the bundle holds no audit."""
    recording = inputs if isinstance(inputs, Recording) else recorded(network, layers, inputs, labels, parts)
    labelled = _labelled(network, recording, {concept: labels[concept] for concept in concepts}, parts)
    fitting = Fitting(network, layers, labelled, ontology, config, seed, few_labels=few_labels)
    test, learning = parts["test"][fitting.used["test"]], np.concatenate([parts["train"], parts["validation"]])
    progress, origin = _progress(), {"domain": "fit", "seed": seed, **(origin or {})}
    with progress.step("Fit mappers", len(fitting.views) * config.steps, "steps") as advance:
        chosen = partial(fitting.mappers, device=torch.device(device), on_step=partial(advance, 1))
        bundle = bundled(network, chosen(untrained=False), ontology, min_belief, origin, attachments or {})
        bundle = with_reliance(bundle, recording, labels, learning)
        recording.forget(learning)  # to make room for the untrained network's activations
        bundle = replace(bundle, controls={**bundle.controls, **chosen(untrained=True)})
    if not len(test):
        return bundle
    is_test = np.isin(np.arange(len(inputs)), test)
    held_out = {name: np.where(is_test, values, np.nan) for name, values in labels.items()}
    with progress.step("Audit", len(test), "inputs") as advance:
        figures = audit(bundle, justifier_for(bundle), recording, held_out, names).to_dict()
        advance(len(test))
    return replace(bundle, audit=figures)


def recorded(
    network: MainNetwork, layers: Layers, inputs: Sequence[Any], labels: Labels, parts: Mapping[str, np.ndarray]
) -> Recording:
    """Runs the labelled inputs that fit in memory, for all that a fit reads: answers, mappers, reliance and audit."""
    batches_of = partial(batches, inputs, network.input)
    plan = Plan.of(network, batches_of, parts["train"], layers.all, layers.candidates)
    watched = watched_layers(network, next(batches_of(parts["train"][:3])))
    recording = Recording(inputs, network, (*layers.all, *plan.local, *watched.taps))
    labelled = _labelled(network, recording, labels, parts)
    blocks = [part.rows[part.used(plan.rows(name), unlabelled=False)] for name, part in labelled.items()]
    with _progress().step("Run the network", sum(map(len, blocks)), "inputs") as advance:
        for rows in filter(len, blocks):
            recording.keep(rows, advance)
    return recording


def _labelled(
    network: MainNetwork, recording: Recording, labels: Labels, parts: Mapping[str, np.ndarray]
) -> dict[str, Part]:
    def stored(wanted: MainNetwork, rows: np.ndarray) -> Mapping[str, np.ndarray]:
        return recording.keep(rows).values if recording.covers(wanted) else {}

    batches_of = partial(batches, recording, network.input)
    return {
        name: Part(batches_of, rows, {concept: values[rows] for concept, values in labels.items()}, stored)
        for name, rows in parts.items()
    }


def _progress() -> Progress:
    return Bars() if is_watched() else Progress()
