"""Decides whether related things can be found that meet several `min` and `max` restrictions together.

No more things are needed than the sum of the `min`s, so each `min` brings that many slots, and may fill its need
from the slots of the `min`s before it. A small SAT problem says which members each slot is and is not. Each slot's
description is then checked by the caller; one that is impossible is forbidden in every slot, and the problem is
solved again. Limit: limits.COUNTED_SUCCESSORS slots.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from pysat.card import CardEnc, EncType
from pysat.solvers import MinisatGH

from cemap.logic import limits
from cemap.logic.reasoning.effort import Effort, OutOfEffort

Witness = frozenset[int]  # literals that are all true of some possible thing
Core = list[int]  # literals and selectors that cannot all be true
Things = tuple[tuple[Witness, int], ...]  # each with its number of copies
Search = Callable[[list[int]], Witness | Core]


class Bound(NamedTuple):
    """At least, or at most, `number` related things are `member`. `cause` holds the literal that says so, if any."""

    number: int
    member: int
    cause: tuple[int, ...]


def count(
    mins: Sequence[Bound], maxes: Sequence[Bound], capacity: Mapping[int, int], search: Search, effort: Effort
) -> Core | None:
    """None if the bounds can be met. Otherwise the causes, and the rest of `search`'s cores, that prevent it.

    A variable in `capacity`, such as a data value, acts as a further `max` once a solution has overused it.
    """
    mins = sorted(mins, key=lambda bound: -bound.number)
    total = sum(bound.number for bound in mins)
    maxes = [bound for bound in maxes if bound.number < total]
    while True:
        things = _first_fit(mins, maxes, search)
        if things is None:
            outcome = _outnumbered(mins, maxes, search) or _Slots(mins, maxes, effort).fill(search)
            if isinstance(outcome, list):
                return outcome
            things = outcome
        if total == 1 or not capacity:
            return None
        uses: Counter[int] = Counter()
        for witness, copies in things:
            uses.update({variable: copies for variable in witness if variable in capacity})
        overused = [Bound(capacity[variable], variable, ()) for variable in uses if uses[variable] > capacity[variable]]
        if not overused:
            return None
        maxes += overused


def _first_fit(mins: Sequence[Bound], maxes: Sequence[Bound], search: Search) -> Things | None:
    """The usual case, without a solver: each `min` counts the things found so far, then adds copies of a new one."""
    room = [bound.number for bound in maxes]
    things: list[tuple[Witness, int]] = []
    for number, member, _ in reversed(mins):
        missing = number - sum(copies for witness, copies in things if member in witness)
        if missing <= 0:
            continue
        avoided = [-bound.member for bound, left in zip(maxes, room, strict=True) if left < missing]
        witness = search([member, *avoided])
        if isinstance(witness, list):
            return None
        things.append((witness, missing))
        room = [left - missing * (-bound.member not in witness) for bound, left in zip(maxes, room, strict=True)]
    return tuple(things)


def _outnumbered(mins: Sequence[Bound], maxes: Sequence[Bound], search: Search) -> Core | None:
    """One `min` that exceeds one `max` on its own needs no slots, however large the numbers."""
    for low, high in product(mins, maxes):
        label = [low.member, -high.member]
        if low.number > high.number and isinstance(core := search(label), list):
            return [*low.cause, *high.cause, *(literal for literal in core if literal not in label)]
    return None


class _Slots:
    def __init__(self, mins: Sequence[Bound], maxes: Sequence[Bound], effort: Effort) -> None:
        if sum(bound.number for bound in mins) > limits.COUNTED_SUCCESSORS:
            raise OutOfEffort
        self.effort = effort
        self.solver = MinisatGH()
        self.size = 0
        self.causes: dict[int, Iterable[int]] = {}  # by the assumption that switches a constraint on
        # A slot maps each literal that may be asked of its thing to a variable. Its first one says that it is in use.
        self.slots: list[dict[int, int]] = []
        for index, bound in enumerate(mins):
            for _ in range(bound.number):
                self._add_slot([later.member for later in mins[index:]], maxes)
            chosen = [slot[bound.member] for slot in self.slots if bound.member in slot]
            self._at_most(len(chosen) - bound.number, [-variable for variable in chosen], bound.cause)
        for bound in maxes:
            counted = [self._fresh() for _ in self.slots]
            for slot, variable in zip(self.slots, counted, strict=True):
                self.solver.add_clause([-next(iter(slot.values())), slot[-bound.member], variable])
            self._at_most(bound.number, counted, bound.cause)

    def fill(self, search: Search) -> Things | Core:
        while self.effort.solve(self.solver, list(self.causes), self.size):
            model = set(self.solver.get_model())
            labels = Counter(
                tuple(literal for literal, variable in slot.items() if variable in model)
                for slot in self.slots
                if next(iter(slot.values())) in model
            )
            things = []
            for label, copies in labels.items():
                outcome = search(list(label))
                if isinstance(outcome, list):
                    self._forbid([literal for literal in label if literal in outcome], outcome)
                else:
                    things.append((outcome, copies))
            if len(things) == len(labels):
                return tuple(things)
        return [literal for switch in self.solver.get_core() for literal in self.causes[switch]]

    def _add_slot(self, members: Sequence[int], maxes: Sequence[Bound]) -> None:
        asked = dict.fromkeys([*members, *(-bound.member for bound in maxes)])
        slot = {literal: self._fresh() for literal in asked}
        in_use = slot[members[0]]
        for variable in slot.values():
            self.solver.add_clause([-variable, in_use])
        if self.slots and list(self.slots[-1]) == list(slot):
            # Like slots fill in order, starting with the things that escape a `max`. This spares trying every order.
            for literal in (members[0], *(-bound.member for bound in maxes[:1])):
                self.solver.add_clause([-slot[literal], self.slots[-1][literal]])
        self.slots.append(slot)

    def _forbid(self, literals: Sequence[int], core: Core) -> None:
        switch = self._switch([literal for literal in core if literal not in literals])
        self.effort.spend(len(self.slots))
        for slot in self.slots:
            if all(literal in slot for literal in literals):
                self.solver.add_clause([-switch, -next(iter(slot.values())), *(-slot[literal] for literal in literals)])

    def _at_most(self, number: int, literals: list[int], cause: Iterable[int]) -> None:
        switch = self._switch(cause)
        self.effort.spend(4 * len(literals) * (1 + min(number, len(literals) - number)))
        encoded = CardEnc.atmost(literals, number, top_id=self.size, encoding=EncType.seqcounter)
        self.size = max(self.size, encoded.nv)
        for clause in encoded.clauses:
            self.solver.add_clause([-switch, *clause])

    def _switch(self, cause: Iterable[int]) -> int:
        self.causes[self._fresh()] = cause
        return self.size

    def _fresh(self) -> int:
        self.size += 1
        return self.size
