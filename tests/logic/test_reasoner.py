import gc
import pickle
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from cemap.errors import CemapError
from cemap.logic import Observation, Reasoner, limits
from cemap.logic.reasoning import reasoner as reasoner_module
from cemap.logic.reasoning import tableau as tableau_module
from tests.logic.conftest import ask, conclusion_of, observe


@pytest.mark.parametrize(
    ("observed", "target", "verdict"),
    [
        ("Margherita", "VegetarianPizza", "entailed"),
        ("Margherita", "DairyPizza", "entailed"),  # sub-property, then transitivity
        ("Margherita", "SpicyPizza", "undetermined"),
        ("Margherita", "ItalianPizza", "entailed"),
        ("hasTopping some HamTopping", "VegetarianPizza", "refuted"),
        ("hasTopping some HamTopping; hasTopping min 2 CheeseTopping", "InterestingPizza", "entailed"),
        ("hasTopping some HamTopping; hasTopping min 2 MeatTopping", "InterestingPizza", "undetermined"),
        ("hasBase some ThinBase; hasBase some DeepBase", "Pizza", "inconsistent"),
        ('Pizza; -size value "small"', "FamilyPizza", "entailed"),
        ('size value "medium"', "Pizza", "inconsistent"),
        ("calories value 700", "calories value 700.0", "entailed"),
        ("calories value 700", "calories some xsd:byte", "refuted"),
        ("calories value 700", "calories some xsd:short", "entailed"),
        ("calories value 7.5", "Pizza", "inconsistent"),
        ("comesFrom value America", "comesFrom some Country", "entailed"),
        ("comesFrom value America; comesFrom max 1", "ItalianPizza", "refuted"),
        ("comesFrom min 3 Country", "Pizza", "inconsistent"),
        ("{Italy}", "{America}", "refuted"),
        ("Country; -{Italy}", "{America}", "entailed"),
        ("Pizza", "RichPizza", "undetermined"),
    ],
)
def test_pizza(pizza, observed, target, verdict):
    found, justification = ask(pizza, observed, target)
    assert found == verdict
    assert (justification is None) == (verdict == "undetermined")


def test_individuals_may_be_the_same_unless_declared_different(manchester):
    ontology = manchester("ObjectProperty: r Individual: a Individual: b")
    assert ask(ontology, "r value a; r value b", "r min 2")[0] == "undetermined"
    reasoner = Reasoner(ontology)
    assert reasoner.complete
    assert not reasoner.complete_for([ontology.parse("r value a")])


def test_what_is_left_out_is_listed_and_makes_the_reasoner_incomplete(pizza, buildings):
    reasoner = Reasoner(pizza)
    assert not reasoner.coverage.left_out
    assert {pizza.show(gap.axiom): gap.reason for gap in reasoner.coverage.partly_used}[
        "InverseFunctional: hasBase"
    ] == "counting over a property whose inverse is used"
    assert not reasoner.complete
    assert Reasoner(buildings).complete


@pytest.mark.parametrize(
    ("frames", "reason"),
    [
        ("ObjectProperty: s ObjectProperty: r SubPropertyChain: s o r o s", "a circular property chain"),
        ("ObjectProperty: r Characteristics: Asymmetric", "an asymmetric property"),
        ("ObjectProperty: r Characteristics: Transitive, Functional", "counting over a transitive property"),
        ("ObjectProperty: r Class: A SubClassOf: r Self", "a Self restriction"),
        ("ObjectProperty: r Characteristics: Symmetric, Functional", "counting over a property whose inverse"),
        ("ObjectProperty: r Class: A HasKey: r", "a key"),
        ("ObjectProperty: r Individual: a Facts: r b", "a relation between individuals"),
        ("DataProperty: d Range: xsd:date", "the datatype"),
        ('DataProperty: d Class: A SubClassOf: d value "many"^^xsd:integer', "the value 'many'"),
        ("Class: A Class: B Rule: A(?x) -> B(?x)", "a rule"),
    ],
)
def test_each_gap_is_named(manchester, frames, reason):
    reasoner = Reasoner(manchester(frames))
    (gap,) = reasoner.coverage.left_out + reasoner.coverage.partly_used
    assert gap.reason.startswith(reason)
    assert not reasoner.complete


def test_only_a_gap_in_the_module_makes_an_answer_incomplete(manchester):
    ontology = manchester("ObjectProperty: r Class: A SubClassOf: B Class: B SubClassOf: r Self Class: C SubClassOf: D")
    reasoner = Reasoner(ontology)
    assert [reasoner.complete_for([ontology.parse(name)]) for name in "ABCD"] == [False, False, True, True]


