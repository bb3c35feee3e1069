"""Heat maps for bundles that have no local mappers, as none from the first release has. They often miss their mark.

Each position of each feature map is scaled by a factor of 1. The gradient of the mapper's logit with respect to that
factor is gradient × activation, summed over the channels, as in HiResCAM (Draelos and Carin, 2020). The layers'
positive parts are enlarged, added up and smoothed.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import avg_pool2d, interpolate

from cemap.errors import CemapError
from cemap.mapping.mapper import Mapper, taps_of
from cemap.networks.inputs import Batch
from cemap.networks.main_network import MainNetwork
from cemap.networks.survey import choose_layers
from cemap.networks.taps import OUTPUT, Tap, hooked, main_tensor, tapped, with_tensor

SIDE = 32  # of a map, which covers the whole of the network's input
PATH_STEPS = 8
TOGETHER = 8  # inputs whose graphs are in memory at once


def gradient_maps(
    network: MainNetwork, mappers: Sequence[Mapper], batch: Batch, wanted: Sequence[Sequence[str]]
) -> list[dict[str, np.ndarray]]:
    """For each input, a map (SIDE, SIDE) from 0 to 1 for each concept that is wanted of it."""
    if isinstance(batch, dict) or batch.ndim < 3:
        raise CemapError("Heat maps need a network that takes images.")
    taps = [*choose_layers(network, batch).candidates, *taps_of(mappers)]
    layers = list({tap.layer: tap for tap in taps if tap.grid}.values())
    return [
        maps
        for start in range(0, len(batch), TOGETHER)
        for maps in _heat_maps(
            network, mappers, layers, batch[start : start + TOGETHER], wanted[start : start + TOGETHER]
        )
    ]


def _heat_maps(
    network: MainNetwork,
    mappers: Sequence[Mapper],
    layers: Sequence[Tap],
    batch: Batch,
    wanted: Sequence[Sequence[str]],
) -> list[dict[str, np.ndarray]]:
    factors: dict[str, Tensor] = {}

    def scale(tap: Tap, output: Any) -> Any:
        tensor = main_tensor(output)
        if tensor is None or tap.maps(tensor).ndim != 4:
            return None
        factors[tap.layer] = torch.ones_like(tap.maps(tensor)[:, :1], requires_grad=True)
        scaled = tensor.clone()
        tap.maps(scaled).mul_(factors[tap.layer])
        return with_tensor(output, scaled)

    found: list[dict[str, np.ndarray]] = [{} for _ in wanted]
    with (
        torch.inference_mode(False),
        torch.enable_grad(),
        network.running(),
        hooked(network.module, [(tap.layer, partial(scale, tap)) for tap in layers]),
        tapped(network.module, [tap for tap in taps_of(mappers) if tap != OUTPUT]) as readings,
    ):
        readings[OUTPUT.name] = network.logits(network.tensors(batch))
        if not factors:
            raise CemapError("Heat maps need a network with feature maps or image patches, and this one has neither.")
        for mapper in mappers:
            if rows := [row for row, concepts in enumerate(wanted) if mapper.card.concept in concepts]:
                read = torch.cat([readings[tap.name] for tap in mapper.card.taps], dim=1)
                evidence = read * _mean_gradient(mapper, read.detach())
                for row, heat in zip(rows, _combined(evidence, list(factors.values()))[rows], strict=True):
                    found[row][mapper.card.concept] = heat
    return found


def _mean_gradient(mapper: Mapper, read: Tensor) -> Tensor:
    """Of the calibrated logit, on the way from the average input: a mapper that is sure may be flat where it stands."""
    path = torch.lerp(mapper.module.mean, read, torch.linspace(0, 1, PATH_STEPS)[:, None, None]).requires_grad_()
    logits = mapper.card.calibration.logits(mapper.module(path.flatten(0, 1)))
    return torch.autograd.grad(logits.sum(), path)[0].mean(dim=0)


def _combined(evidence: Tensor, factors: Sequence[Tensor]) -> np.ndarray:
    gradients = torch.autograd.grad(evidence.sum(), factors, retain_graph=True, materialize_grads=True)
    maps = [interpolate(each.float().cpu().relu(), (SIDE, SIDE), mode="bilinear", antialias=True) for each in gradients]
    heat = avg_pool2d(torch.stack(maps).sum(dim=0), 3, stride=1, padding=1)[:, 0]
    return (heat / heat.amax(dim=(1, 2), keepdim=True).clamp(min=1e-12)).numpy()
