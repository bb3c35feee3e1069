"""Minimal sets of items that cannot all be true: one by deletion, or all of them by MARCO.

MARCO is from Liffiton, Previti, Malik and Marques-Silva, "Fast, flexible MUS enumeration" (2016). A second solver, the
map, proposes a largest set that is neither a superset of a known core nor a subset of a known satisfiable set.
There can be exponentially many cores, so callers stop early.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

from pysat.solvers import MinisatGH

from cemap.logic.reasoning.effort import Effort

# Returns None if the items can all be true, and otherwise a collection that includes some of them that cannot.
Test = Callable[[list[int]], Collection[int] | None]


def shrink(items: Sequence[int], test: Test, core: Collection[int]) -> list[int]:
    """The minimal core that does without the last item if it can, then without the one before, and so on.

    `core` is what `test(items)` returned. It only saves calls: the result depends on nothing but the order.
    """
    candidates, core = list(items), set(core)
    kept: list[int] = []
    while candidates:
        item = candidates.pop()
        if item in core:
            smaller = test(candidates + kept)
            if smaller is None:
                kept.append(item)
            else:
                core = set(smaller)
    return kept[::-1]


class CoreMap:
    """What is known about the subsets of some items. It may be kept, to answer later questions from that knowledge."""

    def __init__(self) -> None:
        self.cores: list[frozenset[int]] = []
        self.clauses = 0
        self._variables: dict[int, int] = {}
        self._solver = MinisatGH()

    def within(self, items: Sequence[int], test: Test, effort: Effort) -> Iterator[frozenset[int]]:
        """Every minimal core among `items`, starting with those already known."""
        allowed = set(items)
        if not allowed <= self._variables.keys():
            self._widen(items)
        yield from [core for core in self.cores if core <= allowed]
        variables = self._variables
        excluded = [-variable for item, variable in variables.items() if item not in allowed]
        while effort.solve(self._solver, excluded, len(variables)):
            model = set(self._solver.get_model())
            seed = [item for item in items if variables[item] in model]
            core = test(seed)
            if core is None:
                # The seed is maximal, so it refutes each item that it lacks, and can be true with their negations.
                satisfiable = {*seed, *(-item for item in allowed.difference(seed))}
                self._block([variable for item, variable in variables.items() if item not in satisfiable])
            else:
                found = frozenset(shrink(seed, test, core))
                self.cores.append(found)
                self._block([-variables[item] for item in found])
                yield found

    def _widen(self, items: Sequence[int]) -> None:
        """Clauses for satisfiable sets list every item outside the set, so new items make them void."""
        for item in items:
            self._variables.setdefault(item, len(self._variables) + 1)
        self._solver = MinisatGH()
        self._solver.set_phases(list(self._variables.values()))  # always guessing true gives maximal models
        for core in self.cores:
            self._block([-self._variables[item] for item in core])

    def _block(self, clause: list[int]) -> None:
        self.clauses += 1
        self._solver.add_clause(clause)
