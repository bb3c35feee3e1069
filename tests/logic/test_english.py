import pytest

from cemap.errors import CemapError
from cemap.logic import Ontology, Reasoner, phrase
from cemap.logic.english.steps import steps
from cemap.logic.syntax import NOTHING, THING, Axiom, Not, Observation, asserted
from tests.logic.conftest import ask, conclusion_of, observe
from tests.logic.random_ontologies import FLAVOURS, Generator


def features(text):
    return ";".join(f"{'-' * name.startswith('-')}has some {name.lstrip('-')}" for name in text.split())


@pytest.mark.parametrize(
    ("observed", "target", "text"),
    [
        (
            "Door Car Sign",
            "Commercial",
            "Commercial building, because it has a car and a pole sign. "
            "That makes it a restaurant, and every restaurant is a commercial building.",
        ),
        (
            "-Table -Awning Truck",
            "Industrial",
            "Industrial building, because it has a truck, no awning and no table. "
            "That makes it a depot, and every depot is an industrial building.",
        ),
        (
            "Machine",
            "Commercial",
            "Not a commercial building, because it has a machine. That makes it a construction site, every "
            "construction site is an industrial building, and no industrial building is a commercial building.",
        ),
        (
            "-TiledRoof -Porch",
            "Residential",
            "Not a residential building, because it has no tiled roof and no porch. That rules out a country house, "
            "a suburban home and a house, and every residential building is one of these.",
        ),
        (
            "Chimney",
            "Residential",
            "Not a residential building, because it has a chimney. No residential building has a chimney.",
        ),
        (
            "TiledRoof",
            "Industrial",
            "Not an industrial building, because it has a tiled roof. Suppose it is an industrial building. No "
            "industrial building has a table. Since it has a tiled roof and no table, it is a house, and every house "
            "is a residential building. But no industrial building is a residential building.",
        ),
        ("Statue", "Cafe", "Cafe, because it has a statue. Anything that has a statue is a cafe."),
        (
            "Car Truck",
            "Cafe",
            "It cannot be true that it has a car and a truck. Nothing that has a car has a truck.",
        ),
    ],
)
def test_buildings(buildings, observed, target, text):
    assert ask(buildings, features(observed), target)[1].text == text


def test_axioms_run_from_the_observations_to_the_conclusion(buildings):
    assert ask(buildings, features("Truck -Table -Door -Window"), "Commercial")[1].axioms == (
        "has some Awning SubClassOf has some Door or has some Window",
        "MiscIndustrial EquivalentTo has some Truck and not (has some Awning) and not (has some Table)",
        "MiscIndustrial SubClassOf Industrial",
        "DisjointClasses: Commercial, Industrial, Residential",
    )


def test_only_the_branch_that_applied_is_named_even_inside_a_restriction(manchester):
    ontology = manchester(
        "ObjectProperty: eats Class: Hunter EquivalentTo: eats some (Fish or Bird) or Spider "
        "Class: Cod SubClassOf: Fish"
    )
    assert ask(ontology, "eats some Cod", "Hunter")[1].text == (
        "Hunter, because it eats a cod. Every cod is a fish, so it eats a fish. That makes it a hunter."
    )


SALAD = """
ObjectProperty: has
Class: Leek SubClassOf: Vegetable DisjointWith: Onion
Class: Onion SubClassOf: Vegetable
Class: Ham SubClassOf: Meat
DisjointClasses: Vegetable, Meat, Cheese, Fish
"""
FOUR_KINDS = "has some Leek; has some Onion; has some Ham; has some Cheese"


def test_a_long_step_gathers_its_rules_and_ends_with_its_result(manchester):
    ontology = manchester(SALAD)
    argument = (
        "Every ham is a meat. Every leek and onion is a vegetable. "
        "No leek is an onion. Nothing is more than one of these: a cheese, a meat or a vegetable."
    )
    assert ask(ontology, FOUR_KINDS, "has min 4")[1].text.endswith(f"{argument} So it has at least four things.")
    assert ask(ontology, f"{FOUR_KINDS}; has max 3", "Ham")[1].text.endswith(f"{argument} That is a contradiction.")


def test_kinds_are_not_said_to_exclude_each_other_when_only_one_excludes_the_rest(manchester):
    ontology = manchester("ObjectProperty: has Class: Leek DisjointWith: Meat, Fish")
    assert ask(ontology, "has only Leek", "has some (Meat or Fish)")[1].text.endswith("No leek is a meat or a fish.")


