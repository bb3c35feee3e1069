"""From a column of categories or numbers to the ontology's property, fillers and thresholds."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np

from cemap.errors import CemapError
from cemap.labels.headings import Headings, plain
from cemap.logic import Concept, Ontology
from cemap.logic.names import local_name
from cemap.logic.syntax import (
    XSD,
    Class,
    Datatype,
    Facets,
    Individual,
    Literal,
    OneOf,
    Property,
    Restriction,
    walk,
)

NONE_OF_THEM = {"unknown", "none", "nil", "other", "neither", "absent", "no"}  # unless the ontology has such a value
_BOUNDS = {"minExclusive": False, "maxInclusive": False, "minInclusive": True, "maxExclusive": True}  # as > or >=


class Properties:
    def __init__(self, ontology: Ontology, headings: Headings) -> None:
        self._ontology, self._headings = ontology, headings

    def named(self, heading: str) -> Property | None:
        """`cell_size` finds `hasCellSize`, or else the one property whose range is `CellSize`."""
        found = [each for prefix in ("", "has") for each in self._headings.entities(prefix + heading)]
        ranging = [a.operands[0] for a in self._ontology.axioms if a.kind == "Range" and a.operands[1] in found]
        properties = [each for each in found if isinstance(each, Property)][:1] or ranging
        return properties[0] if len(properties) == 1 and isinstance(properties[0], Property) else None

    def meaning(self, heading: str, property: Property | None, value: str) -> Concept | None:
        """`big` finds `BigCellSize`, `CellSizeBig` or `Big`, as a class or an individual."""
        if property and property.is_data:
            literals = (m for each in self._fillers(property) if isinstance(each, OneOf) for m in each.members)
            stated = (each for each in literals if isinstance(each, Literal) and plain(each.text) == plain(value))
            return Restriction(property, "some", OneOf((next(stated, Literal(value)),)))
        nouns = [heading, re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", heading)[-1]]
        for name in (*(value + noun for noun in nouns), heading + value, value):
            found = [each for each in self._headings.entities(name) if isinstance(each, Class | Individual)]
            if len(found) == 1 and property:
                (filler,) = found
                return Restriction(property, "some", OneOf((filler,)) if isinstance(filler, Individual) else filler)
            with suppress(CemapError):
                if found:
                    return self._headings.resolve(name)
        return None

    def thresholds(self, property: Property) -> dict[float, tuple[Concept, bool]]:
        """Each bound that the axioms put on the property, as a lower bound, and whether that includes the number."""
        found: dict[float, tuple[Concept, bool]] = {}
        for facets in (each for each in self._fillers(property) if isinstance(each, Facets)):
            for facet, bound in facets.bounds:
                with suppress(KeyError, ValueError):
                    inclusive = _BOUNDS[local_name(facet)]
                    lower = Facets(facets.datatype, ((XSD + ("minInclusive" if inclusive else "minExclusive"), bound),))
                    found.setdefault(float(bound.text), (Restriction(property, "some", lower), inclusive))
        return dict(sorted(found.items()))

    def _fillers(self, property: Property) -> Iterator[object]:
        """What the axioms say of its values. A range's bounds would tell no inputs apart, so they are left out."""
        for axiom in self._ontology.axioms:
            for term in walk(*axiom.operands):
                if isinstance(term, Restriction) and term.property == property:
                    yield from walk(term.filler)
            if axiom.kind == "Range" and axiom.operands[0] == property:
                yield from (term for term in walk(axiom.operands[1]) if isinstance(term, OneOf))


def above(ontology: Ontology, property: Property, thresholds: Sequence[float]) -> list[Concept]:
    ranges = (
        term for a in ontology.axioms if a.kind == "Range" and a.operands[0] == property for term in walk(*a.operands)
    )
    floating = (each for each in ranges if each in (Datatype(XSD + "double"), Datatype(XSD + "float")))
    datatype = ontology.show(next(floating, Datatype(XSD + "decimal")))
    numbers = (np.format_float_positional(each, trim="0") for each in thresholds)
    return [ontology.parse(f'{ontology.show(property)} some {datatype}[> "{each}"^^{datatype}]') for each in numbers]
