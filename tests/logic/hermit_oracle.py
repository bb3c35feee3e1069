"""Puts many satisfiability problems, over many ontologies, to HermiT in one call of owlready2's `sync_reasoner`.

Each ontology gets its own names and its own universe: a class that is closed under its properties, and outside which
its axioms say nothing. Each problem is a subclass of its universe, which HermiT finds empty or not.
"""

import itertools
import shutil
import types

import owlready2 as owl
import pytest

from cemap.logic.names import local_name
from cemap.logic.syntax import (
    ANY_VALUE,
    THING,
    And,
    Class,
    Datatype,
    Individual,
    Literal,
    Not,
    OneOf,
    Or,
    Property,
    Restriction,
    walk,
)

needs_java = pytest.mark.skipif(shutil.which("java") is None, reason="HermiT needs Java, which is not installed")

PYTHON_TYPES = {"integer": int, "boolean": bool, "string": str}


def satisfiable(problems):
    """For each pair of axioms and concepts, whether one thing can be in all the concepts."""
    world = owl.World()
    with world.get_ontology("http://example.org/oracle"):
        universes = {axioms: None for axioms, _ in problems}
        for number, axioms in enumerate(universes):
            universes[axioms] = Universe(f"u{number}_", axioms)
        probes = [universes[axioms].probe(f"q{number}", concepts) for number, (axioms, concepts) in enumerate(problems)]
    mark_data_ranges(world)
    owl.sync_reasoner(world, debug=0)
    empty = set(world.inconsistent_classes())
    return [probe not in empty for probe in probes]


def mark_data_ranges(world):
    """owlready2 writes a list of values as a class, which HermiT then misreads. This corrects the triples."""
    world.graph.execute(
        "UPDATE objs SET o = ? WHERE p = ? AND s IN (SELECT s FROM objs WHERE p = ? AND o IN (SELECT s FROM datas))",
        (owl.rdfs_datatype, owl.rdf_type, owl.owl_oneof),
    )
    world.graph.execute(
        "UPDATE objs SET p = ? WHERE p = ? AND o IN (SELECT s FROM objs WHERE o = ?)",
        (owl.owl_ondatarange, owl.owl_onclass, owl.rdfs_datatype),
    )


class Universe:
    def __init__(self, prefix, axioms):
        self.prefix, self.entities = prefix, {}
        self.everything = types.new_class(prefix + "all", (owl.Thing,))
        self.link = types.new_class(prefix + "link", (owl.ObjectProperty,))
        self.terms = [operand for axiom in axioms for operand in axiom.operands]
        for axiom in axioms:
            self.add(axiom.kind, *axiom.operands)

    def probe(self, name, concepts):
        probe = types.new_class(name, (self.everything,))
        probe.is_a.extend(map(self.convert, concepts))
        for individual in dict.fromkeys(term for term in walk(*self.terms, *concepts) if isinstance(term, Individual)):
            probe.is_a.append(self.link.some(self.everything & self.convert(OneOf((individual,)))))
        return probe

    def require(self, sub, sup):
        self.everything.is_a.append(self.convert(Or((Not(sub), sup))))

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
            case "Domain":
                self.convert(first).domain.append(self.convert(rest[0]))
            case "Range":
                if rest[0] != ANY_VALUE:
                    self.convert(first).range.append(self.convert(rest[0]))
            case "SubPropertyOf":
                # Not `is_a`, since Python's classes cannot inherit in a circle.
                sub, sup = self.convert(first), self.convert(rest[0])
                sub.namespace.ontology._add_obj_triple_spo(sub.storid, owl.rdfs_subpropertyof, sup.storid)
            case _:
                self.convert(first).is_a.append(getattr(owl, kind + "Property"))

    def convert(self, term):
        match term:
            case Not(operand):
                return owl.Not(self.convert(operand))
            case And(operands) | Or(operands):
                return (owl.And if isinstance(term, And) else owl.Or)([self.convert(operand) for operand in operands])
            case OneOf(members):
                return owl.OneOf([self.convert(member) for member in members])
            case Restriction(property, "some", filler) if filler == ANY_VALUE:
                return self.convert(property).min(1)
            case Restriction(_, "only", filler) if filler == ANY_VALUE:
                return owl.Thing
            case Restriction(property, "some" | "only" as quantifier, filler):
                return getattr(self.convert(property), quantifier)(self.convert(filler))
            case Restriction(property, quantifier, filler, count):
                qualifier = None if filler == ANY_VALUE else self.convert(filler)
                return getattr(self.convert(property), quantifier)(count, qualifier)
            case Literal(text, datatype):
                return PYTHON_TYPES[local_name(datatype)](text)
            case Datatype(iri):
                return PYTHON_TYPES[local_name(iri)]
            case Class() if term == THING:
                return self.everything
        if term not in self.entities:
            self.entities[term] = self.declare(term, self.prefix + local_name(term.iri))
        return self.entities[term]

    def declare(self, entity, name):
        if isinstance(entity, Individual):
            return owl.Thing(name)
        if not isinstance(entity, Property):
            return types.new_class(name, (owl.Thing,))
        property = types.new_class(name, (owl.DataProperty if entity.is_data else owl.ObjectProperty,))
        if not entity.is_data:
            property.range.append(self.everything)
        return property