@pytest.mark.parametrize(
    ("observed", "said"),
    [
        ("RealItalianPizza", "is a real Italian pizza"),
        ("NonVegetarianPizza", "is a non-vegetarian pizza"),
        ("NonToxic", "is non-toxic"),
        ("hasSpiciness some Medium", "has a medium spiciness"),
        ("-isToppingOf some Pizza", "is a topping of no pizza"),
        ("isMadeOf some Pizza", "is made of a pizza"),
        ("isPartOf some Pizza", "is part of a pizza"),
    ],
)
def test_names_as_the_pizza_tutorial_writes_them(manchester, observed, said):
    classes = ("Pizza", "RealItalianPizza", "NonVegetarianPizza", "NonToxic", "Medium")
    properties = ("hasSpiciness", "hasTopping", "isToppingOf", "isMadeOf", "hasPart", "isPartOf")
    frames = [*(f"Class: {name}" for name in classes), *(f"ObjectProperty: {name}" for name in properties)]
    ontology = manchester(" ".join(frames))
    assert phrase(ontology, *observe(ontology, observed)) == said


def test_one_branch_is_picked_out_of_very_many(manchester):
    ontology = manchester("Class: Code DisjointUnionOf: " + ", ".join(f"K{number}" for number in range(1_000)))
    assert ask(ontology, "K613", "Code")[1].text == "Code, because it is a K613. Every K613 is a code."


def test_a_conclusion_that_needs_no_axiom_or_no_observation(buildings):
    assert ask(buildings, "has min 2 Car", "has some Car")[1].text == "It has a car, because it has at least two cars."
    assert ask(buildings, "", "Hotel and Industrial")[1].text.startswith(
        "It is not both a hotel and an industrial building, whatever is observed."
    )


@pytest.mark.parametrize(
    ("observed", "said"),
    [
        ("has some Awning", "has an awning"),
        ("-has some Awning", "has no awning"),
        ("-Hotel", "is not a hotel"),
        ("Even", "is even"),
        ("Unicorn", "is a unicorn"),
        ("TypeA", "is a type A"),
        ("X_001", "is an MRI scan"),
        ("-HasLoop", "does not have loop"),
        ("-has min 2 Porch", "has fewer than two porches"),
        ("-has exactly 12 Pony", "does not have exactly 12 ponies"),
        ("has only (Porch or Awning)", "has only porches or awnings"),
        ("-has only Porch", "has something that is not a porch"),
        ("has only (not Porch)", "has no porch"),
        ("-has some Porch or has some Pony", "has no porch and no pony"),
        ("-has some Porch and has some Pony", "does not have both a porch and a pony"),
        ("(has some Porch or has some Pony) and Hotel", "is a hotel, and has either a porch or a pony"),
        ("has min 2 (Pony and carries some Awning)", "has at least two ponies that carry an awning"),
        ("-carries value Ann", "does not carry Ann"),
        ("partOf some Hotel", "is part of a hotel"),
        ("hasPart some Porch", "has a porch"),
        ("hasPart max 1", "has at most one part"),
        ('roof_shape value "flat"', 'has "flat" as its roof shape'),
    ],
)
def test_phrases(manchester, observed, said):
    classes = " ".join(f"Class: {name}" for name in "Awning Hotel Porch Pony Even Unicorn TypeA HasLoop".split())  # noqa: SIM905
    properties = " ".join(f"ObjectProperty: {name}" for name in ("has", "carries", "partOf", "hasPart"))
    labelled = 'Class: X_001 Annotations: rdfs:label "IRM"@fr, rdfs:label "MRI scan"@en-GB'
    ontology = manchester(f"{classes} {properties} {labelled} DataProperty: roof_shape Individual: Ann")
    assert phrase(ontology, *observe(ontology, observed)) == said


def follows(axioms, premises, results):
    reasoner = Reasoner(Ontology((), tuple(axioms)))
    known = [Observation(premise, True) for premise in premises]
    return not any(reasoner.consistent([*known, Observation(Not(result), True)]) for result in results)


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_every_step_that_is_told_is_valid_and_builds_on_earlier_ones(flavour):
    long_proofs = 0
    for seed in range(60):
        generator = Generator(seed, flavour)
        ontology = generator.ontology()
        try:
            reasoner = Reasoner(ontology)
        except CemapError:
            continue
        by_text = {ontology.show(axiom): axiom for axiom in ontology.axioms}
        for observations, target in (generator.question() for _ in range(8)):
            conclusion = conclusion_of(reasoner.verdict(observations, target), target)
            if (justification := reasoner.justify(observations, conclusion)) is None:
                continue
            known = [asserted(observation) for observation in justification.observations]
            goal = asserted(conclusion) if conclusion else NOTHING
            proof = steps(known, [by_text[text] for text in justification.axioms], goal)
            for step in proof:
                assert set(step.premises) <= set(known)
                known += step.results
                told = [Axiom("SubClassOf", (rule.sub, rule.sup)) for rule in step.rules]
                told += [rule.axiom for rule in step.rules if rule.sub == rule.sup == THING]
                assert step.supposed or follows(told, step.premises, step.results)
                assert all(follows([rule.axiom], [rule.sub], [rule.sup]) for rule in step.rules)
            assert proof[-1].results == ((NOTHING,) if any(step.supposed for step in proof) else (goal,))
            assert justification.text[0].isupper()
            assert "  " not in justification.text
            long_proofs += len(proof) > 1
    assert long_proofs > 3
