"""The parameters of many networks as one matrix, a row for each member.

An optimiser step, a snapshot, DARTS's look-ahead and dropping a member are then each one operation.
"""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor

from cemap.mapping.blueprints import Blueprint
from cemap.seeds import derive_seed

Site = tuple[int, str, int]  # a slot, an operation that it may hold, and a primitive's position in that operation
Shapes = Mapping[Site, tuple[int, ...]]  # of each site's weight: (outputs, inputs) if dense, else (width,)
Pair = tuple[Tensor, Tensor]


class Parameters:
    def __init__(self, matrix: Tensor, shapes: Shapes) -> None:
        self.matrix = matrix
        self.shapes = shapes
        pieces = iter(matrix.split([size for shape in shapes.values() for size in _sizes(shape)], dim=1))
        # Each site's weight and bias, as views with the members first.
        self.at: dict[Site, Pair] = {site: (next(pieces).unflatten(1, s), next(pieces)) for site, s in shapes.items()}

    def blank(self) -> "Parameters":
        return Parameters(torch.zeros_like(self.matrix), self.shapes)


def shapes_of(blueprint: Blueprint, operations: Sequence[Sequence[str]]) -> Shapes:
    """`operations` are those in use at each slot."""
    return {
        (index, operation, position): (slot.width, blueprint.width_of(slot.source))
        if name == "dense"
        else (slot.width,)
        for index, slot in enumerate(blueprint.slots)
        for operation in operations[index]
        for position, name in enumerate(operation.split("+"))
        if name in ("dense", "batch_norm", "layer_norm")
    }


def initial_parameters(shapes: Shapes, seeds: Sequence[int], like: Tensor) -> Parameters:
    """As torch.nn would start them. A site's values depend on its member's seed alone."""
    matrix = torch.zeros(len(seeds), sum(sum(_sizes(shape)) for shape in shapes.values()))
    random = torch.Generator()
    for site, (weight, bias) in Parameters(matrix, shapes).at.items():
        if weight.dim() == 2:
            weight.fill_(1)
            continue
        bound = weight.shape[2] ** -0.5
        for member, seed in enumerate(seeds):
            random.manual_seed(derive_seed(seed, *site))
            weight[member].uniform_(-bound, bound, generator=random)
            bias[member].uniform_(-bound, bound, generator=random)
    return Parameters(matrix.to(like), shapes)


def _sizes(shape: tuple[int, ...]) -> tuple[int, int]:
    return torch.Size(shape).numel(), shape[0]
