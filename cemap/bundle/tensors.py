"""Networks and mappers as safetensors files, beside the cards that describe them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import nn

from cemap.bundle.manifest import NetworkCard
from cemap.errors import CemapError
from cemap.mapping.local.head import LocalHead
from cemap.mapping.mapper import Mapper, MapperCard, MapperModule
from cemap.mapping.operations import LayerGraph
from cemap.networks.cnn import CnnTemplate, build_cnn
from cemap.networks.factories import build_model
from cemap.networks.main_network import MainNetwork
from cemap.networks.weights import tensors_of
from cemap.networks.wrappers import unwrapped

NETWORK, MAPPERS = "network.safetensors", "mappers.safetensors"
HEAD = "local"  # begins the names of the local head's tensors


def describe_network(network: MainNetwork) -> NetworkCard:
    template = network.architecture
    kind: Any = "custom" if template is None else "cnn" if isinstance(template, CnnTemplate) else "stack"
    return NetworkCard(kind, template, network.input, network.outputs, network.fingerprint)


def read_network(path: Path, card: NetworkCard, model: Any = None) -> MainNetwork:
    """`model` is as for `cemap.load`, and counts only where the architecture is a user's own."""
    if card.template is None:
        return _own_network(path, card, model)
    with torch.random.fork_rng(devices=[]):
        is_cnn = isinstance(card.template, CnnTemplate)
        module = build_cnn(card.template, card.input.shape[0]) if is_cnn else card.template.build()  # type: ignore
    module.load_state_dict(load_file(path))
    return MainNetwork(module.eval(), card.input, card.output, card.template)


def _own_network(path: Path, card: NetworkCard, model: Any) -> MainNetwork:
    if model is None:
        raise CemapError(
            f"{path.parent} is for a model of your own, and a bundle never imports code. "
            "Name that code with --model package.module:factory, or give cemap.load the model."
        )
    if not isinstance(model, nn.Module):
        model, weights = unwrapped(build_model(model)), load_file(path)
        own = tensors_of(model)
        if unlike := [
            k for k in sorted({*own, *weights}) if k not in own or k not in weights or own[k].shape != weights[k].shape
        ]:
            raise CemapError(f"The factory builds another architecture than {path.parent} has: {unlike[0]} differs.")
        model.load_state_dict(weights, strict=False)
    network = MainNetwork(model, card.input, card.output)
    if network.fingerprint != card.fingerprint:
        raise CemapError(
            f"This model's weights are not those that {path.parent} was fitted to. Fit it again; or, to explain the "
            "model as it was saved, give a function that builds it."
        )
    return network


def write_weights(path: Path, module: nn.Module) -> None:
    path.write_bytes(save({name: tensor.cpu().contiguous().clone() for name, tensor in tensors_of(module).items()}))


def write_mappers(path: Path, mappers: Sequence[Mapper]) -> None:
    """The local head, which they share, is stored once."""
    modules: dict[str, nn.Module] = {str(index): mapper.module for index, mapper in enumerate(mappers)}
    if head := next((mapper.head for mapper in mappers if mapper.head), None):
        modules[HEAD] = head
    write_weights(path, nn.ModuleDict(modules))


def read_mappers(path: Path, cards: Sequence[MapperCard]) -> tuple[Mapper, ...]:
    tensors = load_file(path)
    shared = {name.partition(".")[2]: tensors.pop(name) for name in list(tensors) if name.startswith(HEAD)}
    head = LocalHead.from_tensors(shared).requires_grad_(False) if any(card.local for card in cards) else None
    modules = []
    with torch.random.fork_rng(devices=[]):
        for index, card in enumerate(cards):
            mean, spread = tensors[f"{index}.mean"], tensors[f"{index}.spread"]
            modules.append(MapperModule(LayerGraph(card.layers, len(mean)), mean, spread))
    nn.ModuleList(modules).load_state_dict(tensors)
    return tuple(
        Mapper(card, module, head if card.local else None) for card, module in zip(cards, modules, strict=True)
    )
