"""Many sets of rules for one agent, from the most faithful to the most readable."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from cemap.rules.conditions import Threshold, Variables
from cemap.rules.mining.annealing import annealed
from cemap.rules.mining.cuts import Terms
from cemap.rules.mining.forks import MinedRule, Tree, decide, rules_of
from cemap.rules.mining.tree import Decisions, Miner, commonest

PRICE = 0.001  # of a variable in a condition, as a share of all states
GOOD_ENOUGH = 0.02  # the cost, as a share of all states, below which no more starting points are sought
STARTS = 3
NARROWER = (4, 2, 1)  # variables in a condition; the trees of each width start from those of the one before
TOLLS = (0.0005, 0.001, 0.002, 0.004, 0.008)  # each is the fidelity that a word less in the mean reason is worth


def mine(states: Variables, actions: np.ndarray, terms: Terms, most_rules: int, seed: int) -> list[list[MinedRule]]:
    """The first set is fitted for fidelity, and the others have round numbers.

    Within a set, exactly one rule applies to any state. The rule that applies to most of these comes first.
    """
    sample = Decisions(states, actions, np.arange(len(actions)))
    price, widest = PRICE * len(sample), max(1, min(terms.most, len(terms.numbers)))
    faithful = _faithful(Miner(replace(terms, most=widest), price, exact=True), sample, most_rules, seed)
    trees, starts = faithful[:1], list(faithful)
    for width in [widest, *(width for width in NARROWER if width < widest)]:
        miner = Miner(replace(terms, most=width), price)
        starts += [tree for tree in faithful if _width(tree) <= width]
        found = list(dict.fromkeys(_shortened(miner, dict.fromkeys(starts), sample, most_rules)))
        trees += [miner.with_round_bounds(tree, sample) for tree in found]
        starts = [min(found, key=partial(replace(miner, toll=toll).cost, sample=sample)) for toll in TOLLS[::2]]
    return [sorted(rules_of(tree), key=lambda rule: -rule.applies(states).sum()) for tree in dict.fromkeys(trees)]


def _width(tree: Tree) -> int:
    conditions = [condition for rule in rules_of(tree) for condition, _ in rule.conditions]
    return max((len(each.terms) for each in conditions if isinstance(each, Threshold)), default=1)


def _faithful(miner: Miner, sample: Decisions, most_rules: int, seed: int) -> list[Tree]:
    """The best tree from each way to start, the best of them first."""
    terms = miner.terms

    def cost(tree: Tree) -> float:
        return miner.cost(tree, sample)

    # Narrow conditions near the root can leave better choices below than the best wide ones do.
    widths = sorted({1, min(2, terms.most), terms.most})
    growers = [Miner(replace(terms, most=width), miner.price, exact=True) for width in widths]
    trees = [min(grower.grow(commonest(sample), sample, most_rules), key=cost) for grower in growers]
    if terms.most > 1 and min(map(cost, trees)) > GOOD_ENOUGH * len(sample):
        starts = annealed(sample.states, sample.actions, terms.numbers, most_rules, seed)
        starts.sort(key=lambda tree: (decide(tree, sample.states, len(sample)) != sample.actions).sum())
        trees += [miner.refit(tree, sample, renew=True) for tree in starts[:STARTS]]
    return sorted((miner.refine(tree, sample) for tree in trees), key=cost)


def _shortened(miner: Miner, starts: Iterable[Tree], sample: Decisions, most_rules: int) -> Iterator[Tree]:
    """Each tree in this miner's conditions, and then ever shorter as words become dearer."""
    for start in starts:
        tree = miner.refine(miner.refit(start, sample, renew=True), sample)
        yield from (grown := list(miner.grow(tree, sample, most_rules)))
        tree = min(grown, key=lambda each: miner.cost(each, sample))
        for toll in TOLLS:
            yield (tree := replace(miner, toll=toll).refine(tree, sample))
