"""Where a domain's own stages end and the common ones begin: a trained network with labelled, held-out examples."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter
from torch import nn

from cemap.bundle.manifest import NetworkCard
from cemap.bundle.tensors import NETWORK, read_network, write_weights
from cemap.environments.arena import Arena
from cemap.inputs.kinds.coded import named_code
from cemap.logic import Ontology
from cemap.networks.factories import build_model
from cemap.networks.main_network import MainNetwork
from cemap.networks.survey import Layers
from cemap.stages import Stage

# The splits that no main network trains on, by the part that each plays for mappers.
HELD_OUT = {"train": "mapper_train", "validation": "mapper_validation", "test": "test"}


@dataclass(frozen=True)
class Title:
    """What a main network is called in results."""

    name: str  # of its bundle
    main_class: str
    complexity: int | None = None


@dataclass(frozen=True)
class SavedNetwork:
    """A finished stage with `network.safetensors`, and the network's card under "network" in its manifest."""

    stage: Stage
    factory: str | None = None  # for a user's own architecture
    folder: Path | None = None  # where the factory's module may lie
    preprocess: tuple[str, Path] | None = None  # likewise for code that prepares its inputs

    @property
    def card(self) -> NetworkCard:
        return TypeAdapter(NetworkCard).validate_python(self.stage.manifest["network"])

    @property
    def builder(self) -> Callable[[], nn.Module] | None:
        return partial(build_model, self.factory, self.folder) if self.factory else None

    @property
    def preparer(self) -> Any:
        return self.preprocess and named_code(*self.preprocess)

    def load(self) -> MainNetwork:
        with self.stage.folder.fetched(list(self.stage.manifest["files"])) as folder:
            network = read_network(folder / NETWORK, self.card, self.builder)
            network.input = network.input.restored(folder, self.preparer)
        return network


def save_weights(stage: Stage, module: nn.Module) -> None:
    with (stage.folder / NETWORK).drafted() as file:
        write_weights(file, module)


@dataclass(frozen=True, kw_only=True)
class Subject:
    """Data sets have `id`, `split`, `input` (an ordinary file's bytes) and a nullable bool column for each concept.

    Their manifests have `examples`, `concepts`, `images` (a key of the inputs), `labels` (a key for each column) and,
    unless it is .png, the `suffix` of an input's file.
    """

    title: Title
    network: SavedNetwork
    layers: Layers
    ontology: Ontology
    splits: Mapping[str, Stage]  # by the keys of HELD_OUT
    citable: tuple[str, ...]
    seed: int
    origin: Mapping[str, Any]
    compared: tuple[str, ...] = ()
    extras: Mapping[str, Stage] = field(default_factory=dict)  # more examples of a compared concept
    edits: Stage | None = None  # test examples made again: with the `original`'s id, and the concept `removed`
    attachments: Mapping[str, bytes] = field(default_factory=dict)  # for the bundle
    arena: Arena | None = None  # where an agent plays
    section: Mapping[str, Any] = field(default_factory=dict)  # for the report: a `template`, and JSON for it


def slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name).strip("-").lower()[-80:] or "class"
