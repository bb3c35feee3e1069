"""Oracles written from the definitions: every subset, every change, every small set of related things."""

import itertools
import random
from dataclasses import replace

import pytest

from cemap.errors import CemapError
from cemap.logic import Observation, Ontology, Reasoner
from cemap.logic.syntax import ANY_VALUE, THING, XSD, And, Datatype, Literal, Not, OneOf, Or, Restriction, asserted
from tests.logic.conftest import conclusion_of
from tests.logic.random_ontologies import CLASSES, DATA, FLAVOURS, Generator, R


def subsets(items):
    return [subset for size in range(len(items) + 1) for subset in itertools.combinations(items, size)]


def minimal(sets):
    sets = {frozenset(one) for one in sets}
    return {one for one in sets if not any(other < one for other in sets)}


def settings(count):
    for seed in range(count):
        generator = Generator(seed, FLAVOURS[seed % 4])
        try:
            yield generator, Reasoner(generator.ontology())
        except CemapError:
            continue


def distinct_classes_and_restrictions(generator, count):
    """No two of them are the same statement in other words, so that subsets can be compared."""
    pool = [*CLASSES, *(Restriction(R, "min", filler, number) for filler in CLASSES for number in (1, 2))]
    return [Observation(concept, generator.random.random() < 0.6) for concept in generator.random.sample(pool, count)]


def test_reasons_and_conflicts_are_all_the_minimal_subsets():
    found = 0
    for generator, reasoner in settings(40):
        conclusion = Observation(generator.concept(1), generator.random.random() < 0.5)
        denial = replace(conclusion, holds=not conclusion.holds)
        for _ in range(4):  # the later rounds lean on what the reasoner remembers
            observations = distinct_classes_and_restrictions(generator, 6)
            possible = {subset: reasoner.consistent(subset) for subset in subsets(observations)}
            reasons = minimal(s for s in possible if possible[s] and not reasoner.consistent([*s, denial]))
            assert set(map(frozenset, reasoner.reasons(observations, conclusion))) == reasons
            conflicts = minimal(subset for subset in possible if not possible[subset])
            assert set(map(frozenset, reasoner.conflicts(observations, limit=64))) == conflicts
            justification = reasoner.justify(observations, conclusion)
            assert frozenset(justification.observations) in reasons if reasons else justification is None
            found += len(reasons) > 1
    assert found > 10


def test_an_exhaustive_search_finds_every_minimal_justification():
    several = 0
    for generator, reasoner in settings(160):
        ontology = reasoner.ontology
        observations, target = distinct_classes_and_restrictions(generator, 3), generator.concept(1)
        if (verdict := reasoner.verdict(observations, target)) == "undetermined":
            continue
        conclusion = conclusion_of(verdict, target)
        denial = [replace(conclusion, holds=not conclusion.holds)] if conclusion else []
        smaller = {axioms: Reasoner(replace(ontology, axioms=axioms)) for axioms in subsets(ontology.axioms)}
        expected = minimal(
            (*map(ontology.show, axioms), *chosen)
            for axioms in smaller
            for chosen in subsets(observations)
            if not smaller[axioms].consistent([*chosen, *denial])
        )
        found, may_be_more = reasoner.justifications(observations, conclusion, 100)
        assert {frozenset((*one.axioms, *one.observations)) for one in found} == expected
        sizes = [len(one.axioms) + len(one.observations) for one in found]
        assert sizes == sorted(sizes)
        assert not may_be_more
        assert reasoner.justifications(observations, conclusion, 1) == (found[:1], len(found) > 1)
        several += len(found) > 1
    assert several > 2


def test_why_not_gives_the_smallest_changes(buildings):
    reasoner, generator, checked = Reasoner(buildings), random.Random(0), 0
    names = "Statue VendingMachine WallSign Billboard Awning Table Sign Car Truck Pipe Chimney Machine Porch TiledRoof"
    features = [buildings.parse(f"has some {name}") for name in names.split()]
    while checked < 8:
        observed = {feature: generator.random() < 0.2 for feature in generator.sample(features, 6)}
        observations = list(itertools.starmap(Observation, observed.items()))
        target = buildings.parse(generator.choice(["Restaurant", "PowerPlant", "MiscIndustrial", "Residential"]))
        if reasoner.verdict(observations, target) != "undetermined":
            continue

        def works(change, observed=observed, target=target):
            changed = observed | {one.concept: one.holds for one in change}
            return reasoner.verdict(list(itertools.starmap(Observation, changed.items())), target) == "entailed"

        changes = reasoner.why_not(observations, target)
        assert changes
        assert all(map(works, changes))
        options = [Observation(feature, holds) for feature in features for holds in (True, False)]
        assert not any(map(works, itertools.combinations(options, len(changes[0]) - 1)))
        checked += 1


def is_member(concept, thing):
    """A thing is the set of the classes, datatypes and values that describe it."""
    match concept:
        case Not(operand):
            return not is_member(operand, thing)
        case And(operands) | Or(operands):
            return (all if isinstance(concept, And) else any)(is_member(operand, thing) for operand in operands)
        case OneOf(members):
            return not thing.isdisjoint(members)
    return concept in thing or concept in (THING, ANY_VALUE)


INTEGER, BOOLEAN = Datatype(XSD + "integer"), Datatype(XSD + "boolean")
ONE, TWO, TRUE = Literal("1", INTEGER.iri), Literal("2", INTEGER.iri), Literal("true", BOOLEAN.iri)
A, B = CLASSES[:2]
# Each kind of related thing, and how many of it there may be. Counts stay below 4, so 4 is as good as infinity.
WORLDS = {
    "classes": (R, [THING, A, B], [(set(), 4), ({A}, 4), ({B}, 4), ({A, B}, 4)]),
    "values": (
        DATA[0],
        [ANY_VALUE, INTEGER, BOOLEAN, OneOf((ONE,)), OneOf((ONE, TWO)), OneOf((TWO, TRUE))],
        [({ONE, INTEGER}, 1), ({TWO, INTEGER}, 1), ({TRUE, BOOLEAN}, 1), ({BOOLEAN}, 1), ({INTEGER}, 4), (set(), 4)],
    ),
}


@pytest.mark.parametrize("world", WORLDS)
def test_counting_agrees_with_trying_every_number_of_each_kind(world):
    property, atoms, kinds = WORLDS[world]
    reasoner, generator, answers = Reasoner(Ontology((), ())), random.Random(1), []
    populations = list(itertools.product(*(range(most + 1) for _, most in kinds)))

    def meets(restriction, population):
        count = sum(n for n, (kind, _) in zip(population, kinds, strict=True) if is_member(restriction.filler, kind))
        return {"min": count >= restriction.count, "max": count <= restriction.count}.get(
            restriction.quantifier, count == restriction.count
        )

    for _ in range(200):
        observations = []
        for _ in range(generator.randint(2, 5)):
            first, second = generator.sample(atoms, 2)
            filler = generator.choice([first, first, Not(first), Or((first, second)), And((first, Not(second)))])
            quantifier = generator.choice(["min", "max", "max", "exactly"])
            restriction = Restriction(property, quantifier, filler, generator.randint(1, 3))
            observations.append(Observation(restriction, generator.random() < 0.8))
        answers.append(any(all(meets(o.concept, n) == o.holds for o in observations) for n in populations))
        assert reasoner.consistent(observations) == answers[-1], list(map(asserted, observations))
    assert 40 < sum(answers) < 160