def test_a_chain_and_an_inverse_are_used_and_told(manchester):
    ontology = manchester(
        """ObjectProperty: hasParent InverseOf: hasChild ObjectProperty: hasChild ObjectProperty: hasBrother
        ObjectProperty: hasUncle SubPropertyChain: hasParent o hasBrother
        Class: Nephew EquivalentTo: hasUncle some Person Class: King SubClassOf: hasChild only Royal"""
    )
    assert Reasoner(ontology).complete
    assert ask(ontology, "hasParent some (hasBrother some Person)", "Nephew")[1].text == (
        "Nephew, because it has a parent that has a person as a brother. If one thing has a second as a parent, which "
        "has a third as a brother, then the first has the third as an uncle, so it has a person as an uncle. "
        "That makes it a nephew."
    )
    assert "exactly when the other has the first as a" in ask(ontology, "hasParent some King", "Royal")[1].text


def test_an_observation_outside_the_logic_is_refused(pizza):
    with pytest.raises(CemapError, match="a facet other than"):
        ask(pizza, "calories some xsd:string[length 3]", "Pizza")


@pytest.mark.parametrize(
    ("frames", "culprit"),
    [
        ("Class: A DisjointWith: B Class: C SubClassOf: A Individual: i Types: A, B", "i Type B"),
        ("ObjectProperty: r Range: owl:Nothing Class: owl:Thing SubClassOf: r some owl:Thing", "r Range Nothing"),
    ],
)
def test_an_inconsistent_ontology_is_an_error_that_names_the_axioms(manchester, frames, culprit):
    with pytest.raises(CemapError, match="ontology is inconsistent") as error:
        Reasoner(manchester(frames))
    assert culprit in str(error.value)
    assert "C SubClassOf A" not in str(error.value)


def test_a_cycle_does_not_hide_a_contradiction_further_on(manchester):
    ontology = manchester(
        """ObjectProperty: r ObjectProperty: s
        Class: A SubClassOf: r some B, s some (C and not C)
        Class: B SubClassOf: r some A
        Class: Endless SubClassOf: r some Endless"""
    )
    reasoner = Reasoner(ontology)
    answers = [reasoner.consistent(observe(ontology, text)) for text in ("r some A", "r some B", "B", "Endless")]
    assert answers == [False, False, False, True]


def test_a_long_list_of_disjoint_classes(manchester):
    ontology = manchester("DisjointClasses: " + ", ".join(f"K{number}" for number in range(500)))
    verdict, justification = ask(ontology, "K7", "K431")
    assert (verdict, justification.text) == ("refuted", "Not a K431, because it is a K7. No K7 is a K431.")


def test_a_long_disjoint_union_of_restrictions(manchester):
    parts = ", ".join(f"r some K{number}" for number in range(12))
    ontology = manchester(f"Class: Whole DisjointUnionOf: {parts} Class: Both SubClassOf: K3, K9")
    assert ask(ontology, "r some Both", "Whole")[0] == "inconsistent"
    assert ask(ontology, "r some (K3 or K4); r some K9", "Whole")[0] == "inconsistent"
    assert ask(ontology, "r some (K3 or K4)", "Whole")[0] == "entailed"


def test_a_justification_in_a_large_ontology(manchester):
    ontology = manchester(" ".join(f"Class: K{n} SubClassOf: K{n // 2}" for n in range(1, 2 * limits.COMPARED_AXIOMS)))
    assert ask(ontology, "K1999", "K249")[1].axioms == (
        "K1999 SubClassOf K999",
        "K999 SubClassOf K499",
        "K499 SubClassOf K249",
    )


def test_closing_a_class_is_marked_as_an_assumption(manchester):
    ontology = manchester("Class: Cat SubClassOf: Pet Class: Dog EquivalentTo: Pet and Barker")
    pet, observations = ontology.parse("Pet"), observe(ontology, "-Cat; -Dog")
    assert Reasoner(ontology).verdict(observations, pet) == "undetermined"
    closed = Reasoner(ontology, closed=[pet])
    justification = closed.justify(observations, Observation(pet, False))
    assert justification.assumptions == justification.axioms == ("Pet SubClassOf Cat or Dog",)
    assert justification.text.endswith("We assume that every pet is a cat or a dog.")
    assert closed.justify(observe(ontology, "Cat"), Observation(pet, True)).assumptions == ()
    with pytest.raises(CemapError, match="Cannot close Cat"):
        Reasoner(ontology, closed=[ontology.parse("Cat")])


