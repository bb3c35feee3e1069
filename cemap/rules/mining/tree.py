"""A small decision tree that names the agent's action, whose leaves are the rules.

The tree grows a leaf at a time. After each, every condition is fitted again to the states whose outcome it decides,
as in tree alternating optimisation (TAO). Each variable that a condition names has a price, so a longer rule must
pay for itself.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations

import numpy as np

from cemap.rules.conditions import Condition, Threshold, Variables, weighted_sum
from cemap.rules.mining.cuts import Terms, bounded, impurity, loss_of, mistakes, nearby_cuts, oblique_cuts, simple_cuts
from cemap.rules.mining.forks import Fork, Tree, decide, rules_of
from cemap.rules.rounding import roundest

PASSES = 3
SHORT = 4  # words, as in "but at most 3"
TRIED = 3  # ways to grow, at each size
PAIRED = 4  # the commonest actions of a leaf, which are also told apart two at a time


@dataclass(frozen=True)
class Decisions:
    """A sample of states, and the agent's action in each."""

    states: Variables
    actions: np.ndarray
    rows: np.ndarray  # in the whole sample

    def __getitem__(self, rows: np.ndarray) -> "Decisions":
        states = {name: column[rows] for name, column in self.states.items()}
        return Decisions(states, self.actions[rows], self.rows[rows])

    def __len__(self) -> int:
        return len(self.actions)


