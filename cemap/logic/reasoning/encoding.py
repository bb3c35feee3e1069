"""Turns axioms into clauses about one thing, with a selector per axiom so that any subset can be switched on.

Each class, individual and data value is a variable, and each conjunction a Tseitin gate. Each restriction becomes
the variable `at least n related things are members`, or its negation. The clauses know nothing more about
restrictions: tableau.py checks those, and adds what it learns.

A related thing carries a variable per property, true if it was reached by that property. Being a *member* of
`r some C` is then `reached by r, and C`, and a sub-property axiom is an ordinary clause.

An inverse is a property of its own. Where both directions are restricted, each `r some C` is *mirrored*: a C tells
the things that it reaches by `inverse r` that they are `r some C`. So a search never has to look back
(De Giacomo, 1996).

Each bound on numbers cuts their line, and is the variable `lies past the cut`. The stretch between two neighbouring
cuts may hold few values or none.
"""

import math
from bisect import bisect
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, pairwise

from pysat.solvers import MinisatGH

from cemap.logic import datatypes
from cemap.logic.datatypes import Cut
from cemap.logic.reasoning.chains import Unfolder
from cemap.logic.reasoning.hierarchy import Hierarchy, both_ways
from cemap.logic.reasoning.inclusions import exclusive, inclusions, property_chain
from cemap.logic.syntax import (
    ANY_VALUE,
    NOTHING,
    THING,
    And,
    Axiom,
    Class,
    Concept,
    Datatype,
    Facets,
    Individual,
    Literal,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    inverse,
)

TRUE = 1
_PAIRWISE_UP_TO = 8
_PLENTY = 2**40  # more values than any cardinalities can use up


@dataclass(frozen=True, slots=True)
class AtLeast:
    count: int
    member: int
    family: int  # restrictions of different families never share a related thing
    is_data: bool


