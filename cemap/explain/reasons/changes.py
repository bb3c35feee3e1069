"""The fewest concepts to reverse so that the axioms or a rule give another output."""

import math
from collections.abc import Sequence

from cemap.explain.reasons.knowledge import Knowledge, SoftRule
from cemap.explain.reasons.seen import Seen, bits_of, numbers_in
from cemap.logic import Observation


def reversal_costs(seen: Seen) -> list[int]:
    """Each answer's log-odds, in thousandths."""
    doubts = [1 - min(claim.probability, 1 - 1e-9) for claim in seen.claims]
    return [max(0, round(1000 * math.log(1 / doubt - 1))) if doubt < 1 else 0 for doubt in doubts]


def changed_world(
    knowledge: Knowledge, rules: Sequence[SoftRule], seen: Seen, start: int, costs: Sequence[int], goal: Observation
) -> tuple[int, bool] | None:
    """The nearest world that gives the goal, and whether hard axioms do."""
    ends = [(worlds.nearest(start, costs, goal), worlds is knowledge.hard) for worlds in knowledge.levels]
    ends += [(_meeting(rule, seen, start), False) for rule in rules]

    def size(end: tuple[int, bool]) -> tuple[int, bool, int]:
        changed = numbers_in(start ^ end[0])
        return len({seen.groups[n] or n for n in changed}), not end[1], sum(costs[n] for n in changed)

    reached = sorted(((end, is_proof) for end, is_proof in ends if end is not None), key=size)
    return next((each for each in reached if not knowledge.hard.obstacle(each[0], None)), None)


def _meeting(rule: SoftRule, seen: Seen, world: int) -> int:
    for number, holds in rule.literals:
        if (group := seen.groups[number]) and group.kind == "rising":
            place = group.members.index(number)
            world = world | bits_of(group.members[:place]) if holds else world & ~bits_of(group.members[place:])
        elif group and holds:
            world &= ~bits_of(group.members)
        elif group and group.kind == "one" and world >> number & 1:  # the next likeliest value takes its place
            others = (other for other in group.members if not rule.cited >> other & 1)
            world |= 1 << min(others, key=lambda other: seen.claims[other].probability, default=number)
        world = world & ~(1 << number) | holds << number
    return world