def test_a_cut_list_of_reasons_keeps_those_from_early_observations(manchester):
    pairs = [(f"A{number}", f"B{number}") for number in range(10)]
    ontology = manchester("Class: Goal EquivalentTo: " + " and ".join(f"({a} or {b})" for a, b in pairs))
    observations = observe(ontology, ";".join([b for _, b in pairs] + [a for a, _ in pairs]))
    reasons = Reasoner(ontology).reasons(observations, *observe(ontology, "Goal"), limit=4)  # of 1,024
    assert reasons[0] == tuple(observations[:10])
    assert len(set(reasons)) == 4
    assert all(set(reason) <= set(observations[:12]) for reason in reasons)


def test_large_cardinalities_are_answered_or_unknown(manchester):
    ontology = manchester("ObjectProperty: r Class: A SubClassOf: C DisjointWith: B Class: B SubClassOf: C")
    assert ask(ontology, "r min 1000000 A", "r some C")[0] == "entailed"
    assert ask(ontology, "r min 1000000 A", "r max 999999 A")[0] == "refuted"
    assert ask(ontology, "r min 1000000 A", "r max 999999 C")[0] == "refuted"
    assert ask(ontology, "r min 12 A; r min 12 B", "r min 24 C")[0] == "entailed"
    assert ask(ontology, "r min 12 A; r min 12 B", "r min 25 C")[0] == "undetermined"
    assert ask(ontology, "r min 5000 A; r min 5000 B", "r min 10000 C") == ("unknown", None)


def test_a_hard_question_is_unknown_and_leaves_the_reasoner_usable(manchester, monkeypatch):
    monkeypatch.setattr(limits, "EFFORT", 50_000)
    monkeypatch.setattr(limits, "SEARCH_EFFORT", 50_000)
    pigeons, holes = range(12), range(11)
    frames = [f"Class: Loft SubClassOf: {' or '.join(f'P{p}H{h}' for h in holes)}" for p in pigeons]
    frames += [f"DisjointClasses: {', '.join(f'P{p}H{h}' for p in pigeons)}" for h in holes]
    ontology = manchester("\n".join(frames))
    reasoner, loft = Reasoner(ontology), observe(ontology, "Loft")
    assert reasoner.consistent(loft) is None
    assert reasoner.verdict([], loft[0].concept) == "unknown"
    assert (reasoner.justify(loft, None), reasoner.conflicts(loft)) == (None, [])
    assert reasoner.justifications(loft, None, 2) == ([], True)
    assert reasoner.verdict(observe(ontology, "P0H0"), ontology.parse("P1H0")) == "refuted"


def test_a_chain_past_the_limit_is_unknown(manchester):
    length = limits.CHAIN_LENGTH + 30
    ontology = manchester(
        "ObjectProperty: r " + " ".join(f"Class: C{n} SubClassOf: r min 2 C{n + 1}" for n in range(length))
    )
    assert Reasoner(ontology).consistent(observe(ontology, "C0")) is None
    assert Reasoner(ontology).consistent(observe(ontology, "C40")) is True


def building_questions(buildings, count):
    generator = random.Random(0)
    features = [axiom.operands[0] for axiom in buildings.axioms if axiom.operands[-1] == buildings.parse("Feature")]
    for _ in range(count):
        texts = [f"has some {buildings.show(feature)}" for feature in generator.sample(features, 8)]
        observations = [Observation(buildings.parse(text), generator.random() < 0.3) for text in texts]
        yield observations, buildings.parse(generator.choice(["Commercial", "Residential", "Industrial"]))


def full_answer(reasoner, observations, target):
    verdict = reasoner.verdict(observations, target)
    conclusion = conclusion_of(verdict, target)
    return (
        verdict,
        reasoner.justify(observations, conclusion),
        reasoner.reasons(observations, Observation(target, True)),
    )


def test_answers_depend_on_neither_earlier_questions_nor_other_threads(buildings, monkeypatch):
    questions = list(building_questions(buildings, 80))
    alone = [full_answer(Reasoner(buildings), *question) for question in questions]
    monkeypatch.setattr(reasoner_module, "_MEMORY", 500)  # so that it starts afresh several times on the way
    shared = pickle.loads(pickle.dumps(Reasoner(buildings)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda question: full_answer(shared, *question), questions * 3)) == alone * 3


def test_memory_stays_flat_when_every_question_is_new(pizza, monkeypatch):
    monkeypatch.setattr(tableau_module, "_SPARE_VARIABLES", 300)
    reasoner, target, blocks = Reasoner(pizza), pizza.parse("Pizza"), []
    for number in range(3_000):
        assert reasoner.verdict(observe(pizza, f"calories value {number}"), target) == "undetermined"
        if number % 60 == 0:
            gc.collect(1)
            blocks.append(sys.getallocatedblocks())
    assert max(blocks[25:]) - max(blocks[:25]) < 3_000  # less than one block for each further question
