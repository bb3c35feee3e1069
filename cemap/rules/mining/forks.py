"""Decision trees as plain data, and their leaves as rules."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from cemap.rules.conditions import Condition, Variables

Premises = tuple[tuple[Condition, bool], ...]  # the conditions on the way to a leaf, and the answer to each


@dataclass(frozen=True)
class Fork:
    condition: Condition
    no: "Tree"
    yes: "Tree"


Tree = Fork | int  # a leaf is its action


@dataclass(frozen=True)
class MinedRule:
    conditions: Premises
    action: int

    def applies(self, states: Variables) -> np.ndarray:
        return np.all([condition(states) == holds for condition, holds in self.conditions], axis=0)


def decide(tree: Tree, states: Variables, count: int) -> np.ndarray:
    if isinstance(tree, int):
        return np.full(count, tree)
    return np.where(tree.condition(states), decide(tree.yes, states, count), decide(tree.no, states, count))


def rules_of(tree: Tree, path: Premises = ()) -> Iterator[MinedRule]:
    if isinstance(tree, int):
        yield MinedRule(path, tree)
    else:
        yield from rules_of(tree.yes, (*path, (tree.condition, True)))
        yield from rules_of(tree.no, (*path, (tree.condition, False)))
