"""A main network, its mappers and the ontology in one folder: JSON, safetensors and OWL, never pickle."""

import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save
from torch import nn

from cemap import __version__
from cemap.errors import CemapError
from cemap.explain.manifest import (
    FORMAT,
    MANIFEST,
    VERSION,
    BinaryOutput,
    ImageInput,
    Manifest,
    NetworkCard,
    checksums,
    damaged,
    open_manifest,
    whole_manifest,
)
from cemap.formats import read_manifest
from cemap.logic import Ontology, read_ontology, write_ontology
from cemap.mapping.mapper import Mapper, MapperCard, MapperModule
from cemap.mapping.operations import Graph
from cemap.networks.cnn import build_cnn
from cemap.networks.main_network import MainNetwork

NETWORK, MAPPERS, ONTOLOGY = "network.safetensors", "mappers.safetensors", "ontology"


@dataclass(frozen=True)
class Bundle:
    network: MainNetwork
    mappers: tuple[Mapper, ...]
    ontology: Ontology
    min_belief: float
    audit: Mapping[str, Any]
    origin: Mapping[str, Any]


def read_bundle(folder: Path) -> Bundle:
    manifest = open_manifest(folder)
    try:
        network = read_network(folder / NETWORK, manifest.network)
        mappers = read_mappers(folder / MAPPERS, manifest.mappers)
        for tap in {tap for card in manifest.mappers for tap in card.taps}:
            network.module.get_submodule(tap.layer)
    except (SafetensorError, RuntimeError, KeyError, ValueError, AttributeError) as error:
        raise damaged(folder, f"its weights do not fit {MANIFEST} ({str(error).splitlines()[0]})") from None
    if any(card.network != network.fingerprint for card in manifest.mappers):
        raise damaged(folder, "its mappers were trained on another network")
    ontology = read_ontology(folder / manifest.ontology)
    return Bundle(network, mappers, ontology, manifest.min_belief, manifest.audit, manifest.origin)


def write_bundle(bundle: Bundle, folder: Path) -> None:
    """Replaces an earlier bundle once the new one is whole. Files that were not part of it stay."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".saving-") as scratch:
        draft = Path(scratch) / "bundle"
        (draft / ONTOLOGY).mkdir(parents=True)
        write_weights(draft / NETWORK, bundle.network.module)
        write_mappers(draft / MAPPERS, bundle.mappers)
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
        ).write(draft)
        remove_files(folder)
        shutil.copytree(draft, folder, copy_function=shutil.move, dirs_exist_ok=True)


def remove_files(folder: Path) -> None:
    """Removes a bundle's manifest and the files that it lists, and nothing else."""
    if (manifest := whole_manifest(folder)) is None:  # a damaged bundle's list cannot be trusted
        return
    for name in (*manifest.files, MANIFEST):
        (folder / name).unlink()
    with suppress(OSError):
        (folder / ONTOLOGY).rmdir()


def describe_network(network: MainNetwork) -> NetworkCard:
    source, output = ImageInput("image", network.image_size), BinaryOutput("binary", (network.concept,))
    return NetworkCard("cnn", network.template, source, output, network.fingerprint)


def read_network(path: Path, card: NetworkCard) -> MainNetwork:
    with torch.random.fork_rng(devices=[]):
        module = build_cnn(card.template, card.input.size)
    module.load_state_dict(load_file(path))
    return MainNetwork(module, card.template, card.input.size, card.output.concepts[0])


def write_weights(path: Path, module: nn.Module) -> None:
    path.write_bytes(save({name: tensor.cpu().contiguous().clone() for name, tensor in module.state_dict().items()}))


def write_mappers(path: Path, mappers: Sequence[Mapper]) -> None:
    write_weights(path, nn.ModuleList(mapper.module for mapper in mappers))


def read_mappers(path: Path, cards: Sequence[MapperCard]) -> tuple[Mapper, ...]:
    tensors = load_file(path)
    modules = []
    with torch.random.fork_rng(devices=[]):
        for index, card in enumerate(cards):
            mean, spread = tensors[f"{index}.mean"], tensors[f"{index}.spread"]
            modules.append(MapperModule(Graph(card.layers, len(mean)), mean, spread))
    nn.ModuleList(modules).load_state_dict(tensors)
    return tuple(Mapper(card, module) for card, module in zip(cards, modules, strict=True))


def require_replaceable(folder: Path) -> None:
    if (folder / MANIFEST).is_file():
        read_manifest(folder / MANIFEST, FORMAT, VERSION)
    elif folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise CemapError(f"{folder} exists and is not a bundle. Save to a new or empty folder.")
