"""A small decision tree that names the agent's action, whose leaves are the rules.

The tree grows a leaf at a time. After each, every condition is fitted again to the states whose outcome it decides,
as in tree alternating optimisation (TAO). Each variable that a condition names has a price, so a longer rule must
pay for itself.
"""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from cemap.rules.conditions import Condition, Membership, Variables
from cemap.rules.mining.annealing import annealed
from cemap.rules.mining.cuts import Terms, impurity, loss_of, mistakes, oblique_cuts, simple_cuts
from cemap.rules.mining.forks import Fork, MinedRule, Tree, decide, rules_of

PRICE = 0.001  # of a variable in a condition, as a share of all states
GOOD_ENOUGH = 0.02  # the cost, as a share of all states, below which the search ends early
PASSES = 3
TRIED = 3  # ways to grow, at each size
PAIRED = 4  # the commonest actions of a leaf, which are also told apart two at a time


@dataclass(frozen=True)
class _Sample:
    states: Variables
    actions: np.ndarray
    rows: np.ndarray  # in the whole sample

    def __getitem__(self, rows: np.ndarray) -> "_Sample":
        states = {name: column[rows] for name, column in self.states.items()}
        return _Sample(states, self.actions[rows], self.rows[rows])

    def __len__(self) -> int:
        return len(self.actions)


def mine(states: Variables, actions: np.ndarray, terms: Terms, most_rules: int, seed: int) -> list[MinedRule]:
    """Exactly one of the rules applies to any state. The rule that applies to most of these comes first."""
    sample = _Sample(states, actions, np.arange(len(actions)))
    miner = _Miner(terms, PRICE * len(sample))
    trees: list[Tree] = []
    # Narrow conditions near the root can leave better choices below than the best wide ones do.
    for width in sorted({1, min(2, terms.most), max(1, min(terms.most, len(terms.numbers)))}):
        trees += _Miner(replace(terms, most=width), miner.price).grow(sample, most_rules)
    if terms.most > 1 and min(miner.cost(tree, sample) for tree in trees) > GOOD_ENOUGH * len(sample):
        starts = annealed(states, actions, terms.numbers, most_rules, seed)
        starts.sort(key=lambda tree: (decide(tree, states, len(sample)) != actions).sum())
        trees += [miner.refine(miner.refit(tree, sample, renew=True), sample) for tree in starts[:TRIED]]
    best = miner.refine(min(trees, key=lambda tree: miner.cost(tree, sample)), sample)
    return sorted(rules_of(best), key=lambda rule: -rule.applies(states).sum())


@dataclass(frozen=True)
class _Miner:
    terms: Terms
    price: float  # in states
    # Most of a tree is the same from one try to the next.
    _forks: dict[bytes, list[tuple[float, Fork]]] = field(default_factory=dict)
    _cuts: dict[bytes, list[Condition]] = field(default_factory=dict)

    def grow(self, sample: _Sample, most_leaves: int) -> Iterator[Tree]:
        tree: Tree = _commonest(sample)
        yield tree
        for _ in range(2 * most_leaves):  # refining may prune
            if len(list(rules_of(tree))) >= most_leaves:
                return
            options = sorted(self._growths(tree, sample), key=lambda option: -option[0])[:TRIED]
            if not options:
                return
            refined = [self.refine(grown, sample) for _, grown in options]
            best = min((each for each in refined if each != tree), key=lambda t: self.cost(t, sample), default=None)
            # A fork that corrects nothing yet may still open the way to one that does.
            tree = options[0][1] if best is None else best
            yield tree

    def refine(self, tree: Tree, sample: _Sample) -> Tree:
        for _ in range(PASSES):
            before, tree = tree, self.refit(tree, sample)
            if tree == before:
                break
        return tree

    def cost(self, tree: Tree, sample: _Sample) -> float:
        if isinstance(tree, int):
            return float((sample.actions != tree).sum())
        holds = tree.condition(sample.states)
        return self._price(tree.condition) + self.cost(tree.no, sample[~holds]) + self.cost(tree.yes, sample[holds])

    def _price(self, condition: Condition) -> float:
        if condition in self.terms.given:
            return self.price / 2
        return self.price * (1 if isinstance(condition, Membership) else len(condition.terms))

    def _growths(self, tree: Tree, sample: _Sample) -> Iterator[tuple[float, Tree]]:
        """The tree with one leaf forked, and the impurity that this removes."""
        if isinstance(tree, Fork):
            holds = tree.condition(sample.states)
            yield from ((gain, replace(tree, no=grown)) for gain, grown in self._growths(tree.no, sample[~holds]))
            yield from ((gain, replace(tree, yes=grown)) for gain, grown in self._growths(tree.yes, sample[holds]))
        elif (sample.actions != tree).sum() > self.price:
            if (key := _key(sample.rows)) not in self._forks:
                self._forks[key] = list(self._leaf_forks(sample))
            yield from self._forks[key]

    def _leaf_forks(self, sample: _Sample) -> Iterator[tuple[float, Fork]]:
        states, actions = sample.states, sample.actions
        counts = np.bincount(actions)
        common = [actions == action for action in np.argsort(-counts)[:PAIRED] if counts[action]]
        contests = [*combinations(common, 2), *((each, ~each) for each in common if len(common) > 2)]
        families = [simple_cuts(states, actions, self.terms, impurity)]
        families += [oblique_cuts(states, actions, *contest, self.terms, impurity) for contest in contests]
        whole = loss_of(np.zeros(len(sample), bool), actions, impurity)
        for family in families:
            gains = {cut: whole - loss_of(cut(states), actions, impurity) - self._price(cut) for cut in family}
            if gains and gains[best := max(gains, key=gains.__getitem__)] > 0:
                holds = best(states)
                yield gains[best], Fork(best, _commonest(sample[~holds]), _commonest(sample[holds]))

    def refit(self, tree: Tree, sample: _Sample, renew: bool = False) -> Tree:
        """One pass from the root down. With `renew`, no condition is kept as it is."""
        if isinstance(tree, int):
            return _commonest(sample) if len(sample) else tree
        right_if_no, right_if_yes = (
            decide(side, sample.states, len(sample)) == sample.actions for side in (tree.no, tree.yes)
        )
        decided = right_if_no != right_if_yes
        states, yes = sample[decided].states, right_if_yes[decided]
        if yes.all() or not yes.any():
            return self.refit(tree.yes if yes.all() else tree.no, sample, renew)
        labels = yes.astype(int)
        if (key := _key(sample.rows[decided], yes)) not in self._cuts:
            self._cuts[key] = [
                *simple_cuts(states, labels, self.terms, mistakes),
                *oblique_cuts(states, labels, yes, ~yes, self.terms, mistakes),
            ]
        if not (cuts := ([] if renew else [tree.condition]) + self._cuts[key]):
            return self.refit(tree.no, sample, renew)
        best = min(cuts, key=lambda cut: loss_of(cut(states), labels, mistakes) + self._price(cut))
        sides = (tree.no, tree.yes) if (best(states) == yes).mean() >= 0.5 else (tree.yes, tree.no)
        holds = best(sample.states)
        tree = Fork(best, self.refit(sides[0], sample[~holds], renew), self.refit(sides[1], sample[holds], renew))
        return min((tree.no, tree.yes, tree), key=lambda option: self.cost(option, sample))


def _commonest(sample: _Sample) -> int:
    return int(np.bincount(sample.actions).argmax())


def _key(*arrays: np.ndarray) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
