import numpy as np
import pytest
import torch

from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY
from cemap.domains.buildings.scenes import FEATURES
from cemap.fitting import constraints
from cemap.fitting.constraints import derive_constraint
from cemap.logic import Observation, Reasoner, read_ontology
from cemap.mapping.few.diagram import compile_diagram
from tests.buildings_rules import possible_buildings

VECTORS = (torch.arange(2**16) >> torch.arange(16)[:, None] & 1).float()


@pytest.fixture(scope="module")
def derive():
    ontology = read_ontology(BUILDINGS_ONTOLOGY)
    reasoner, concepts = Reasoner(ontology), {name: ontology.parse(f"has some {name}") for name in FEATURES}

    def allowed(*answers):
        """For each answer, the feature vectors that its constraint allows."""
        said = [tuple(Observation(ontology.parse(name), holds) for name, holds in each.items()) for each in answers]
        constraint = derive_constraint(reasoner, concepts, said)
        diagrams = [compile_diagram(constraint.forbidden[case]) for case in constraint.cases]
        return [set(np.flatnonzero(diagram.probability(VECTORS))) for diagram in diagrams]

    return allowed


def buildings(main, holds):
    return {vector for vector, classes in possible_buildings().items() if (main in classes) == holds}


def test_with_enough_questions_each_answer_allows_exactly_the_buildings_that_fit_it(derive, monkeypatch):
    monkeypatch.setattr(constraints, "QUESTIONS", 10_000)
    monkeypatch.setattr(constraints, "PATIENCE", 10_000)
    found = derive({"Commercial": True}, {"Commercial": False}, {"Residential": True, "Industrial": False})
    assert found == [buildings("Commercial", True), buildings("Commercial", False), buildings("Residential", True)]


def test_impossible_and_rare_answers_are_held_only_to_the_ontology(derive, monkeypatch):
    monkeypatch.setattr(constraints, "CASES", 2)
    impossible, common = {"Commercial": True, "Industrial": True}, {"Industrial": True}
    found = derive(impossible, impossible, common, common, {"Residential": True})
    assert found[0] == found[4] >= set(possible_buildings())
    assert len(found[0]) < 1.05 * len(possible_buildings())
    assert found[2] == buildings("Industrial", True)


def test_running_out_of_questions_forbids_nothing_that_is_possible(derive, monkeypatch):
    monkeypatch.setattr(constraints, "QUESTIONS", 40)
    (found,) = derive({"Industrial": True})
    assert buildings("Industrial", True) < found
    assert len(found) < 2**16
