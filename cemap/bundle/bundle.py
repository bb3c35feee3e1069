"""A main network, its mappers and the ontology in one folder: JSON, safetensors and OWL, never pickle."""

import shutil
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from safetensors import SafetensorError
from torch import nn

from cemap import __version__
from cemap.bundle.manifest import (
    ATTACHED,
    MANIFEST,
    ONTOLOGY,
    Manifest,
    checksums,
    copy_bundle,
    damaged,
    open_manifest,
)
from cemap.bundle.replacing import read_between_saves, replacing, require_replaceable
from cemap.bundle.tensors import (
    MAPPERS,
    NETWORK,
    describe_network,
    read_mappers,
    read_network,
    write_mappers,
    write_weights,
)
from cemap.errors import CemapError
from cemap.labels.attributes import Attribute, attributes_for, stored_attributes
from cemap.logic import Ontology, read_ontology, write_ontology
from cemap.mapping.mapper import Control, Mapper
from cemap.networks.main_network import MainNetwork
from cemap.surrogates.models.stored import Surrogate, read_surrogate, write_surrogate

if TYPE_CHECKING:
    from cemap.storage import Location

CONTROL, SURROGATE = "control-{}.safetensors", "surrogate-{}.safetensors"
Part = Literal["weights", "preprocessing", "mappers", "controls", "surrogates", "ontology"]
WHOLE = get_args(Part)


@dataclass(frozen=True)
class Bundle:
    network: MainNetwork
    mappers: tuple[Mapper, ...]
    ontology: Ontology
    min_belief: float
    audit: Mapping[str, Any]
    origin: Mapping[str, Any]
    controls: Mapping[Control, tuple[Mapper, ...]] = field(default_factory=dict)  # each in the order of `mappers`
    attachments: Mapping[str, bytes] = field(default_factory=dict)  # a domain's own files, by name
    surrogates: Mapping[Any, Surrogate] = field(default_factory=dict)  # by method
    comparison: tuple[dict[str, Any], ...] = ()  # of the methods

    @cached_property
    def attributes(self) -> tuple[Attribute, ...]:
        """The columns of labels that the mappers read."""
        return attributes_for([mapper.card.concept for mapper in self.mappers], stored_attributes(self.origin))

    @property
    def methods(self) -> list[str]:
        return ["ontology"] * bool(self.mappers) + list(self.surrogates)


def open_bundle(name: str | PathLike[str], model: Any = None, preprocess: Any = None) -> Bundle:
    """From a folder or its URL."""
    if not (isinstance(name, str) and "://" in name):
        return read_bundle(Path(name).expanduser(), model, preprocess)
    from cemap.storage import Location

    with fetched_bundle(Location.of(name)) as folder:
        return read_bundle(folder, model, preprocess)


def fetched_bundle(folder: "Location") -> AbstractContextManager[Path]:
    """Refuses any other folder of a store before downloading it, since a whole run may hold gigabytes."""
    if folder.store and not (folder / MANIFEST).exists():
        raise CemapError(f"{folder} is not a bundle: it has no {MANIFEST}. A run's bundles are in its bundles/ folder.")
    return folder.fetched()


def read_bundle(folder: Path, model: Any = None, preprocess: Any = None, parts: Collection[Part] = WHOLE) -> Bundle:
    """`model` and `preprocess` are as for `cemap.load`.

    A part that is left out is empty. The network's input and outputs, and the mappers' cards, are always there.
    """
    return read_between_saves(folder, lambda copy: _read(copy, model, preprocess, parts))


def _read(folder: Path, model: Any, preprocess: Any, parts: Collection[Part]) -> Bundle:
    manifest, nothing = open_manifest(folder), nn.Module()
    network = MainNetwork(nothing, manifest.network.input, manifest.network.output)
    mappers = tuple(Mapper(card, nothing) for card in manifest.mappers)  # type: ignore[arg-type]
    try:
        if "weights" in parts:
            network = read_network(folder / NETWORK, manifest.network, model)
            for tap in {tap for card in manifest.mappers for tap in card.taps}:
                network.module.get_submodule(tap.layer)
        if "preprocessing" in parts:
            network.input = network.input.restored(folder, preprocess)
        if "mappers" in parts:
            mappers = read_mappers(folder / MAPPERS, manifest.mappers)
        controls = {
            name: read_mappers(folder / CONTROL.format(name), cards)
            for name, cards in manifest.controls.items()
            if "controls" in parts
        }
        surrogates = {
            name: read_surrogate(folder / SURROGATE.format(name), card)
            for name, card in manifest.surrogates.items()
            if "surrogates" in parts
        }
    except (SafetensorError, RuntimeError, KeyError, ValueError, AttributeError) as error:
        raise damaged(folder, f"its weights do not fit {MANIFEST} ({str(error).splitlines()[0]})") from None
    if "weights" in parts and any(card.network != network.fingerprint for card in manifest.mappers):
        raise damaged(folder, "its mappers were trained on another network")
    ontology = read_ontology(folder / manifest.ontology) if "ontology" in parts else Ontology((), ())
    attachments = read_attachments(folder, manifest)
    about = manifest.min_belief, manifest.audit, manifest.origin
    return Bundle(network, mappers, ontology, *about, controls, attachments, surrogates, manifest.comparison)


def write_bundle(bundle: Bundle, folder: "Path | Location") -> None:
    """Replaces an earlier bundle once the new one is whole. Files that were not part of it stay."""
    with replacing(folder) as draft:
        (draft / ONTOLOGY).mkdir(parents=True)
        write_weights(draft / NETWORK, bundle.network.module)
        for file, content in bundle.network.input.files().items():
            (draft / file).write_bytes(content)
        write_mappers(draft / MAPPERS, bundle.mappers)
        for name, mappers in bundle.controls.items():
            write_mappers(draft / CONTROL.format(name), mappers)
        for file, content in bundle.attachments.items():
            (draft / ATTACHED).mkdir(exist_ok=True)
            (draft / ATTACHED / file).write_bytes(content)
        cards = {
            name: write_surrogate(draft / SURROGATE.format(name), each) for name, each in bundle.surrogates.items()
        }
        ontology = write_ontology(bundle.ontology, draft / ONTOLOGY)
        Manifest(
            written_by=f"cemap {__version__}",
            network=describe_network(bundle.network),
            mappers=tuple(mapper.card for mapper in bundle.mappers),
            ontology=ontology.relative_to(draft).as_posix(),
            min_belief=bundle.min_belief,
            audit=dict(bundle.audit),
            origin=dict(bundle.origin),
            files=dict(checksums(draft)),
            controls={name: tuple(each.card for each in mappers) for name, mappers in bundle.controls.items()},
            surrogates=cards,
            comparison=bundle.comparison,
        ).write(draft)


def read_attachments(folder: Path, manifest: Manifest) -> dict[str, bytes]:
    return {Path(name).name: (folder / name).read_bytes() for name in manifest.files if name.startswith(ATTACHED)}


def copy_with_ontology(folder: Path, ontology: Ontology, target: Path) -> None:
    """Needs no model. The figures that were measured with the old ontology are dropped."""
    manifest = open_manifest(folder)
    require_replaceable(target)
    with replacing(target) as draft:
        copy_bundle(folder, draft)
        shutil.rmtree(draft / ONTOLOGY)
        (draft / MANIFEST).unlink()
        path = write_ontology(ontology, draft / ONTOLOGY).relative_to(draft).as_posix()
        replace(manifest, ontology=path, audit={}, comparison=(), files=dict(checksums(draft))).write(draft)
