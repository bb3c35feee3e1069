"""Modules and saturation, against the tableau on the whole ontology."""

from dataclasses import replace

import pytest

from cemap.errors import CemapError
from cemap.labels.headings import Headings
from cemap.logic import Observation, Reasoner, limits
from cemap.logic.reasoning import large
from cemap.logic.reasoning.locality import Locality
from cemap.logic.reasoning.tableau import Tableau
from tests.logic.conftest import ask, conclusion_of, observe
from tests.logic.random_ontologies import FLAVOURS, Generator


@pytest.fixture(autouse=True)
def saturating_first(monkeypatch):
    monkeypatch.setattr(large, "_AXIOMS_PER_CHOICE", 0)


def questions(flavour, seeds):
    for seed in seeds:
        generator = Generator(seed, flavour)
        ontology = generator.ontology()
        try:
            reasoner = Reasoner(ontology)
        except CemapError:
            continue
        asked = [generator.question() for _ in range(4)]
        yield ontology, [(*question, reasoner.verdict(*question)) for question in asked]


@pytest.mark.parametrize("flavour", FLAVOURS)
def test_a_module_gives_the_verdict_of_the_whole(flavour):
    left_out = 0
    for ontology, asked in questions(flavour, range(200, 215)):
        for observations, target, verdict in asked:
            places = list(Locality(ontology.axioms).module([target, *(each.concept for each in observations)]))
            module = replace(ontology, axioms=tuple(ontology.axioms[place] for place in places))
            assert Reasoner(module).verdict(observations, target) == verdict
            left_out += len(ontology.axioms) - len(places)
    assert left_out > 0


@pytest.mark.parametrize("flavour", ["alcq", "data", "inverses", "horn"])
@pytest.mark.parametrize("far_reaching", [100, -1], ids=["in full", "brief"])
def test_saturation_proves_what_it_says_and_owns_up_to_what_it_misses(flavour, far_reaching, monkeypatch):
    expected, proofs = list(questions(flavour, range(300, 315))), 0
    monkeypatch.setattr(limits, "LARGE", 0)
    monkeypatch.setattr(limits, "FAR_REACHING", far_reaching)
    for ontology, asked in expected:
        reasoner, by_text = Reasoner(ontology), {ontology.show(axiom): axiom for axiom in ontology.axioms}
        for observations, target, verdict in asked:
            if (found := reasoner.verdict(observations, target)) != verdict:
                assert found == "undetermined" or verdict == "inconsistent"
                assert not reasoner.complete_for([target, *(each.concept for each in observations)])
            elif verdict != "undetermined":
                conclusion = conclusion_of(verdict, target)
                proof = reasoner.justify(observations, conclusion)
                tableau = Tableau([by_text[text] for text in proof.axioms])
                denial = [Observation(target, not conclusion.holds)] if conclusion else []
                label = [
                    tableau.literal(each.concept) * (1 if each.holds else -1) for each in (*proof.observations, *denial)
                ]
                assert tableau.core(label, tableau.everything) is not None
                assert all(tableau.core(label, tableau.everything - {one}) is None for one in tableau.everything)
                proofs += 1
    assert proofs > 10


def test_a_brief_saturation_carries_a_disjointness_down_the_parts_of_parts(manchester, monkeypatch):
    monkeypatch.setattr(limits, "LARGE", 0)
    monkeypatch.setattr(limits, "FAR_REACHING", -1)
    ontology = manchester("""
        ObjectProperty: partOf Characteristics: Transitive InverseOf: hasPart
        ObjectProperty: hasPart
        Class: Cell
        Class: Outside
        Class: Matrix SubClassOf: partOf some Outside
        Class: Tissue SubClassOf: hasPart some Matrix
        Class: Membrane SubClassOf: hasPart some Tissue
        DisjointClasses: partOf some Cell, partOf some Outside
    """)
    assert Reasoner(ontology).coverage.is_brief
    assert ask(ontology, "Cell", "Membrane")[0] == "refuted"


@pytest.fixture
def cells(manchester):
    """A tree of 400 kinds of cell. Each has a part of its own kind, and is what some process makes."""
    frames = (
        f"Class: Cell{n} SubClassOf: Cell{n // 2}, hasPart some Part{n} Class: Part{n} SubClassOf: Part{n // 2}\n"
        f"Class: Making{n} EquivalentTo: Process and makes some Cell{n}"
        for n in range(2, 400)
    )
    return manchester(
        """ObjectProperty: hasPart Characteristics: Transitive ObjectProperty: makes Domain: Process
        DisjointClasses: Cell1, Part1, Process Class: Part399 SubClassOf: hasPart some Granule
        Class: Granular EquivalentTo: Cell1 and hasPart some Granule\n"""
        + "\n".join(frames)
    )


def test_a_large_ontology_is_answered_in_full(cells):
    reasoner = Reasoner(cells)
    assert reasoner.coverage.is_large
    assert reasoner.complete
    assert ask(cells, "Cell399", "Cell99")[1].axioms == ("Cell399 SubClassOf Cell199", "Cell199 SubClassOf Cell99")
    targets = map(cells.parse, ["Granular", "Process", "Cell398", "hasPart min 2"])
    verdicts = [reasoner.verdict(observe(cells, "Cell399"), target) for target in targets]
    assert verdicts == ["entailed", "refuted", "undetermined", "undetermined"]
    assert reasoner.why_not(observe(cells, "Cell5"), cells.parse("Granular")) == [
        (*observe(cells, "hasPart some Granule"),)
    ]


def test_a_symmetric_and_transitive_property_leads_back(manchester, monkeypatch):
    monkeypatch.setattr(limits, "LARGE", 0)
    ontology = manchester(
        "ObjectProperty: near Characteristics: Symmetric, Transitive Class: A Class: B SubClassOf: inverse near some A"
    )
    assert ask(ontology, "B; near only A", "A")[0] == "entailed"


def test_headings_in_a_large_ontology_take_no_questions(cells, monkeypatch):
    headings = Headings(Reasoner(cells), [cells.parse("Cell8"), cells.parse("Cell9")])
    monkeypatch.setattr(Reasoner, "consistent", None)
    meanings = [cells.show(headings.resolve(name)) for name in ("Cell4", "Cell16", "Part8")]
    assert meanings == ["Cell4", "Cell16", "hasPart some Part8"]
