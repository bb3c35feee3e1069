"""The shapes of mappers: stacks of cells, and the manual baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cemap.mapping.cells import Cell, Space
from cemap.mapping.operations import Layer

Baseline = tuple[int | Literal["dropout"], ...]  # a number is a dense layer of that width with a ReLU

# Stand-ins for the paper's Figure 3.
BASELINES: dict[str, Baseline] = {
    "a": (),
    "b": (32,),
    "c": (64, "dropout", 32),
    "d": (128, "dropout", 64, "dropout", 32),
}


@dataclass(frozen=True)
class Slot:
    """A layer that is yet to be filled in: one with an `edge` holds whatever the cell has there."""

    operations: tuple[str, ...]
    width: int
    source: int
    target: int
    edge: int | None = None  # an index into the space's edges


@dataclass(frozen=True)
class Blueprint:
    inputs: int
    slots: tuple[Slot, ...]
    space: Space | None = None

    def width_of(self, value: int) -> int:
        return next((slot.width for slot in self.slots if slot.target == value), self.inputs)

    def layers(self, cell: Cell) -> dict[int, Layer]:
        """The layers of the network with this cell, by slot."""
        chosen = {(edge.source, edge.target): edge.operation for edge in cell}
        edges = self.space.edges if self.space else []
        operations = [slot.operations[0] if slot.edge is None else chosen.get(edges[slot.edge]) for slot in self.slots]
        return {
            index: Layer(operation, slot.width, slot.source, slot.target)
            for index, (slot, operation) in enumerate(zip(self.slots, operations, strict=True))
            if operation
        }


def cell_stack(space: Space, widths: Sequence[int], inputs: int) -> Blueprint:
    """One cell for each width, then the logit. A cell opens with a dense layer."""
    slots: list[Slot] = []
    last = 0
    for width in widths:
        first = last + 1
        slots.append(Slot(("dense",), width, last, first))
        slots += [Slot(space.operations, width, first + a, first + b, edge) for edge, (a, b) in enumerate(space.edges)]
        last = first + space.nodes
    return Blueprint(inputs, (*slots, Slot(("dense",), 1, last, last + 1)), space)


def manual_stack(baseline: Baseline, inputs: int) -> Blueprint:
    layers: list[tuple[str, int]] = []
    for layer in baseline:
        layers.append(("dropout", layers[-1][1] if layers else inputs) if layer == "dropout" else ("dense+relu", layer))
    layers.append(("dense", 1))
    return Blueprint(inputs, tuple(Slot((name,), width, n, n + 1) for n, (name, width) in enumerate(layers)))