class Encoding:
    def __init__(self, axioms: Sequence[Axiom]) -> None:
        self.solver = MinisatGH()
        self.size = 0
        self.selectors: list[int] = []
        self.data_selectors: set[int] = set()  # the axioms that apply to data values too
        self.gates: dict[int, tuple[int, ...]] = {}
        self.restrictions: dict[int, AtLeast] = {}
        # A literal is modal if a restriction occurs in it, so that a propositional model does not settle its truth.
        self.modal: set[int] = set()
        self.demands: list[tuple[int, tuple[int, ...], tuple[int, ...]]] = []  # clauses: selector, plain, modal
        self.propagated: dict[int, list[tuple[tuple[int, ...], int]]] = defaultdict(list)  # `only`: (guards, `only`)
        self.capacity: dict[int, int] = {}  # variables that are true of a limited number of things
        self.watched: set[int] = set()  # the plain literals whose truth a witness records
        self.known: dict[Concept, int] = {}  # what `literal` has returned
        self._hierarchy = Hierarchy(axioms)
        self._variables: dict[Hashable, int] = {THING.iri: TRUE, NOTHING.iri: -TRUE}
        self._true_by_default: set[int] = set()
        self._counts: dict[int, list[int]] = defaultdict(list)
        self._regions: list[int] = []
        self._cuts: dict[str, list[Cut]] = {}
        self._some_value = -TRUE
        self._closed: set[int] = set()
        self._unfolder = Unfolder(self._hierarchy)
        self._unmirrored: dict[Property, list[tuple[Property, int]]] = {}  # for each family that is restricted
        self.solver.add_clause([self._fresh()])
        self._chained = list({same: 0 for each in self._hierarchy.chains for same in self._hierarchy.equivalents(each)})
        for property in self._chained:
            self.solver.add_clause([self._variable(("under", property, property))])
        for axiom in axioms:
            self.add(axiom)

    def add(self, axiom: Axiom) -> int:
        """Returns the axiom's selector. Axioms between properties must all be given to the constructor."""
        selector = self._fresh()
        self.selectors.append(selector)
        if property_chain(axiom):
            self.solver.add_clause([-selector, self._variable(axiom)])
        for sub, sup in both_ways(axiom):
            self.solver.add_clause([-selector, -self._variable(sub), self._variable(sup)])
            for lowest in (each for each in self._chained if sub in self._hierarchy.above(each)):
                below, above = (self._variable(("under", lowest, property)) for property in (sub, sup))
                self.solver.add_clause([-selector, -below, above])
            if sub.is_data:
                self.data_selectors.add(selector)
        self._at_most_one(selector, [self._literal(concept) for concept in exclusive(axiom)])
        for left, right in inclusions(axiom):
            self._require(selector, [-self._literal(left), self._literal(right)])
        return selector

    def literal(self, concept: Concept) -> int:
        """The literal that is true of exactly the instances of `concept`."""
        if (literal := self.known.get(concept)) is None:
            literal = self.known[concept] = self._literal(concept)
        return literal

    def _require(self, selector: int, clause: list[int]) -> None:
        self.solver.add_clause([-selector, *clause])
        if modal := [literal for literal in clause if literal in self.modal]:
            plain = tuple(literal for literal in clause if literal not in self.modal)
            self.demands.append((selector, plain, tuple(sorted(modal, key=self._cost))))

    def _at_most_one(self, selector: int, members: Sequence[int]) -> None:
        if len(members) <= _PAIRWISE_UP_TO:
            for first, second in combinations(members, 2):
                self._require(selector, [-first, -second])
            return
        earlier = -TRUE
        for member in members:
            earlier = self._exclude(earlier, member, selector)
            if member in self.modal:
                self.demands.append((selector, (member,), (-member,)))  # one that is false must really be so

    def _cost(self, literal: int) -> tuple[bool, bool]:
        """Plain literals cost nothing to rely on, and those that hold of a thing with no relations cost little."""
        return literal in self.modal, literal not in self._true_by_default

    def _literal(self, concept: Concept) -> int:
        match concept:
            case Class(iri):
                return self._variable(iri)
            case Not(operand):
                return -self._literal(operand)
            case And(operands):
                return self._all(map(self._literal, operands))
            case Or(operands):
                return self._any(map(self._literal, operands))
            case OneOf(members):
                return self._any(map(self._singleton, members))
            case Datatype() | Facets():
                return TRUE if concept == ANY_VALUE else self._range(concept)
            case Restriction(property, "only", filler):
                return self._only(property, self._literal(filler))
            case Restriction(property, "some", filler):
                return self._at_least(1, property, self._literal(filler))
            case Restriction(property, quantifier, filler, count):
                inner = self._literal(filler)
                lower = TRUE if quantifier == "max" else self._at_least(count, property, inner)
                upper = TRUE if quantifier == "min" else -self._at_least(count + 1, property, inner)
                return self._all((lower, upper))
        raise AssertionError(f"coverage.py lets through {concept}")

    def _all(self, literals: Iterable[int]) -> int:
        parts = dict.fromkeys(literal for literal in literals if literal != TRUE)
        if -TRUE in parts or any(-part in parts for part in parts):
            return -TRUE
        if len(parts) <= 1:
            return next(iter(parts), TRUE)
        key = frozenset(parts)
        if key not in self._variables:
            gate = self._variables[key] = self._fresh(default=self._true_by_default.issuperset(parts))
            self.gates[gate] = tuple(parts)
            self.gates[-gate] = tuple(sorted((-part for part in parts), key=self._cost))
            if not self.modal.isdisjoint(parts):
                self.modal.update((gate, -gate))
            self.solver.add_clause([gate, *self.gates[-gate]])
            for part in parts:
                self.solver.add_clause([-gate, part])
        return self._variables[key]

    def _any(self, literals: Iterable[int]) -> int:
        return -self._all(-literal for literal in literals)

    def _at_least(self, count: int, property: Property, filler: int) -> int:
        variable = self._restriction(count, property, filler)
        if abs(variable) == TRUE or variable in self._closed:
            return variable
        self._closed.add(variable)
        if count == 1 and self._hierarchy.chained_under(property):
            for premise, result, chain, under in self._unfolder.consequences(property, -filler, self._only, self._loop):
                keys = [*(("under", *pair) for pair in under), *([chain] if chain else [])]
                guards = tuple(map(self._variable, keys))
                self.solver.add_clause([-premise, *(-guard for guard in guards), result])
                self.propagated[premise].append((guards, result))
        if not property.is_data:
            self._mirror(property, filler)
        return variable

    def _only(self, property: Property, filler: int) -> int:
        return -self._at_least(1, property, -filler)

    def _loop(self) -> int:
        loop = self._fresh()
        self.modal.update((loop, -loop))
        return loop

    def _mirror(self, property: Property, filler: int) -> None:
        families = [self._hierarchy.family(each) for each in (property, inverse(property))]
        self._unmirrored.setdefault(families[0], []).append((property, filler))
        for family in families if families[1] in self._unmirrored else ():
            for each, inner in self._unmirrored[family]:
                told = self._fresh()  # not modal: the thing that tells it is the related thing, so none is sought
                self.solver.add_clause([-told, self._restriction(1, each, inner)])
                self._require(TRUE, [-inner, -self._restriction(1, inverse(each), -told)])
            self._unmirrored[family] = []

    def _restriction(self, count: int, property: Property, filler: int) -> int:
        if count == 0 or filler == -TRUE:
            return TRUE if count == 0 else -TRUE
        member = self._watch(self._all((self._variable(property), filler)))
        if (count, member) not in self._variables:
            variable = self._variable((count, member))
            family = self._variable(self._hierarchy.family(property))
            self.restrictions[variable] = AtLeast(count, member, family, property.is_data)
            self.modal.update((variable, -variable))
            for other in self._counts[member][-_PAIRWISE_UP_TO:]:
                more_is_other = self.restrictions[other].count > count
                self.solver.add_clause([-other, variable] if more_is_other else [-variable, other])
            self._counts[member].append(variable)
        return self._variables[count, member]

    def _singleton(self, member: Individual | Literal) -> int:
        if isinstance(member, Individual):
            variable = self._watch(self._variable(member))
            self.capacity[variable] = 1
            return variable
        value = datatypes.value_of(member)
        assert value is not None, "coverage.py leaves such values out"
        region, place = value
        if region in datatypes.SINGLE_VALUED:
            return self._region(region)
        if isinstance(place, Fraction):
            start, end = (self._past(datatypes.LINES[region], Cut(place, after)) for after in (False, True))
            return self._all((self._region(region), start, -end))
        if value not in self._variables:
            variable = self._watch(self._variable(value))
            self.capacity[variable] = 1
            self._some_value = self._exclude(self._some_value, variable, TRUE)
            self.solver.add_clause([-variable, self._region(region)])
        return self._variables[value]

    def _range(self, datatype: Datatype | Facets) -> int:
        found = datatypes.range_of(datatype)
        assert found is not None, "coverage.py leaves such datatypes out"
        line = datatypes.LINES.get(found.regions[0], "")
        bounds = [*(self._past(line, cut) for cut in found.lower), *(-self._past(line, cut) for cut in found.upper)]
        return self._all((self._any(map(self._region, found.regions)), *bounds))

    def _region(self, region: str) -> int:
        variable = self._variable(("region", region))
        if variable not in self._regions:
            for other in self._regions:
                self.solver.add_clause([-variable, -other])
            self._regions.append(variable)
            if region in datatypes.SINGLE_VALUED:
                self.capacity[self._watch(variable)] = 1
        return variable

    def _past(self, line: str, cut: Cut) -> int:
        if (line, cut) in self._variables:
            return self._variables[line, cut]
        if line not in self._cuts:
            self._cuts[line] = []
            if line != "real":  # the line ends at the two infinities
                lowest, highest = (Cut(datatypes.rank(end, line), end > 0) for end in (-math.inf, math.inf))
                self.solver.add_clause([self._past(line, lowest)])
                self.solver.add_clause([-self._past(line, highest)])
            return self._past(line, cut)
        variable, cuts = self._variable((line, cut)), self._cuts[line]
        index = bisect(cuts, cut)
        cuts.insert(index, cut)
        for start, end in pairwise(cuts[max(index - 1, 0) : index + 2]):
            self._stretch(line, start, end)
        return variable

    def _stretch(self, line: str, start: Cut, end: Cut) -> None:
        inside = self._variables[line, start], -self._variables[line, end]
        self.solver.add_clause(inside)
        first, beyond = (math.floor(cut.place) + 1 if cut.after else math.ceil(cut.place) for cut in (start, end))
        counts = {"integer" if line == "real" else line: beyond - first}
        if line == "real" and start.place == end.place:
            counts |= {"decimal": 1 - counts["integer"], "rational": 0, "real": 0}
        for region, count in counts.items():
            if count == 0:
                self.solver.add_clause([-self._region(region), *(-literal for literal in inside)])
            elif count < _PLENTY:
                self.capacity[self._watch(self._all((self._region(region), *inside)))] = count

    def _exclude(self, earlier: int, member: int, selector: int) -> int:
        """One rung of an at-most-one ladder. Returns the variable for `member, or an earlier one`."""
        so_far = self._fresh()
        for clause in ([-selector, -earlier, -member], [-earlier, so_far], [-member, so_far]):
            self.solver.add_clause(clause)
        return so_far

    def _watch(self, literal: int) -> int:
        if literal not in self.modal:
            self.watched.add(literal)
        return literal

    def _variable(self, key: Hashable) -> int:
        if key not in self._variables:
            self._variables[key] = self._fresh()
        return self._variables[key]

    def _fresh(self, default: bool = False) -> int:
        """The solver's first guess describes a thing in no class and with no relations: the cheapest one to check."""
        self.size += 1
        preferred = self.size if default else -self.size
        self._true_by_default.add(preferred)
        self.solver.set_phases([preferred])
        return self.size
