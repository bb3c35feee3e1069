"""Many small networks of one blueprint, computed as stacked tensors.

A mapper is so small that PyTorch's overhead for each call outweighs its arithmetic, so members share their calls.
On a cell's edge a member computes a weighted sum of operations. The weights, called the mix, are a softmax during a
search and one-hot for a learned cell, so members with different cells still stack.
"""

import copy
from collections.abc import Sequence

import torch
from torch import Tensor

from cemap.mapping.blueprints import Blueprint
from cemap.mapping.cells import Cell
from cemap.mapping.engine.fused import FusedPass, can_fuse
from cemap.mapping.engine.noise import MaskNumber, Noise
from cemap.mapping.engine.parameters import Parameters, initial_parameters, shapes_of
from cemap.mapping.engine.passes import Pass, Request
from cemap.mapping.engine.sweep import StackedPass
from cemap.mapping.examples import Batch
from cemap.mapping.operations import LayerGraph, require_known


class Population:
    def __init__(
        self, blueprint: Blueprint, seeds: Sequence[int], like: Tensor, cells: Sequence[Cell] | None = None
    ) -> None:
        """One member for each seed, with the device and type of `like`. Without `cells`, edges hold all operations."""
        self.blueprint, self.cells = blueprint, cells
        require_known(operation for slot in blueprint.slots for operation in slot.operations)
        self.noise = Noise(seeds)
        self.parameters = initial_parameters(shapes_of(blueprint, self._in_use()), seeds, like)
        self.statistics = {  # batch norm's running means and variances, (2, members, width)
            site: torch.tensor([0, 1]).to(like).view(2, 1, 1).repeat(1, len(seeds), *shape)
            for site, shape in self.parameters.shapes.items()
            if site[1].split("+")[site[2]] == "batch_norm"
        }
        self._prepare()

    def logits(self, inputs: Tensor, mix: Tensor | None = None) -> Tensor:
        """(members, n) for inputs (members, n, width). `mix` is (members, edges, operations), or else the cells'."""
        return self._pass(Request(inputs, self._cell_mix if mix is None else mix, self.parameters))[0]

    def learn(self, batch: Batch, step: MaskNumber, mix: Tensor | None = None) -> Tensor:
        """A training pass, which fills `gradients` and updates batch norm's statistics. Returns the logits."""
        given = batch.inputs, self._cell_mix if mix is None else mix, self.parameters, batch.labels, step
        return self._pass(Request(*given, tracks=True, gradients=self.gradients))[0]

    def probe(
        self, batch: Batch, step: MaskNumber, mix: Tensor, at: Parameters, *, weights: bool = False, mixes: bool = True
    ) -> Tensor:
        """A training pass with other parameters, which changes no member.

        With `weights` it fills `gradients`. With `mixes` it returns the gradient in the mix, else zeros.
        """
        given = batch.inputs, mix, at, batch.labels, step
        gradient = self._pass(Request(*given, gradients=self.gradients if weights else None, wants_mix=mixes))[1]
        return torch.zeros_like(mix) if gradient is None else gradient

    def subset(self, rows: list[int]) -> "Population":
        """A copy of some members, which no longer computes operations that only the others used."""
        other = copy.copy(self)
        other.cells = None if self.cells is None else [self.cells[row] for row in rows]
        other.noise = copy.copy(self.noise)
        other.noise.keep(rows)
        other.parameters = Parameters(self.parameters.matrix[rows], self.parameters.shapes)
        other.statistics = {site: both[:, rows].contiguous() for site, both in self.statistics.items()}
        other._prepare()
        return other

    def overwrite(self, members: list[int], source: "Population", rows: list[int]) -> None:
        self.parameters.matrix[members] = source.parameters.matrix[rows]
        for site, both in self.statistics.items():
            both[:, members] = source.statistics[site][:, rows]

    def export(self, member: int) -> LayerGraph:
        """One member as a plain network on the CPU."""
        layers = self.blueprint.layers(self.cells[member] if self.cells else ())
        with torch.random.fork_rng(devices=[]):
            graph = LayerGraph(list(layers.values()), self.blueprint.inputs)
        for (index, layer), operation in zip(layers.items(), graph.layers, strict=True):
            for position, module in enumerate(operation.children()):
                site = index, layer.operation, position
                if site in self.parameters.at:
                    module.weight.data, module.bias.data = (_copied(each[member]) for each in self.parameters.at[site])
                if site in self.statistics:
                    module.running_mean, module.running_var = map(_copied, self.statistics[site][:, member])
        return graph.eval()

    def _in_use(self) -> list[tuple[str, ...]]:
        if self.cells is None:
            return [slot.operations for slot in self.blueprint.slots]
        used = {
            (index, layer.operation) for cell in set(self.cells) for index, layer in self.blueprint.layers(cell).items()
        }
        slots = enumerate(self.blueprint.slots)
        return [
            tuple(operation for operation in slot.operations if (index, operation) in used) for index, slot in slots
        ]

    def _prepare(self) -> None:
        self.gradients = self.parameters.blank()
        like, space = self.parameters.matrix, self.blueprint.space
        kind = FusedPass if can_fuse(self.blueprint, like) else StackedPass
        self._pass: Pass = kind(self.blueprint, self._in_use(), self.parameters, self.statistics, self.noise)
        edges, operations = (space.edges, space.operations) if space else ([], ())
        mix = torch.zeros(len(like), len(edges), len(operations))
        for member, cell in enumerate(self.cells or ()):
            for edge in cell:
                mix[member, edges.index((edge.source, edge.target)), operations.index(edge.operation)] = 1
        self._cell_mix = mix.to(like)


def _copied(tensor: Tensor) -> Tensor:
    return tensor.to("cpu", copy=True)
