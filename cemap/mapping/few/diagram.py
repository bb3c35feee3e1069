"""A decision diagram: the probability that independent concepts avoid some forbidden combinations."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_

import torch
from torch import Tensor

Combination = tuple[tuple[int, bool], ...]  # (a concept's index, whether it holds), all at once

MAX_WIDTH = 256  # nodes for one concept. Past it, nodes are merged, which can only allow more
DEAD = 0  # at every level, the node that allows nothing


@dataclass(frozen=True)
class Diagram:
    """Built from the last concept to the first, so each level points into the one before it."""

    concepts: tuple[int, ...]
    levels: tuple[Tensor, ...]  # (2, nodes): where each node leads if the concept fails, and if it holds
    root: int

    def probability(self, holds: Tensor) -> Tensor:
        """(concepts, n) -> (n,). Differentiable."""
        mass = torch.stack([torch.zeros_like(holds[0]), torch.ones_like(holds[0])])
        rows = holds.unbind()
        for concept, (low, high) in zip(self.concepts, self.levels, strict=True):
            mass = torch.lerp(mass.index_select(0, low), mass.index_select(0, high), rows[concept])
        return mass[self.root]


def compile_diagram(forbidden: Sequence[Combination], width: int = MAX_WIDTH) -> Diagram:
    if not all(forbidden):
        return Diagram((), (), DEAD)
    order = _order(forbidden)
    levels = []
    reduced = {0: 1}  # once every concept is decided, one state is left: no combination is still possible
    for edges in reversed(_unfold(forbidden, order, width)):
        nodes = {(DEAD, DEAD): DEAD}
        pairs = {state: (reduced.get(low, DEAD), reduced.get(high, DEAD)) for state, (low, high) in edges.items()}
        reduced = {state: nodes.setdefault(pair, len(nodes)) for state, pair in pairs.items()}
        levels.append(torch.tensor(list(nodes)).T.contiguous())
    (root,) = reduced.values()
    return Diagram(tuple(reversed(order)), tuple(levels), root)


def _order(forbidden: Sequence[Combination]) -> list[int]:
    """Finishing the combinations that are nearly decided keeps the diagram narrow."""
    left = [{concept for concept, _ in combination} for combination in forbidden]
    sizes = [len(concepts) for concepts in left]
    order: list[int] = []
    while unfinished := [
        (len(rest) == size, len(rest), min(rest)) for rest, size in zip(left, sizes, strict=True) if rest
    ]:
        order.append(min(unfinished)[2])
        for rest in left:
            rest.discard(order[-1])
    return order


def _unfold(forbidden: Sequence[Combination], order: Sequence[int], width: int) -> list[dict[int, tuple[int, int]]]:
    """A state has a bit for each combination that may yet come true. -1 means that one has."""
    place = {concept: level for level, concept in enumerate(order)}
    escaped, ending = [[0, 0] for _ in order], [0] * len(order)
    for bit, combination in enumerate(forbidden):
        ending[max(place[concept] for concept, _ in combination)] |= 1 << bit
        for concept, holds in combination:
            escaped[place[concept]][not holds] |= 1 << bit
    states = [(1 << len(forbidden)) - 1]
    levels = []
    for masks, ends in zip(escaped, ending, strict=True):
        after = {state: [-1 if state & ~mask & ends else state & ~mask for mask in masks] for state in states}
        states = sorted({child for children in after.values() for child in children} - {-1}, key=int.bit_count)
        surplus = states[width - 1 :]
        merged = dict.fromkeys(surplus, reduce(and_, surplus, -1))
        levels.append({state: (merged.get(low, low), merged.get(high, high)) for state, (low, high) in after.items()})
        states = list(dict.fromkeys(merged.get(state, state) for state in states))
    return levels
