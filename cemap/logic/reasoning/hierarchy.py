"""Which properties lie under which, going by the sub-property axioms."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from cemap.logic.reasoning.inclusions import property_inclusions
from cemap.logic.syntax import Axiom, Property


class Hierarchy:
    def __init__(self, axioms: Iterable[Axiom]) -> None:
        parents: dict[Property, list[Property]] = defaultdict(list)
        neighbours: dict[Property, list[Property]] = defaultdict(list)
        transitive = []
        for axiom in axioms:
            if axiom.kind == "Transitive":
                transitive += [operand for operand in axiom.operands if isinstance(operand, Property)]
            for sub, sup in property_inclusions(axiom):
                parents[sub].append(sup)
                neighbours[sub].append(sup)
                neighbours[sup].append(sub)
        self._families: dict[Property, Property] = {}
        for property in list(neighbours):
            if property not in self._families:
                self._families |= dict.fromkeys(_reachable(property, neighbours), property)
        self._transitive_under: dict[Property, list[Property]] = defaultdict(list)
        for property in dict.fromkeys(transitive):
            for ancestor in _reachable(property, parents):
                self._transitive_under[ancestor].append(property)

    def family(self, property: Property) -> Property:
        """One representative for all the properties that sub-property axioms connect."""
        return self._families.get(property, property)

    def transitive_under(self, property: Property) -> list[Property]:
        """The transitive properties among this one and its sub-properties."""
        return self._transitive_under.get(property, [])


def _reachable(start: Property, edges: Mapping[Property, list[Property]]) -> list[Property]:
    found, seen = [start], {start}
    for property in found:
        for other in edges.get(property, ()):
            if other not in seen:
                seen.add(other)
                found.append(other)
    return found
