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
from cemap.mapping.engine.mixing import folding, terms_of
from cemap.mapping.engine.noise import Noise
from cemap.mapping.engine.parameters import Parameters, initial_parameters, shapes_of
from cemap.mapping.engine.sweep import Sweep, UsedSlot
from cemap.mapping.examples import Batch
from cemap.mapping.operations import LayerGraph


class Population:
    def __init__(
        self, blueprint: Blueprint, seeds: Sequence[int], like: Tensor, cells: Sequence[Cell] | None = None
    ) -> None:
        """One member for each seed, with the device and type of `like`. Without `cells`, edges hold all operations."""
        self.blueprint, self.cells = blueprint, cells
        self.operations = blueprint.space.operations if blueprint.space else ()
        self.folding = folding(self.operations).to(like)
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
        return Sweep(self.parameters, self._shares(mix), self.noise, None, self.statistics).forward(self.steps, inputs)

    def learn(self, batch: Batch, step: int, mix: Tensor | None = None) -> Tensor:
        """A training pass, which fills `gradients` and updates batch norm's statistics. Returns the logits."""
        sweep = Sweep(self.parameters, self._shares(mix), self.noise, step, self.statistics, self.gradients)
        logits = sweep.forward(self.steps, batch.inputs)
        sweep.backward(batch.loss_gradient(logits))
        return logits

    def probe(
        self, batch: Batch, step: int, mix: Tensor, at: Parameters, *, weights: bool = False, mixes: bool = True
    ) -> Tensor:
        """A training pass with other parameters, which changes no member.

        With `weights` it fills `gradients`. With `mixes` it returns the gradient in the mix, else zeros.
        """
        shares = mix.new_zeros(mix.shape[1] * self.folding.shape[1], len(mix))
        sweep = Sweep(
            at, self._shares(mix), self.noise, step, {}, self.gradients if weights else None, shares if mixes else None
        )
        sweep.backward(batch.loss_gradient(sweep.forward(self.steps, batch.inputs)))
        return shares.T.unflatten(1, (mix.shape[1], -1)) @ self.folding.T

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
            graph = LayerGraph(list(layers.values()), self.blueprint.inputs).to(self.parameters.matrix.dtype)
        state = graph.state_dict()
        for number, (index, layer) in enumerate(layers.items()):
            for position in range(layer.operation.count("+") + 1):
                site, name = (index, layer.operation, position), f"layers.{number}.{position}"
                if site in self.parameters.at:
                    state[f"{name}.weight"], state[f"{name}.bias"] = (each[member] for each in self.parameters.at[site])
                if site in self.statistics:
                    state[f"{name}.running_mean"], state[f"{name}.running_var"] = self.statistics[site][:, member]
        graph.load_state_dict(state)
        return graph.eval()

    def _in_use(self) -> list[tuple[str, ...]]:
        if self.cells is None:
            return [slot.operations for slot in self.blueprint.slots]
        used = {(index, layer.operation) for cell in self.cells for index, layer in self.blueprint.layers(cell).items()}
        slots = enumerate(self.blueprint.slots)
        return [
            tuple(operation for operation in slot.operations if (index, operation) in used) for index, slot in slots
        ]

    def _prepare(self) -> None:
        self.gradients = self.parameters.blank()
        every_term = terms_of(self.operations)
        self.steps = []
        for index, (slot, operations) in enumerate(zip(self.blueprint.slots, self._in_use(), strict=True)):
            if slot.edge is None:
                self.steps.append(UsedSlot(index, slot, operations, ()))
            elif terms := terms_of(operations):
                rows = tuple(slot.edge * len(every_term) + every_term.index(term) for term in terms)
                self.steps.append(UsedSlot(index, slot, terms, rows))
        self._cell_shares: Sequence[Tensor] = ()
        if self.cells and self.blueprint.space:
            edges = self.blueprint.space.edges
            mix = torch.zeros(len(self.cells), len(edges), len(self.operations))
            for member, cell in enumerate(self.cells):
                for edge in cell:
                    mix[member, edges.index((edge.source, edge.target)), self.operations.index(edge.operation)] = 1
            self._cell_shares = self._shares(mix.to(self.folding))

    def _shares(self, mix: Tensor | None) -> Sequence[Tensor]:
        return self._cell_shares if mix is None else (mix @ self.folding).flatten(1).T[:, :, None].contiguous().unbind()
