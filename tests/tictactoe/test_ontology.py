import pytest

from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, ONTOLOGY, labels
from cemap.domains.tictactoe.game import best_moves, moves, positions
from cemap.logic import Observation, Reasoner, read_ontology
from tests.tictactoe_rules import called_for


@pytest.fixture(scope="module")
def justified():
    ontology = read_ontology(ONTOLOGY)
    reasoner, concepts = Reasoner(ontology), {name: ontology.parse(name) for name in (*MARKS, *ACTIONS)}
    assert reasoner.complete
    found = {}
    for board in positions():
        truth = labels(board)
        seen = [Observation(concepts[mark], truth[mark]) for mark in MARKS]
        found[board] = {cell for cell in moves(board) if reasoner.verdict(seen, concepts[ACTIONS[cell]]) == "entailed"}
    return found


def test_the_ontology_justifies_exactly_the_most_urgent_moves(justified):
    assert justified == {board: called_for(board) for board in positions()}


def test_the_rules_are_not_vacuous(justified):
    verdicts = [(cell in justified[b], cell in best_moves(b)) for b in positions() for cell in moves(b)]
    blunders = [is_justified for is_justified, optimal in verdicts if not optimal]
    assert sum(is_justified for is_justified, _ in verdicts) / len(verdicts) <= 0.45
    assert sum(blunders) / len(blunders) <= 0.05
