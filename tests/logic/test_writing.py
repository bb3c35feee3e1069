"""Notes on axioms, ontologies with further axioms, and saving one as a single file."""

from dataclasses import replace

import pytest

from cemap.errors import CemapError
from cemap.logic import Observation, Reasoner, export, extended, phrase, read_ontology, write_ontology
from cemap.logic.syntax import CEMAP, XSD, And, Axiom, Class, Facets, Literal, Not, OneOf, Property, Restriction
from cemap.logic.syntax import Datatype as Type
from tests.logic.conftest import PIZZA
from tests.logic.test_reading import SYNTAXES, TURTLE

AGE, KIND = (Property(f"{CEMAP}terms#{name}", is_data=True) for name in ("age", "granuleType"))
OUTPUTS = {Class(f"{CEMAP}terms#output{n:05}"): name for n, name in enumerate(["not spam", "0", 'it\'s \\ "x"'])}
FIRST, SECOND, THIRD = OUTPUTS
OLD = Restriction(
    AGE, "some", Facets(Type(XSD + "double"), ((XSD + "minExclusive", Literal("30.123456789", XSD + "double")),))
)
ROUND = Restriction(KIND, "some", OneOf((Literal("round"),)))
RULES = [
    Axiom("SubClassOf", (And((OLD, Not(ROUND))), FIRST), notes=(("learned", "true"), ("precision", "0.93"))),
    Axiom("SubClassOf", (SECOND, ROUND), notes=(("soft", "true"),)),
    Axiom("DisjointWith", tuple(OUTPUTS), notes=(("assumed", "true"),)),
    Axiom("Functional", (AGE,)),
]
LABELS = {**OUTPUTS, KIND: "granule type"}


@pytest.mark.parametrize("syntax", [None, *SYNTAXES])
def test_an_extended_ontology_is_stored_and_exported_whole(tmp_path, syntax):
    base = syntax and read_ontology(PIZZA / f"{syntax}.owl")
    ontology = extended(extended(base, RULES[:2], LABELS), RULES[2:])
    assert set(ontology.axioms) == {*RULES, *(base.axioms if base else ())}
    assert read_ontology(write_ontology(ontology, tmp_path / "stored")) == ontology
    for suffix in (".ttl", ".owl", ".ofn"):
        assert read_ontology(export(ontology, tmp_path / f"one{suffix}")) == ontology


@pytest.mark.parametrize("suffix", [".ttl", ".owl", ".ofn", ".owx"])
@pytest.mark.parametrize(
    "text",
    [
        TURTLE + ':A rdfs:subClassOf :B, [owl:onProperty :r; owl:someValuesFrom :C]; :by "first" . '
        "[a owl:Axiom; owl:annotatedSource :A; owl:annotatedProperty rdfs:subClassOf; owl:annotatedTarget :B; :soft "
        'true; rdfs:comment "second"] . [a owl:AllDisjointClasses; owl:members (:B :C :D); rdfs:comment "third"] .',
        'Class: A Annotations: by "first" SubClassOf: Annotations: soft true, rdfs:comment "second" B, r some C '
        'DisjointClasses: Annotations: rdfs:comment "third" B, C, D',
    ],
    ids=["turtle", "manchester"],
)
def test_a_users_own_annotations_survive(tmp_path, text, suffix):
    (tmp_path / "mine.owl").write_text(text)
    mine = read_ontology(tmp_path / "mine.owl")
    assert {mine.show(axiom): axiom.notes for axiom in mine.axioms if axiom.notes} == {
        "A SubClassOf B": (("soft", "true"),)
    }
    ontology = extended(mine, RULES, LABELS)
    saved = export(ontology, tmp_path / f"one{suffix}")
    assert read_ontology(saved) == ontology
    assert all(word in saved.read_text() for word in ("first", "second", "third"))


def test_an_export_that_would_lose_an_axiom_is_refused(tmp_path):
    (tmp_path / "mine.ttl").write_text(TURTLE + ":A a owl:Class; rdfs:subClassOf [owl:onProperty :r] .")
    ontology = read_ontology(tmp_path / "mine.ttl")
    for name, cause in (("one.ofn", "syntax that it came in"), ("one.txt", "End it in"), ("no/one.ttl", "No such")):
        with pytest.raises(CemapError, match=cause):
            export(ontology, tmp_path / name)
        assert not (tmp_path / name).exists()


def test_notes_change_the_fingerprint_and_their_absence_does_not(buildings):
    assert buildings.fingerprint.startswith("fbc5c44a49d21a14")
    plain = [replace(axiom, notes=()) for axiom in RULES]
    assert extended(None, RULES).fingerprint != extended(None, plain).fingerprint


def test_outputs_go_by_their_labels_and_columns_read_plainly():
    ontology = extended(None, RULES, LABELS)
    for output, label in OUTPUTS.items():
        assert (ontology.show(output), ontology.parse(label)) == (label, output)
        assert ontology.parse(ontology.show(And((output, ROUND)))) == And((output, ROUND))
    assert [phrase(ontology, Observation(concept, holds)) for concept in (ROUND, OLD) for holds in (True, False)] == [
        "has granule type round",
        "has a granule type other than round",
        "has an age above 30.123456789",
        "has an age of at most 30.123456789",
    ]
    proof = Reasoner(ontology).justify([Observation(OLD, True), Observation(ROUND, False)], Observation(FIRST, True))
    assert proof.text.startswith("Not spam, because its age is above 30.123456789 and its granule type is not round.")
