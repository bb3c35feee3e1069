"""The fewest concepts to reverse so that the ontology gives another output.

A world says of every mapped concept whether it holds, as the bits of an integer. The search is best-first over sets of
reversals. A world that will not do contains an obstacle: a conflict, or a reason against the goal. One of its concepts
must be reversed, so only those are tried. Obstacles are remembered, which spares the reasoner most questions.
"""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass, field

from cemap.logic import Concept, Observation, Reasoner

MOST_WORLDS = 4000  # tried in one search
MOST_OPEN_WORLDS = 150  # of those, ones that leave the goal open, and so have no obstacle to guide the search
MEMORY = 100_000  # worlds, for each goal
OPEN = -1  # every concept


@dataclass
class _Knowledge:
    obstacles: list[tuple[int, int]] = field(default_factory=list)  # the concepts, and those of them that hold
    worlds: dict[int, int] = field(default_factory=dict)  # the concepts of which one must change; 0 if it will do


class Worlds:
    def __init__(self, reasoner: Reasoner, concepts: Sequence[Concept]) -> None:
        self._reasoner = reasoner
        self._sides = [(Observation(concept, False), Observation(concept, True)) for concept in concepts]
        self._bits = {concept: 1 << index for index, concept in enumerate(concepts)}
        self._known: dict[Observation | None, _Knowledge] = {}

    def observations(self, world: int) -> list[Observation]:
        return [sides[world >> index & 1] for index, sides in enumerate(self._sides)]

    def nearest(self, world: int, costs: Sequence[int], goal: Observation | None, fixed: int = 0) -> int | None:
        """A consistent world that entails the goal, if any: the fewest reversals, and among those the cheapest.

        The concepts in `fixed` stay as they are. None if there is no such world, or none within the limits.
        """
        queue, seen, open_worlds = [(0, 0, 0)], {0}, 0
        for _ in range(MOST_WORLDS):
            if not queue or open_worlds > MOST_OPEN_WORLDS:
                break
            count, cost, flipped = heapq.heappop(queue)
            if not (obstacle := self.obstacle(world ^ flipped, goal)):
                return world ^ flipped
            open_worlds += obstacle == OPEN
            choices = obstacle & ~flipped & ~fixed & ((1 << len(costs)) - 1)
            while choices:
                bit = choices & -choices
                choices ^= bit
                if flipped | bit not in seen:
                    seen.add(flipped | bit)
                    heapq.heappush(queue, (count + 1, cost + costs[bit.bit_length() - 1], flipped | bit))
        return None

    def obstacle(self, world: int, goal: Observation | None) -> int:
        """0 if the world is consistent and entails the goal."""
        known = self._known.get(goal) or self._known.setdefault(goal, _Knowledge())
        if (found := known.worlds.get(world)) is None:
            if len(known.worlds) > MEMORY or len(known.obstacles) > MEMORY // 50:
                known = self._known[goal] = _Knowledge()
            found = next((concepts for concepts, held in known.obstacles if world & concepts == held), None)
            known.worlds[world] = found = self._ask(world, goal, known) if found is None else found
        return found

    def _ask(self, world: int, goal: Observation | None, known: _Knowledge) -> int:
        if goal is not None and (conflict := self.obstacle(world, None)):
            return conflict
        observations = self.observations(world)
        if goal is None:
            if self._reasoner.consistent(observations):
                return 0
            against = self._reasoner.conflicts(observations, limit=16)
        else:
            verdict = self._reasoner.verdict(observations, goal.concept)
            if verdict not in ("entailed", "refuted"):
                return OPEN
            if (verdict == "entailed") == goal.holds:
                return 0
            against = self._reasoner.reasons(observations, Observation(goal.concept, not goal.holds), limit=16)
        found = sorted((sum(self._bits[each.concept] for each in one) for one in against), key=int.bit_count)
        if not found or not found[0]:
            return OPEN
        known.obstacles += [(concepts, world & concepts) for concepts in found]
        known.obstacles.sort(key=lambda obstacle: obstacle[0].bit_count())
        return found[0]
