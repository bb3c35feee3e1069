"""The space that a search explores, and the cells in it."""

import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from torch import Tensor


@dataclass(frozen=True)
class Edge:
    source: int  # node 0 is the cell's opening dense layer, and the last node is its output
    target: int
    operation: str


Cell = tuple[Edge, ...]


@dataclass(frozen=True)
class Space:
    operations: tuple[str, ...]
    nodes: int
    topology: Literal["chain", "dag"]

    @property
    def edges(self) -> list[tuple[int, int]]:
        """In a chain a node reads the one before it; in a DAG, the sum of all before it."""
        return [
            (source, target)
            for target in range(1, self.nodes + 1)
            for source in range(target - 1 if self.topology == "chain" else 0, target)
        ]

    def strongest(self, strengths: Tensor) -> Cell:
        """The cell for strengths (edges, operations), with the strongest operation on each edge.

        A node of a DAG keeps two inputs, as in DARTS. One is always the node before it, so that none is left unread.
        """
        weights, choices = strengths.max(dim=1)
        edges = [
            Edge(*edge, self.operations[choice]) for edge, choice in zip(self.edges, choices.tolist(), strict=True)
        ]
        strength = dict(zip(edges, weights.tolist(), strict=True))
        kept = {edge for edge in edges if edge.source == edge.target - 1}
        for node in range(2, self.nodes + 1):
            if shortcuts := [edge for edge in edges if edge.target == node and edge not in kept]:
                kept.add(max(shortcuts, key=strength.__getitem__))
        return tuple(edge for edge in edges if edge in kept)

    def sample(self, seed: int) -> Cell:
        draw = random.Random(seed).random
        return self.strongest(Tensor([[draw() for _ in self.operations] for _ in self.edges]))


def show_cell(cell: Sequence[Edge]) -> str:
    return " ".join(f"{edge.source}-{edge.target}:{edge.operation}" for edge in cell)


def parse_cell(text: str) -> Cell:
    words = [word.replace(":", "-").split("-") for word in text.split()]
    return tuple(Edge(int(source), int(target), operation) for source, target, operation in words)
