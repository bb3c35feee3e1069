"""Questions to the reasoner about worlds. A world says of every mapped concept whether it holds, as an integer's bits.

The search for the nearest world is best-first over sets of reversals. A world that will not do contains an obstacle: a
conflict, or a reason against the goal. One of its concepts must be reversed, so only those are tried. Obstacles are
remembered, which spares the reasoner most questions.
"""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from cemap.explain.reasons.seen import Subset, bits_of, numbers_in
from cemap.logic import Concept, Observation, Reasoner
from cemap.logic.reasoning.cores import shrink
from cemap.logic.syntax import Not, Or, all_of, asserted

MOST_WORLDS = 4000  # tried in one search
MOST_OPEN_WORLDS = 150  # of those, ones that leave the goal open, and so have no obstacle to guide the search
MOST_SUBSETS = 64  # reasons that are listed
MEMORY = 100_000  # worlds, for each goal
OPEN = -1  # every concept


@dataclass
class _Obstacles:
    found: list[tuple[int, int]] = field(default_factory=list)  # the concepts, and those of them that hold
    worlds: dict[int, int] = field(default_factory=dict)  # the concepts of which one must change; 0 if none


class Worlds:
    """`given` holds in every world."""

    def __init__(self, reasoner: Reasoner, concepts: Sequence[Concept], given: Sequence[Observation] = ()) -> None:
        self.reasoner, self.given = reasoner, list(given)
        self.everything = (1 << len(concepts)) - 1
        self._sides = [(Observation(concept, False), Observation(concept, True)) for concept in concepts]
        self._numbers = {concept: number for number, concept in enumerate(concepts)}
        self._known: dict[Observation | None, _Obstacles] = {}
        self.listed = lru_cache(maxsize=4096)(self._list)
        self.is_possible = lru_cache(maxsize=MEMORY)(lambda world, cited: self.clash(world, numbers_in(cited)) is None)
        self.entails = lru_cache(maxsize=MEMORY)(self._entails)

    def observations(self, world: int, subset: Sequence[int] | None = None) -> list[Observation]:
        return [self._sides[n][world >> n & 1] for n in (range(len(self._sides)) if subset is None else subset)]

    def subset(self, observations: Sequence[Observation]) -> Subset:
        """In order, so that one set of observations always reads the same, whatever their probabilities."""
        return tuple(sorted(self._numbers[each.concept] for each in observations if each not in self.given))

    def clash(self, world: int, subset: Sequence[int], premise: Observation | None = None) -> list[int] | None:
        """Some of the subset's answers that cannot all be true beside the premise. None if they all can."""
        fixed = [premise, *self.given] if premise else self.given
        places = self.reasoner.clash([*fixed, *self.observations(world, subset)])
        return None if places is None else [subset[place - len(fixed)] for place in places if place >= len(fixed)]

    def least_clash(self, world: int, subset: Sequence[int], premise: Observation | None = None) -> list[int] | None:
        core = self.clash(world, subset, premise)
        return core and shrink(core, lambda fewer: self.clash(world, fewer, premise), core)

    def nearest(self, world: int, costs: Sequence[int], goal: Observation | None, fixed: int = 0) -> int | None:
        """A consistent world that entails the goal, if any: the fewest reversals, and among those the cheapest.

        The concepts in `fixed` stay as they are. None if there is no such world, or none within the limits.
        """
        each = 1 + sum(map(abs, costs))
        found = self._search(world, [each + cost for cost in costs], lambda other: self.obstacle(other, goal), fixed)
        return None if found is None else found[1]

    def distance(self, world: int, costs: Sequence[int], goal: Observation) -> float:
        """The least cost of the reversals after which the goal is possible."""
        found = self._search(world, costs, lambda other: self._against(other, goal), 0)
        return float("inf") if found is None else found[0]

    def obstacle(self, world: int, goal: Observation | None) -> int:
        """0 if the world is consistent and entails the goal."""
        if (found := self._against(world, goal)) or goal is None:
            return found
        return 0 if self.entails(world, self.everything, goal) else OPEN

    def has_reason(self, world: int, offered: int, goal: Observation) -> bool:
        """For answers that conflict: whether some are left that entail the goal, once each conflict loses one."""
        while conflict := self.least_clash(world, numbers_in(offered), goal):
            offered ^= 1 << conflict[-1]
        return conflict is None and self.entails(world & offered, offered, goal)

    def _entails(self, world: int, cited: int, goal: Observation) -> bool:
        return self.clash(world, numbers_in(cited), Observation(goal.concept, not goal.holds)) is not None

    def _list(self, world: int, offered: int, conclusion: Observation) -> list[Subset]:
        """Minimal consistent sets of the offered answers that entail the conclusion: all, or MOST_SUBSETS."""
        observations = self.observations(world, numbers_in(offered))
        if not self.given:
            return list(map(self.subset, self.reasoner.reasons(observations, conclusion, MOST_SUBSETS)))
        unless = Observation(Or((Not(all_of(tuple(map(asserted, self.given)))), asserted(conclusion))), True)
        found = list(map(self.subset, self.reasoner.reasons(observations, unless, MOST_SUBSETS)))
        return [each for each in found if self.clash(world, each) is None] if self.obstacle(world, None) else found

    def _search(
        self, world: int, costs: Sequence[int], obstacle_in: Callable[[int], int], fixed: int
    ) -> tuple[int, int] | None:
        queue, seen, open_worlds = [(0, 0)], {0}, 0
        for _ in range(MOST_WORLDS):
            if not queue or open_worlds > MOST_OPEN_WORLDS:
                break
            cost, flipped = heapq.heappop(queue)
            if not (obstacle := obstacle_in(world ^ flipped)):
                return cost, world ^ flipped
            open_worlds += obstacle == OPEN
            for number in numbers_in(obstacle & ~flipped & ~fixed & self.everything):
                if (further := flipped | 1 << number) not in seen:
                    seen.add(further)
                    heapq.heappush(queue, (cost + costs[number], further))
        return None

    def _against(self, world: int, goal: Observation | None) -> int:
        known = self._known.get(goal) or self._known.setdefault(goal, _Obstacles())
        if (found := known.worlds.get(world)) is None:
            if len(known.worlds) > MEMORY or len(known.found) > MEMORY // 50:
                known = self._known[goal] = _Obstacles()
            found = next((concepts for concepts, held in known.found if world & concepts == held), None)
            known.worlds[world] = found = self._ask(world, goal, known) if found is None else found
        return found

    def _ask(self, world: int, goal: Observation | None, known: _Obstacles) -> int:
        """Finds obstacles that share no concept, and returns the smallest."""
        left, found = self.everything, []
        while core := self.least_clash(world, numbers_in(left), goal):
            found.append(bits_of(core))
            left ^= found[-1]
        if core is not None:  # the goal is impossible in any world
            return OPEN
        known.found += [(concepts, world & concepts) for concepts in found]
        known.found.sort(key=lambda obstacle: obstacle[0].bit_count())
        return min(found, key=int.bit_count, default=0)
