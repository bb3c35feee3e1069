"""What a domain can say of its work before doing any, and the measurements that estimates are made from."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, partial
from timeit import repeat

import numpy as np
import torch

from cemap.inputs.kinds import ImageInput
from cemap.networks.cnn import CnnTemplate, build_cnn
from cemap.networks.inputs import Batch, count
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import Layers, local_taps, template_layers

# Costs are in seconds of a core on which the demo's network takes this long for an image.
REFERENCE = 0.0015
TRAINING_PASSES = 4  # a step of training, in forward passes


@dataclass(frozen=True)
class PlannedStage:
    title: str
    count: int
    unit: str
    seconds: float  # of one core
    bytes: float
    trials: int = 0


@dataclass(frozen=True)
class Measured:
    seconds: float  # for one input, on one core
    width: int  # of all the activations that are kept
    weight_bytes: int
    local_width: int = 0  # of the unpooled activations that local mappers read


@dataclass(frozen=True)
class Sketch:
    """A `Subject`, in numbers."""

    network: Measured
    examples: Mapping[str, int]  # by the keys of HELD_OUT
    citable: int
    compared: int = 0
    extras: int = 0


@dataclass(frozen=True)
class Outline:
    steps: list[PlannedStage]
    sketches: list[Sketch]


def measure(network: MainNetwork, layers: Layers, batch: Batch) -> Measured:
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        width = sum(values.shape[1] for values in network.run(batch, layers.all)[1].values.values())
        seconds = min(repeat(partial(network.run, batch), number=1, repeat=3)) / count(batch)
    finally:
        torch.set_num_threads(threads)
    local = local_taps(network, batch, layers.candidates)
    values = network.run(batch, local)[1].values
    weight_bytes = sum(tensor.nbytes for tensor in network.module.parameters())
    return Measured(seconds, width, weight_bytes, sum(values[tap.name][0].size for tap in local))


@cache
def measure_cnn(template: CnnTemplate, size: int) -> Measured:
    network = MainNetwork(build_cnn(template, size).eval(), ImageInput(size), Outputs("binary", ("Class",)), template)
    return measure(network, template_layers(template), np.zeros((max(2, 2**17 // size**2), size, size, 3), np.uint8))


def slowness() -> float:
    """Of this machine's cores, against the reference."""
    return measure_cnn(CnnTemplate(convolutions=1), 96).seconds / REFERENCE


def rendering(images: int, size: int, samples: int) -> PlannedStage:
    seconds = 0.035 + 1.7e-6 * size**2 * samples
    return PlannedStage("Render", images, "images", images * seconds * slowness(), images * (1000 + 1.2 * size**2))
