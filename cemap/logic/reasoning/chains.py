"""What `r only C` says further, once chains of properties lead to `r`. Concepts are numbers that the caller gives out.

With `s o t SubPropertyOf r`, it gives `s only (t only C)`. With `r o t SubPropertyOf r` that would never end, so it
gives `r only L` for a new *loop* L, which implies C and `t only L`. These are the automata of Horrocks and Sattler's
RIQ (2004), built one state at a time. They are finite for the chains that OWL allows.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from cemap.logic.reasoning.hierarchy import Chain, Hierarchy
from cemap.logic.syntax import Axiom, Property


class Implication(NamedTuple):
    """`premise` implies `result`, by the chain if there is one, where each of the pairs is a sub-property."""

    premise: int
    result: int
    chain: Axiom | None = None
    under: tuple[tuple[Property, Property], ...] = ()


class _Ways(NamedTuple):
    """The ways to get one property from others."""

    lower: list[Property]  # its sub-properties that chains lead to
    same: list[Property]  # those of them that are equivalent to it
    recursive: list[Chain]  # its chains that start with it
    others: list[Chain]


class Unfolder:
    def __init__(self, hierarchy: Hierarchy) -> None:
        self._hierarchy = hierarchy
        self._loops: dict[int, Property] = {}
        self._ways: dict[Property, _Ways] = {}

    def consequences(
        self, property: Property, filler: int, only: Callable[[Property, int], int], new_loop: Callable[[], int]
    ) -> list[Implication]:
        """Call it once for each `only`, and for those in the results in turn."""

        def along(links: Sequence[Property], end: int) -> int:
            for link in reversed(links):
                end = only(link, end)
            return end

        premise, found = only(property, filler), []
        lower, same, recursive, others = self._ways_to(property)
        if recursive and not (filler in self._loops and self._hierarchy.equivalent(self._loops[filler], property)):
            loop = new_loop()
            self._loops[loop] = property
            found += [Implication(premise, only(property, loop)), Implication(loop, filler)]
            for chain in recursive:
                pairs = (property, chain.links[0]), (chain.result, property)
                found.append(Implication(loop, along(chain.links[1:], loop), chain.axiom, pairs))
            lower = same  # the others are reached through the loop
        else:
            for chain in others:
                found.append(Implication(premise, along(chain.links, filler), chain.axiom, ((chain.result, property),)))
        for other in lower:
            if other != property:
                found.append(Implication(premise, only(other, filler), None, ((other, property),)))
        return found

    def _ways_to(self, property: Property) -> _Ways:
        if property not in self._ways:
            hierarchy = self._hierarchy
            lower = hierarchy.chained_under(property)
            same = [other for other in lower if hierarchy.equivalent(other, property)]
            chains = [chain for other in same for chain in hierarchy.chains[other]]
            recursive = [chain for chain in chains if hierarchy.equivalent(chain.links[0], property)]
            self._ways[property] = _Ways(lower, same, recursive, [chain for chain in chains if chain not in recursive])
        return self._ways[property]
