"""Which properties lie under which, and which chains of properties give another. Each inverse is a property too."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from cemap.logic.reasoning.inclusions import property_chain, property_inclusions
from cemap.logic.syntax import Axiom, Property, inverse

Paths = dict[Property, tuple[Axiom, ...]]  # each property that is reached, and the fewest axioms that lead to it


class Chain(NamedTuple):
    """Following `links` in turn gives `result`. A transitive property is a chain of itself, twice."""

    axiom: Axiom
    links: tuple[Property, ...]
    result: Property


class Hierarchy:
    def __init__(self, axioms: Iterable[Axiom]) -> None:
        self._parents: dict[Property, list[tuple[Property, Axiom]]] = defaultdict(list)
        self._above: dict[Property, Paths] = {}
        self.chains: dict[Property, list[Chain]] = {}  # by their result
        neighbours: dict[Property, list[tuple[Property, Axiom]]] = defaultdict(list)
        for axiom in axioms:
            if properties := property_chain(axiom):
                for result, *links in (properties, [inverse(each) for each in (properties[0], *properties[:0:-1])]):
                    self.chains.setdefault(result, []).append(Chain(axiom, tuple(links), result))
            for sub, sup in both_ways(axiom):
                self._parents[sub].append((sup, axiom))
                neighbours[sub].append((sup, axiom))
                neighbours[sup].append((sub, axiom))
        self._families: dict[Property, Property] = {}
        for property in list(neighbours):
            if property not in self._families:
                self._families |= dict.fromkeys(_paths(property, neighbours), property)
        self._chained_under: dict[Property, list[Property]] = defaultdict(list)
        for property in self.chains:
            for ancestor in self.above(property):
                self._chained_under[ancestor].append(property)

    def above(self, property: Property) -> Paths:
        """The property itself and its super-properties."""
        if property not in self._above:
            self._above[property] = _paths(property, self._parents)
        return self._above[property]

    def equivalent(self, first: Property, second: Property) -> bool:
        return second in self.above(first) and first in self.above(second)

    def equivalents(self, property: Property) -> list[Property]:
        return [other for other in self.above(property) if property in self.above(other)]

    def between(self, properties: Iterable[Property]) -> set[Axiom]:
        """The axioms by which any of these properties, or of their inverses, lies under another."""
        ends = {each for property in properties for each in (property, inverse(property))}
        return {axiom for sub in ends for sup, path in self.above(sub).items() if sup in ends for axiom in path}

    def family(self, property: Property) -> Property:
        """One representative for all the properties that sub-property axioms connect."""
        return self._families.get(property, property)

    def chained_under(self, property: Property) -> list[Property]:
        """The results of chains among this property and its sub-properties."""
        return self._chained_under.get(property, [])

    def irregular(self) -> set[Axiom]:
        """The chains that OWL forbids: their result leads back to a link, other than as the first or the last."""
        edges = defaultdict(list, {sub: list(parents) for sub, parents in self._parents.items()})
        chains = [chain for same in self.chains.values() for chain in same]
        for chain in chains:
            for link in chain.links:
                edges[link].append((chain.result, chain.axiom))

        def inner(chain: Chain) -> tuple[Property, ...]:
            first, last = (self.equivalent(chain.links[end], chain.result) for end in (0, -1))
            if first and last and len(chain.links) == 2:
                return ()
            return chain.links[1:] if first else chain.links[:-1] if last else chain.links

        return {chain.axiom for chain in chains if not _paths(chain.result, edges).keys().isdisjoint(inner(chain))}


def both_ways(axiom: Axiom) -> list[tuple[Property, Property]]:
    """The axiom's inclusions between properties, and the same between their inverses."""
    pairs = property_inclusions(axiom)
    return pairs + [(inverse(sub), inverse(sup)) for sub, sup in pairs if not sub.is_data]


def _paths(start: Property, edges: Mapping[Property, list[tuple[Property, Axiom]]]) -> Paths:
    found: Paths = {start: ()}
    pending = [start]
    for property in pending:
        for other, axiom in edges.get(property, ()):
            if other not in found:
                found[other] = (*found[property], axiom)
                pending.append(other)
    return found
