"""The best reason, where there are too many to list.

This is the implicit hitting set method of Ignatiev, Previti, Liffiton and Marques-Silva, "Smallest MUS extraction with
minimal hitting set dualization" (2015). An escape is a set of answers which, were they wrong, would let the conclusion
fail. Every reason cites one answer from each escape. A* finds the cheapest set that does so for the escapes known so
far, and the reasoner either accepts it or gives further escapes. The first set that it accepts is the cheapest reason.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from cemap.explain.reasons.seen import Seen, Subset, bits_of, numbers_in
from cemap.explain.reasons.worlds import Worlds
from cemap.logic import Observation

MOST_STEPS = 3000  # of one search; past it, the best reason that was listed stands


def cost_of(belief: float) -> float:
    return -math.log(max(belief, 1e-300))


@dataclass
class BestFirst:
    """For one world and one conclusion. What it finds out serves any probabilities that give that world."""

    worlds: Worlds
    world: int
    citable: int
    conclusion: Observation
    escapes: list[int] = field(default_factory=list)
    conflicts: list[int] = field(default_factory=list)

    def cheapest(self, seen: Seen, prices: Sequence[float], floors: Sequence[float], bound: float) -> Subset | None:
        """A reason costs `cost_of` its belief, plus each answer's price. No answer adds less than its floor to that.

        None if none costs less than the bound.
        """
        queue = [(0.0, 0, ~self.citable)]  # an estimate, the answers cited, and those that may not be
        for _ in range(MOST_STEPS):
            if not queue:
                break
            _, cited, banned = heapq.heappop(queue)
            if any(conflict & cited == conflict for conflict in self.conflicts):
                continue
            subset = numbers_in(cited)
            cost = cost_of(seen.belief(subset)) + sum(prices[number] for number in subset)
            unmet = sorted((escape & ~banned for escape in self.escapes if not escape & cited), key=int.bit_count)
            if (estimate := cost + _at_least(unmet, floors)) >= bound:
                continue
            if queue and estimate > queue[0][0] + 1e-12:
                heapq.heappush(queue, (estimate, cited, banned))
            elif not unmet:
                if self._accepts(cited, seen, floors):
                    return subset
                heapq.heappush(queue, (estimate, cited, banned))
            elif forced := bits_of({each.bit_length() - 1 for each in unmet if each.bit_count() == 1}):
                heapq.heappush(queue, (estimate, cited | forced, banned))
            else:
                for number in numbers_in(unmet[0]):
                    heapq.heappush(queue, (estimate, cited | 1 << number, banned))
                    banned |= 1 << number
        return None

    def _accepts(self, cited: int, seen: Seen, floors: Sequence[float]) -> bool:
        worlds, world = self.worlds, self.world
        if worlds.obstacle(world, None) and (conflict := worlds.least_clash(world, numbers_in(cited))):
            self.conflicts.append(bits_of(conflict))
            return False
        known = len(self.escapes)
        while not worlds.entails(world & cited, cited, self.conclusion):
            self.escapes.append(escape := self._escape(cited, seen))
            if not escape:
                break
            cited |= 1 << min(numbers_in(escape), key=floors.__getitem__)
        return len(self.escapes) == known

    def _escape(self, cited: int, seen: Seen) -> int:
        """Gives up the least sure answers until the conclusion can fail, and then takes back those that it can."""
        denial = Observation(self.conclusion.concept, not self.conclusion.holds)
        kept, dropped = set(numbers_in(self.citable)), list[int]()
        while core := self.worlds.clash(self.world, sorted(kept), denial):
            last = seen.groups[dropped[-1]] if dropped else None
            choices = [number for number in core if not cited >> number & 1]
            if not choices:  # the reasoner reached its limit of effort on the cited answers alone
                return 0
            dropped.append(min(choices, key=lambda n: (not last or n not in last.members, seen.claims[n].probability)))
            kept.remove(dropped[-1])
        for number in reversed(dropped[:-1]):
            if self.worlds.clash(self.world, [*kept, number], denial) is None:
                kept.add(number)
        return bits_of([number for number in dropped if number not in kept])


def _at_least(unmet: Sequence[int], floors: Sequence[float]) -> float:
    """A lower bound on the cost of meeting the escapes: each takes what is left of its cheapest answer's floor."""
    total, left = 0.0, dict[int, float]()
    for escape in unmet:
        numbers = numbers_in(escape)
        total += (share := min((left.setdefault(number, floors[number]) for number in numbers), default=math.inf))
        if share == math.inf:
            break
        for number in numbers:
            left[number] -= share
    return total
