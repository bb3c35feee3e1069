import contextlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cemap.errors import CemapError
from cemap.logic import Observation, Reasoner, limits, phrase, read_ontology
from cemap.logic.syntax import And, Class, Not, Or, Restriction
from tests.logic.conftest import PIZZA
from tests.logic.random_ontologies import FLAVOURS, Generator

ONTOLOGY = read_ontology(PIZZA / "manchester.owl")
REASONER = Reasoner(ONTOLOGY)
TOKENS = [
    *("Pizza", "Base", "Thing", "Nothing", "hasBase", "size", "calories", "Italy", "'Italian pizza'", "xsd:int"),
    *("and", "or", "not", "that", "some", "only", "value", "min", "max", "exactly", "Self", "inverse"),
    *"(){}[],\"'<>\\",
    *(
        "0",
        "2",
        "-1",
        "1.5",
        "2f",
        "9" * 5000,
        "²",
        '"large"',
        "@en",
        "^^",
        ">=",
        "true",
        "<http://example.org/pizza#Hot>",
    ),
]


def test_precedence(buildings):
    car, hotel, cafe = map(buildings.parse, ("has some Car", "Hotel", "Cafe"))
    assert buildings.parse("not has some Car and Hotel or Cafe") == Or((And((Not(car), hotel)), cafe))
    assert buildings.parse("has some not Hotel") == Restriction(car.property, "some", Not(hotel))


@pytest.mark.parametrize(
    "typed",
    [
        "has SOME Sign AND NOT Hotel",
        "\thas  some\r\n(Sign)and not(Hotel) ",
        "has some 'pole sign' that not :Hotel",
        "<http://cemap.example/buildings#has> some Sign and not hotel",
    ],
)
def test_ways_of_typing_the_same_thing(buildings, typed):
    assert buildings.show(buildings.parse(typed)) == "has some Sign and not Hotel"


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("", "the text ends"),
        ("has some", "expected a class"),
        ("has some Carr", "no class named Carr. Did you mean Car "),
        ("has Car", "It is a property"),
        ("owns some Car", "no property named owns"),
        ("(Hotel or Cafe", r"expected '\)'"),
        ("has min two Car", "whole number"),
        ("has min 1000001 Car", "0 to 1,000,000"),
        ("Hotel Cafe", "found 'Cafe'"),
        ("not " * (limits.NESTING + 1) + "Hotel", "nested 50 levels"),
        ("(" * 4000 + "Hotel" + ")" * 4000, "nested 50 levels"),
        ("Hotel or " * 2000 + "Cafe", "10,000 characters"),
    ],
    ids=lambda text: text[:20],
)
def test_mistakes_are_named(buildings, typed, message):
    with pytest.raises(CemapError, match=message):
        buildings.parse(typed)


def test_an_expression_at_the_nesting_limit_can_be_shown_reasoned_about_and_told(buildings):
    concept = buildings.parse("has some " * limits.NESTING + "Car")
    assert buildings.parse(buildings.show(concept)) == concept
    justification = Reasoner(buildings).justify([Observation(concept, True)], Observation(concept, True))
    assert justification.text.count("something") == 2 * (limits.NESTING - 1)


def test_an_ambiguous_name_lists_the_full_iris(manchester):
    ontology = manchester("Class: <http://a.example/x#Bank> Class: <http://b.example/Bank>")
    with pytest.raises(CemapError, match=r"ambiguous.*<http://a.example/x#Bank>, <http://b.example/Bank>"):
        ontology.parse("Bank")
    assert ontology.parse("<http://b.example/Bank>") == Class("http://b.example/Bank")


def test_a_serial_number_is_shown_by_its_label(manchester):
    ontology = manchester(
        'Class: GO_0005634 Annotations: rdfs:label "noyau"@fr Class: Cell Annotations: rdfs:label "Zelle"@de'
    )
    assert ontology.show(ontology.parse("GO_0005634 or Cell")) == "'noyau' or Cell"
    assert ontology.parse("'noyau'") == ontology.parse("GO_0005634")
    assert phrase(ontology, Observation(ontology.parse("Cell"), True)) == "is a cell"


def test_awkward_names_survive_being_shown(manchester):
    names = ("not", "Or", "Value", "some", "Max", "Thing", "3D", "Café", "a%20b", "x(1)", "Self", "it's")
    ontology = manchester(" ".join(f"Class: <http://example.org/t#{name}>" for name in names) + " ObjectProperty: r")
    assert len(ontology.classes) == len(names)
    some = ontology.parse("r some owl:Thing")
    for concept in ontology.classes:
        for shape in (concept, Not(concept), And((some, concept)), Restriction(some.property, "min", concept, 2)):
            assert ontology.parse(ontology.show(shape)) == shape


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_parse_undoes_show(flavour):
    generator = Generator(0, flavour)
    ontology = generator.ontology()
    for concept in (generator.concept(4) for _ in range(200)):
        assert ontology.parse(ontology.show(concept)) == concept


@settings(max_examples=700, derandomize=True, deadline=None, database=None)
@given(st.one_of(st.text(), st.lists(st.sampled_from(TOKENS), max_size=9).map(" ".join)))
def test_any_text_is_parsed_or_refused(text):
    check(text)


@settings(max_examples=1_000, derandomize=True, deadline=None, database=None)
@given(st.data())
def test_a_valid_expression_with_one_word_changed_is_parsed_or_refused(data):
    valid = [
        'not ( hasBase min 2 Base or size value "large" @en )',
        "calories some xsd:int [ >= 2 , < 0 ]",
        "{ Italy }",
    ]
    tokens = data.draw(st.sampled_from([*valid, "inverse ( hasBase ) Self", "calories only not { 0 , 1.5 }"])).split()
    tokens[data.draw(st.integers(0, len(tokens) - 1))] = data.draw(st.sampled_from(["", *TOKENS]))
    check(" ".join(tokens))


def check(text):
    try:
        concept = ONTOLOGY.parse(text)
    except CemapError:
        return
    assert ONTOLOGY.parse(ONTOLOGY.show(concept)) == concept
    assert phrase(ONTOLOGY, Observation(concept, False))
    with contextlib.suppress(CemapError):  # outside the supported logic
        assert REASONER.consistent([Observation(concept, True)]) is not None
