"""The paper's template for main networks: c convolutional blocks, then d dense layers, then one logit."""

from collections import OrderedDict
from dataclasses import dataclass
from typing import Literal

import torch
from torch import nn

from cemap.bounds import bounded
from cemap.networks.taps import Tap

LAST_DENSE_WIDTH = 16
MAX_FILTERS = 4096  # in the last block


@dataclass(frozen=True)
class CnnTemplate:
    blocks: int = bounded(4, 1, 8)  # the paper's c
    dense_layers: int = bounded(2, 1, 8)  # the paper's d
    filters: int = 32  # in the first block; each later block doubles them
    convolutions: int = bounded(2, 1, 8)  # per block
    first_stride: int = bounded(2, 1, 8)
    head: Literal["max_pool", "flatten"] = "max_pool"

    def __post_init__(self) -> None:
        if not 1 <= self.filters <= (most := MAX_FILTERS >> (self.blocks - 1)):
            raise ValueError(f"filters must be from 1 to {most:,} for {self.blocks} blocks, not {self.filters}")

    def final_side(self, image_size: int) -> int:
        """Height and width of the last block's output; 0 when the image is too small for this many blocks."""
        return -(-image_size // self.first_stride) >> self.blocks

    def dense_taps(self) -> tuple[Tap, ...]:
        return tuple(Tap(f"dense{number}") for number in range(1, self.dense_layers + 1))

    def all_taps(self) -> tuple[Tap, ...]:
        """The dense layers, each block's strongest responses, and the last three blocks' on a 3 × 3 grid."""
        pooled = [Tap(f"block{number}", grid=1) for number in range(1, self.blocks + 1)]
        return (*pooled, *(Tap(tap.layer, grid=3) for tap in pooled[-3:]), *self.dense_taps())


def build_cnn(template: CnnTemplate, image_size: int) -> nn.Sequential:
    """Maps images (n, 3, size, size) to logits (n, 1). Layer names are stored in bundles."""
    layers: OrderedDict[str, nn.Module] = OrderedDict()
    channels = 3
    for index in range(template.blocks):
        filters = template.filters << index
        stride = template.first_stride if index == 0 else 1
        layers[f"block{index + 1}"] = _block(channels, filters, template.convolutions, stride)
        channels = filters
    if template.head == "max_pool":
        layers["pool"] = nn.AdaptiveMaxPool2d(1)
    else:
        channels *= template.final_side(image_size) ** 2
    layers["flatten"] = nn.Flatten()
    for number in range(1, template.dense_layers + 1):
        width = LAST_DENSE_WIDTH << (template.dense_layers - number)
        layers[f"dense{number}"] = nn.Sequential(nn.Linear(channels, width), nn.ReLU())
        channels = width
    layers["output"] = nn.Linear(channels, 1)
    # Channels-last is the layout of decoded images, and the one in which convolution and pooling are fastest.
    return nn.Sequential(layers).to(memory_format=torch.channels_last)  # type: ignore[call-overload]


def _block(channels: int, filters: int, convolutions: int, stride: int) -> nn.Sequential:
    block = nn.Sequential()
    for _ in range(convolutions):
        block.append(nn.Conv2d(channels, filters, 3, stride, padding=1, bias=False))
        block.append(nn.BatchNorm2d(filters))
        block.append(nn.ReLU(inplace=True))
        channels, stride = filters, 1
    block.insert(-1, nn.MaxPool2d(2))  # the same as after the ReLU, which then has a quarter as many values
    return block
