"""Puts many satisfiability problems, over many ontologies, to HermiT in one call.

Each ontology gets its own names and its own universe: a class that is closed under its properties, and outside which
its axioms say nothing. Each problem is a subclass of its universe, which HermiT finds empty or not.
"""

import dataclasses
import itertools
import shutil

import pytest

from cemap.logic import Ontology
from cemap.logic.reasoning.hermit import unsatisfiable_classes
from cemap.logic.syntax import (
    OWL,
    THING,
    And,
    Axiom,
    Class,
    Individual,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    walk,
)

needs_java = pytest.mark.skipif(shutil.which("java") is None, reason="HermiT needs Java, which is not installed")


def satisfiable(problems):
    """For each pair of axioms and concepts, whether one thing can be in all the concepts."""
    universes = {axioms: None for axioms, _ in problems}
    universes = {axioms: Universe(f"-{number}", axioms) for number, axioms in enumerate(universes)}
    probes = [universes[axioms].probe(number, concepts) for number, (axioms, concepts) in enumerate(problems)]
    axioms = tuple(axiom for universe in universes.values() for axiom in universe.axioms)
    terms = walk(*(operand for axiom in axioms for operand in axiom.operands))
    entities = {term for term in terms if isinstance(term, Class | Individual | Property)}
    empty = set(unsatisfiable_classes(Ontology(tuple(entities), axioms)))
    return [probe not in empty for probe in probes]


class Universe:
    def __init__(self, suffix, axioms):
        self.suffix, self.axioms, self.closed = suffix, [], set()
        self.everything, self.link = Class(f"urn:oracle:all{suffix}"), Property(f"urn:oracle:link{suffix}")
        self.terms = [operand for axiom in axioms for operand in axiom.operands]
        for axiom in axioms:
            self.add(axiom.kind, *axiom.operands)

    def probe(self, number, concepts):
        individuals = dict.fromkeys(term for term in walk(*self.terms, *concepts) if isinstance(term, Individual))
        present = [Restriction(self.link, "some", self.renamed(And((THING, OneOf((each,)))))) for each in individuals]
        probe = Class(f"urn:oracle:probe{number}")
        parts = [self.everything, *map(self.renamed, concepts), *present]
        self.axioms += [Axiom("SubClassOf", (probe, part)) for part in parts]
        return probe

    def require(self, sub, sup):
        self.axioms.append(Axiom("SubClassOf", self.renamed((And((THING, sub)), sup))))

    def add(self, kind, first, *rest):
        if kind in ("Type", "SameAs", "DifferentFrom", "Fact"):
            first, *rest = (OneOf((term,)) if isinstance(term, Individual) else term for term in (first, *rest))
        match kind:
            case "SubClassOf" | "Type":
                self.require(first, rest[0])
            case "EquivalentTo" | "SameAs":
                self.require(first, rest[0])
                self.require(rest[0], first)
            case "DisjointWith" | "DifferentFrom":
                for one, other in itertools.combinations((first, *rest), 2):
                    self.require(one, Not(other))
            case "DisjointUnionOf":
                self.add("EquivalentTo", first, Or(tuple(rest)))
                self.add("DisjointWith", *rest)
            case "Fact":
                self.require(first, Restriction(rest[0], "some", rest[1]))
            case _:
                self.axioms.append(Axiom(kind, self.renamed((first, *rest))))

    def renamed(self, item):
        if isinstance(item, tuple):
            return tuple(map(self.renamed, item))
        if isinstance(item, Class | Individual | Property):
            if item.iri.startswith(OWL):
                return self.everything if item == THING else item
            if isinstance(item, Property) and not item.is_data and item.iri not in self.closed:
                self.closed.add(item.iri)
                ends = Property(item.iri + self.suffix), self.everything
                self.axioms += [Axiom("Domain", ends), Axiom("Range", ends)]
            return dataclasses.replace(item, iri=item.iri + self.suffix)
        if dataclasses.is_dataclass(item):
            return type(item)(*(self.renamed(getattr(item, field.name)) for field in dataclasses.fields(item)))
        return item
