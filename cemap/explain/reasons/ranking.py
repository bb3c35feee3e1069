"""Which of the reasons for a conclusion to give first.

Belief decides. Among reasons that are about as believable, small prices favour few observations, positive ones, hard
axioms, precise rules, and a class's definition over ruling out the other classes.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

from cemap.explain.reasons.best_first import BestFirst, cost_of
from cemap.explain.reasons.knowledge import Knowledge, SoftRule
from cemap.explain.reasons.seen import Columns, Seen, Subset, bits_of, numbers_in
from cemap.explain.reasons.worlds import MOST_SUBSETS, Worlds
from cemap.logic import Observation
from cemap.rules.learning.record import Record

ABOUT = 0.9  # a reason is about as believable as the best if it has this share of its belief
# Prices, in the logarithm of belief: 0.01 is worth 1% of it.
OBSERVATION, DENIAL, ONLY_DENIALS, RULING_OUT, SOFT = 0.003, 0.005, 0.02, 0.05, 0.05
IMPRECISION = 0.3  # the weight of the logarithm of a rule's precision
LEAST_PRECISION = 0.5  # below it, a soft axiom is more often wrong than right, and is no reason

# For each set of answers, the expected fall in the output's score, were they reversed. Each call costs, so ask few.
Reliance = Callable[[Sequence[Subset]], list[float]]
RELIED_ON = 0.1  # a smaller fall, or difference of falls, is within the error of that estimate


@dataclass(frozen=True)
class Grounds:
    """What leads from a set of answers to a conclusion."""

    by: Worlds | SoftRule
    kind: Literal["definition", "ruling_out", "soft"]
    right: int = 0  # of the `support` held-out inputs that meet a soft reason, those that got its output
    support: int = 0

    @property
    def smoothed_precision(self) -> float:
        return (self.right + 1) / (self.support + 2)

    @property
    def price(self) -> float:
        if self.kind == "soft":
            return SOFT + IMPRECISION * cost_of(self.smoothed_precision)
        return RULING_OUT * (self.kind == "ruling_out")


class Ranking:
    def __init__(
        self, knowledge: Knowledge, columns: Columns, record: Record | None, picks_one: bool, min_belief: float
    ) -> None:
        self._knowledge, self._columns, self._record = knowledge, columns, record
        self._picks_one, self._min_belief = picks_one, min_belief
        # Where the axioms do not tie a group together, a reason may cite several of its answers for the belief of one.
        loose = (g for g in columns.groups if g.kind != "rising" and not knowledge.excludes(*g.members[:2]))
        self._loose = bits_of(number for group in loose for number in group.members)
        self._searches = lru_cache(maxsize=1024)(BestFirst)
        self._grounds = lru_cache(maxsize=16384)(self._find_grounds)
        self.rules_for = lru_cache(maxsize=4096)(self._rules_for)

    def ranked(self, seen: Seen, conclusion: Observation) -> list[Subset]:
        """Minimal consistent sets of answers that lead to the conclusion. The most believable is first or second."""
        found = dict.fromkeys(self._candidates(seen, conclusion))
        if self._knowledge.soft_axioms:
            found = {each: None for each in found if self._is_precise(self.grounds(seen, each, conclusion))}
        if len(found) < 2:
            return list(found)
        beliefs = {subset: seen.belief(subset) for subset in found}
        surest = max(sorted(found), key=beliefs.__getitem__)
        enough = self._about_as_believable(beliefs[surest])

        def price(subset: Subset) -> float:
            denials = (bits_of(subset) & ~seen.world).bit_count()
            plain = OBSERVATION * len(subset) + DENIAL * denials + ONLY_DENIALS * (denials == len(subset))
            return plain + self.grounds(seen, subset, conclusion).price

        close = sorted((cost_of(belief) + price(each), each) for each, belief in beliefs.items() if belief >= enough)
        order = [each for _, each in close] + sorted(sorted(found), key=beliefs.__getitem__, reverse=True)
        return list(dict.fromkeys([order[0], *[surest] * (beliefs[surest] > beliefs[order[0]] + 1e-9), *order]))

    def relied_on_first(
        self, seen: Seen, subsets: Sequence[Subset], reliance: Reliance
    ) -> tuple[list[Subset], bool, dict[int, float]]:
        """Also whether the network relies on the first, and each cited answer's effect.

        Each reason is also tested with the others reversed, as any may suffice.
        """
        cited = tuple(sorted({number for subset in subsets for number in subset}))
        beliefs = {subset: seen.belief(subset) for subset in subsets}
        first, enough = subsets[0], self._about_as_believable(max(beliefs.values()))
        rivals = [each for each in subsets[1:] if beliefs[each] >= enough]
        others = {each: tuple([number for number in cited if number not in each]) for each in (first, *rivals)}
        asked = list(dict.fromkeys([*zip(cited), cited, *others, *others.values()]))
        falls = dict(zip(asked, reliance(asked), strict=True))

        def fall(subset: Subset) -> float:
            alone = max([falls[subset], *(falls[n,] for n in subset)])  # reversing all may give another reason
            return max(alone, falls[cited] - falls[others[subset]]) if others[subset] and alone < 0.5 else alone

        if (relied := fall(first)) < RELIED_ON:
            better = ((fall(each), each) for each in rivals if fall(each) >= relied + RELIED_ON)
            relied, first = max(better, default=(relied, first))
        return list(dict.fromkeys([first, *subsets])), relied >= RELIED_ON, {n: falls[n,] for n in cited}

    def grounds(self, seen: Seen, subset: Subset, conclusion: Observation) -> Grounds:
        return self._grounds(cited := bits_of(subset), seen.world & cited, conclusion)

    def _about_as_believable(self, best: float) -> float:
        """A preference never costs the verdict."""
        return max(ABOUT * best, self._min_belief if best >= self._min_belief else 0)

    def _candidates(self, seen: Seen, conclusion: Observation) -> Iterator[Subset]:
        for worlds in self._knowledge.levels:
            answers = worlds.everything & (seen.world | ~self._columns.categories)  # a category by its value alone
            citable = worlds.everything & (seen.world | ~self._columns.pairs)
            listed = worlds.listed(seen.world & answers, answers, conclusion)
            yield from listed
            if len(listed) == MOST_SUBSETS or citable != answers:
                yield from self._best_first(self._searches(worlds, seen.world, citable, conclusion), seen, listed)
        yield from (rule.subset for rule in self.rules_for(conclusion) if seen.world & rule.cited == rule.held)

    def _best_first(self, search: BestFirst, seen: Seen, listed: Sequence[Subset]) -> Iterator[Subset]:
        """The cheapest reason, and then any that is clearly more believable."""
        doubts = [0 if self._loose >> n & 1 else cost_of(claim.probability) for n, claim in enumerate(seen.claims)]
        # The last term breaks ties, so that the result does not depend on earlier searches.
        prices = [OBSERVATION + DENIAL * (not c.holds) + 1e-9 * (n + 2) ** 0.5 for n, c in enumerate(seen.claims)]

        def cheapest(prices: Sequence[float], bound: float) -> Subset | None:
            return search.cheapest(seen, prices, [sum(pair) for pair in zip(doubts, prices, strict=True)], bound)

        costs = (cost_of(seen.belief(each)) + sum(prices[number] for number in each) for each in listed)
        found = [each for each in [cheapest(prices, min(costs, default=float("inf")) - 1e-12)] if each is not None]
        yield from found
        if 0 < (best := max(map(seen.belief, [*listed, *found]), default=0)) < max(ABOUT, self._min_belief):
            wanted = min(best / ABOUT, self._min_belief if best < self._min_belief else 1)
            if (surer := cheapest([price / 1000 for price in prices], cost_of(wanted))) is not None:
                yield surer

    def _rules_for(self, conclusion: Observation) -> list[SoftRule]:
        """Where the network picks one output, a rule for another is a reason against this one."""
        if (head := self._knowledge.head_of(conclusion)) is None:
            return []
        rivals = self._picks_one and not head[1]
        return [
            rule
            for rule in self._knowledge.rules
            if (rule.unit, rule.holds) == head or (rivals and rule.holds and rule.unit != head[0])
        ]

    def _find_grounds(self, cited: int, held: int, conclusion: Observation) -> Grounds:
        knowledge = self._knowledge
        if not knowledge.soft_axioms or (knowledge.levels and knowledge.hard.entails(held, cited, conclusion)):
            direct = knowledge.by_definition if conclusion.holds else None
            return Grounds(
                knowledge.hard, "ruling_out" if direct and not direct.entails(held, cited, conclusion) else "definition"
            )
        rule = next((each for each in self.rules_for(conclusion) if (each.cited, each.held) == (cited, held)), None)
        head = (rule.unit, rule.holds) if rule else knowledge.head_of(conclusion)
        literals = [(number, bool(held >> number & 1)) for number in numbers_in(cited)]
        counts = self._record.measure(literals, *head) if self._record and head else (0, 0)
        return Grounds(rule or knowledge.soft or knowledge.hard, "soft", *counts)

    @staticmethod
    def _is_precise(grounds: Grounds) -> bool:
        return grounds.smoothed_precision >= LEAST_PRECISION
