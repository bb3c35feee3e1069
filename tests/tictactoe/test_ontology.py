"""The ontology against its priorities restated in Python, which tries each move instead of matching patterns."""

import pytest

from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, ONTOLOGY, labels
from cemap.domains.tictactoe.game import LINES, best_moves, moves, positions, winner
from cemap.logic import Observation, Reasoner, read_ontology


def called_for(board):
    def placed(cell, mark):
        return board[:cell] + mark + board[cell + 1 :]

    def threats(cell):
        return sum(sorted(placed(cell, "X")[each] for each in line) == [".", "X", "X"] for line in LINES)

    priorities = (
        lambda cell: winner(placed(cell, "X")),
        lambda cell: winner(placed(cell, "O")),
        lambda cell: threats(cell) > 1,
        threats,
        lambda cell: cell == 4,
        lambda cell: cell in (0, 2, 6, 8),
        lambda cell: True,
    )
    return next(cells for applies in priorities if (cells := set(filter(applies, moves(board)))))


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