@dataclass(frozen=True)
class Miner:
    terms: Terms
    price: float  # of a variable in a condition, in mistakes
    toll: float = 0  # of a word in a condition, in mistakes for each state whose rule has that condition
    exact: bool = False  # whether weights have two digits, where otherwise they are round
    # Most of a tree is the same from one try to the next.
    _forks: dict[bytes, list[tuple[float, Fork]]] = field(default_factory=dict)
    _cuts: dict[bytes, list[Condition]] = field(default_factory=dict)
    _nearby: dict[tuple[bytes, Condition], list[Threshold]] = field(default_factory=dict)

    def grow(self, tree: Tree, sample: Decisions, most_leaves: int) -> Iterator[Tree]:
        yield tree
        met: list[Tree] = []
        for _ in range(2 * most_leaves):  # refining may prune
            if len(list(rules_of(tree))) >= most_leaves or tree in met:
                return
            met.append(tree)
            options = sorted(self._growths(tree, sample), key=lambda option: -option[0])[:TRIED]
            if not options:
                return
            refined = [self.refine(grown, sample) for _, grown in options]
            best = min((each for each in refined if each != tree), key=lambda t: self.cost(t, sample), default=None)
            # A fork that corrects nothing yet may still open the way to one that does.
            tree = options[0][1] if best is None else best
            yield tree

    def refine(self, tree: Tree, sample: Decisions) -> Tree:
        for _ in range(PASSES):
            before, tree = tree, self.refit(tree, sample)
            if tree == before:
                break
        return tree

    def with_round_bounds(self, tree: Tree, sample: Decisions) -> Tree:
        """The last touch. Each bound may lose digits for half the price of a variable."""
        if isinstance(tree, int):
            return tree
        condition = tree.condition
        if isinstance(condition, Threshold) and condition not in self.terms.given:
            sums = weighted_sum(condition.terms, sample.states)
            no, yes = (decide(side, sample.states, len(sample)) != sample.actions for side in (tree.no, tree.yes))
            most = np.where(sums > condition.bound, yes, no).sum() + self.price / 2

            def will_do(bound: float) -> bool:
                return 0 < (holds := sums > bound).sum() < len(sums) and np.where(holds, yes, no).sum() <= most

            condition = replace(condition, bound=roundest(condition.bound, will_do))
        holds = condition(sample.states)
        return Fork(
            condition, self.with_round_bounds(tree.no, sample[~holds]), self.with_round_bounds(tree.yes, sample[holds])
        )

    def cost(self, tree: Tree, sample: Decisions, above: Sequence[Condition] = ()) -> float:
        """`above` are the conditions on the way to the tree."""
        if isinstance(tree, int):
            return float((sample.actions != tree).sum())
        holds, path = tree.condition(sample.states), (*above, tree.condition)
        below = self.cost(tree.no, sample[~holds], path) + self.cost(tree.yes, sample[holds], path)
        return self._price(tree.condition, len(sample), above) + below

    def _price(self, condition: Condition, states: int, above: Sequence[Condition] = ()) -> float:
        """A second bound on a sum is as cheap as a plain threshold, since the sum is said only once."""
        if condition in self.terms.given:
            return (self.price + self.toll * states * SHORT) / 2
        if isinstance(condition, Threshold) and condition.terms not in _sums(above):
            return self.price * len(condition.terms) + self.toll * states * (len(condition.say().split()) + 1)
        return self.price + self.toll * states * SHORT

    def _growths(self, tree: Tree, sample: Decisions) -> Iterator[tuple[float, Tree]]:
        """The tree with one leaf forked, and the impurity that this removes."""
        if isinstance(tree, Fork):
            holds = tree.condition(sample.states)
            yield from ((gain, replace(tree, no=grown)) for gain, grown in self._growths(tree.no, sample[~holds]))
            yield from ((gain, replace(tree, yes=grown)) for gain, grown in self._growths(tree.yes, sample[holds]))
        elif (sample.actions != tree).sum() > self.price:
            if (key := _key(sample.rows)) not in self._forks:
                self._forks[key] = list(self._leaf_forks(sample))
            yield from self._forks[key]

    def _leaf_forks(self, sample: Decisions) -> Iterator[tuple[float, Fork]]:
        states, actions = sample.states, sample.actions
        counts = np.bincount(actions)
        common = [actions == action for action in np.argsort(-counts)[:PAIRED] if counts[action]]
        contests = [*combinations(common, 2), *((each, ~each) for each in common if len(common) > 2)]
        families = [simple_cuts(states, actions, self.terms, impurity)]
        families += [oblique_cuts(states, actions, contest, self.terms, impurity, self.exact) for contest in contests]
        whole = loss_of(np.zeros(len(sample), bool), actions, impurity)
        for family in families:
            gains = {cut: whole - loss_of(cut(states), actions, impurity) - self._price(cut, 0) for cut in family}
            if gains and gains[best := max(gains, key=gains.__getitem__)] > 0:
                holds = best(states)
                yield gains[best], Fork(best, commonest(sample[~holds]), commonest(sample[holds]))

    def refit(self, tree: Tree, sample: Decisions, renew: bool = False, above: Sequence[Condition] = ()) -> Tree:
        """One pass from the root down. With `renew`, no condition is kept as it is."""
        if isinstance(tree, int):
            return commonest(sample) if len(sample) else tree
        right_if_no, right_if_yes = (
            decide(side, sample.states, len(sample)) == sample.actions for side in (tree.no, tree.yes)
        )
        decided = right_if_no != right_if_yes
        states, yes = sample[decided].states, right_if_yes[decided]
        if yes.all() or not yes.any():
            return self.refit(tree.yes if yes.all() else tree.no, sample, renew, above)
        labels = yes.astype(int)
        if (key := _key(sample.rows[decided], yes)) not in self._cuts:
            self._cuts[key] = [
                *simple_cuts(states, labels, self.terms, mistakes),
                *oblique_cuts(states, labels, (yes, ~yes), self.terms, mistakes, self.exact),
            ]
        cuts = ([] if renew else [tree.condition]) + self._cuts[key]
        cuts += [cut for terms in _sums(above) for cut in bounded(terms, states, labels, mistakes)]
        if not (renew or self.exact):
            if (near := (key, tree.condition)) not in self._nearby:
                self._nearby[near] = list(nearby_cuts(tree.condition, states, labels, mistakes))
            cuts += self._nearby[near]
        if not cuts:
            return self.refit(tree.no, sample, renew, above)
        best = min(cuts, key=lambda cut: loss_of(cut(states), labels, mistakes) + self._price(cut, len(sample), above))
        sides = (tree.no, tree.yes) if (best(states) == yes).mean() >= 0.5 else (tree.yes, tree.no)
        holds, path = best(sample.states), (*above, best)
        no, then = self.refit(sides[0], sample[~holds], renew, path), self.refit(sides[1], sample[holds], renew, path)
        return min((no, then, Fork(best, no, then)), key=lambda option: self.cost(option, sample, above))


def _sums(conditions: Sequence[Condition]) -> list[tuple[tuple[str, float], ...]]:
    return [each.terms for each in conditions if isinstance(each, Threshold) and len(each.terms) > 1]


def commonest(sample: Decisions) -> int:
    return int(np.bincount(sample.actions).argmax())


def _key(*arrays: np.ndarray) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
