"""Tic-tac-toe moves, with the mappers' answers and the Q-values given."""

import re

import numpy as np
import pytest

from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, ONTOLOGY, labels
from cemap.domains.tictactoe.game import EMPTY, after, best_moves, moves, positions, winner
from cemap.errors import CemapError
from cemap.explain.agents import AgentJustifier
from cemap.explain.agents.chance import rival_outcomes
from cemap.explain.justifier import NO_PROOF
from cemap.explain.options import Options
from cemap.logic import read_ontology
from cemap.networks.outputs import Outputs
from tests.tictactoe_rules import called_for, most_urgent

THREAT = "O.X.O.X.."  # O holds the falling diagonal, all but the bottom-right


@pytest.fixture(scope="module")
def justifier():
    return AgentJustifier(read_ontology(ONTOLOGY), Outputs("action", ACTIONS, "q_values"), MARKS, 0.5)


def readings(board, **others):
    return [others.get(mark, 0.999 if labels(board)[mark] else 0.001) for mark in MARKS]


def liking(*cells):
    """Q-values that fall by a quarter from each of these cells to the next."""
    return np.array([1 - cells.index(cell) / 4 if cell in cells else -1 for cell in range(9)])


def test_a_move_is_told_as_belief_goal_and_action(justifier):
    explanation = justifier.explain(liking(8, 1), readings(THREAT))
    assert explanation.text == (
        "It saw O in the top-left and the centre and wanted to stop O's line, so it played bottom-right. "
        "Its next choice was to play top-middle, 0.25 lower in Q-value."
    )
    decision = explanation.to_dict()["decision"]
    assert (decision["goal"], decision["gap"], decision["cause"]) == ("to stop O's line", 0.25, None)
    assert set(explanation.decision.beliefs) < set(explanation.justifications[0].observations)


@pytest.mark.parametrize(
    ("board", "cell", "goal"),
    [
        ("XX.O.O...", 2, "to win"),
        ("O...O.XX.", 8, "to win"),  # it also blocks
        ("...OOXX..", 8, "to open two lines at once"),
        ("O...X....", 1, "to make two in a row"),
        (".........", 4, "to hold the centre"),
    ],
)
def test_the_goal_is_the_most_urgent_one(justifier, board, cell, goal):
    explanation = justifier.explain(liking(cell), readings(board))
    assert (explanation.verdict, explanation.decision.goal) == ("justified", goal)


def test_a_win_is_not_cited_as_a_block_though_that_is_more_believable(justifier):
    explanation = justifier.explain(liking(8), readings("O...O.XX.", XBottomLeft=0.8))
    assert "XBottomLeft" in [claim.concept for claim in explanation.justifications[0].observations]


def test_it_works_out_the_legal_moves_unless_it_is_told_them(justifier):
    explanation = justifier.explain(liking(4, 0, 8), readings(THREAT))
    assert explanation.output.concept == "PlayBottomRight"
    assert set(explanation.decision.scores) == {ACTIONS[cell] for cell in (1, 3, 5, 7, 8)}
    for legal in ([1, 3], "playtopmiddle, 3", np.array([0, 1, 0, 1, 0, 0, 0, 0, 0], np.int8), "0,1,0,1,0,0,0,0,0"):
        told = justifier.explain(liking(8, 3), readings(THREAT), Options(legal=legal), brief=True)
        assert list(told.decision.scores) == ["PlayMiddleLeft", "PlayTopMiddle"]


def test_a_full_board_is_explained_as_having_no_move(justifier):
    assert justifier.explain(liking(0), readings("XOXXOOOXX")).text.startswith("It saw no action that is allowed.")


@pytest.mark.parametrize(
    ("board", "chosen", "rival", "text"),
    [
        (THREAT, 8, 4, "It was not allowed to play the centre: it saw O in the centre."),
        (THREAT, 8, 7, "To play bottom-middle was a way to make two in a row, but it wanted first to stop O's line."),
        ("O...X....", 1, 7, "It did have a reason to play bottom-middle: to make two in a row."),
    ],
)
def test_why_not(justifier, board, chosen, rival, text):
    contrast = justifier.explain(liking(chosen, rival), readings(board), Options(why_not=rival)).contrast
    assert contrast.text == text + " It rated that 0.25 lower in Q-value." * contrast.legal
    assert (contrast.gap, contrast.legal) == (0.25, board[rival] == ".")


def test_an_optimal_opening_against_the_rules_is_explained(justifier):
    scores = np.array([0.9, 0, 0.8997, 0, 0.898, 0, 0, 0, 0])
    explanation = justifier.explain(scores, readings(EMPTY), Options(why_not=2, truth=labels(EMPTY)))
    assert (explanation.verdict, explanation.decision.right, explanation.decision.cause) == ("contradicted", True, None)
    assert explanation.text.endswith(
        "The rules prefer that, but it rated that 0.0020 lower in Q-value. "
        "Yet its own choice is a right one, so this was no mistake."
    )
    assert explanation.contrast.text == (
        "The rules prefer to play the centre, to hold the centre, though it rated that 0.0020 lower in Q-value. "
        "To play top-right was only a way to hold a corner. It rated that 0.0003 lower in Q-value."
    )


def games(board=EMPTY):
    """Every board that a player meets, and its move: the first of the optimal ones, which the rules often are not."""
    cell = best_moves(board)[0]
    met, played = {board: cell}, after(board, cell)
    for reply in moves(played):
        if moves(following := after(played, reply)):
            met |= games(following)
    return met


def supposed(board, change):
    truth = labels(board) | {fact.concept: fact.holds for fact in change.observations}
    return "".join("X" if truth[MARKS[cell]] else "O" if truth[MARKS[9 + cell]] else "." for cell in range(9))


def check_why_not(justifier, board, chosen, rival):
    options = Options(why_not=rival, legal=moves(board), truth=labels(board))
    explanation = justifier.explain(liking(chosen, rival), readings(board), options)
    contrast, (goal, cells) = explanation.contrast, most_urgent(board)
    assert explanation.verdict == ("justified" if chosen in cells else "contradicted")
    assert goal in explanation.text
    assert ("no mistake" in explanation.text) == (chosen not in cells)
    if rival not in moves(board):
        assert re.fullmatch(rf"It was not allowed to play .+: it saw {board[rival]} in the [\w-]+\.", contrast.text)
    else:
        assert goal in contrast.text
        assert ("did have a reason" in contrast.text) == (rival in cells)
        assert contrast.text.endswith("It rated that 0.25 lower in Q-value.")
        assert all(goal in reason.text for reason in contrast.justifications)
    changes = [change for change in (explanation.change, contrast.change) if change]
    for change in changes:
        assert not winner(imagined := supposed(board, change))
        assert ACTIONS.index(change.output.concept) in most_urgent(imagined)[1]
    reasons = [explanation.reason, *contrast.justifications, *contrast.opposing]
    for part in [explanation, contrast, *changes, *reasons, *(step for reason in reasons for step in reason.steps)]:
        assert not re.search(r"[a-z][A-Z]|is (not )?a play", part.text)
    return bool(contrast.change)


def test_every_why_not_on_every_board_of_a_players_games(justifier, monkeypatch):
    check_why_not(justifier, EMPTY, 0, 2)
    check_why_not(justifier, THREAT, 8, 7)
    monkeypatch.setattr(justifier, "_proof_of", lambda *_: NO_PROOF)  # to order and word proofs takes most of the time
    met = games()
    changed = [
        check_why_not(justifier, board, chosen, rival)
        for board, chosen in met.items()
        for rival in range(9)
        if rival != chosen
    ]
    assert len(met) > 50
    assert all(changed)


def test_a_bad_choice_on_a_board_well_read(justifier):
    explanation = justifier.explain(liking(7), readings(THREAT), Options(truth=labels(THREAT)))
    assert (explanation.verdict, explanation.decision.cause) == ("contradicted", "bad_choice")
    assert "wanted" not in explanation.text
    assert explanation.text.endswith("it read the state correctly and chose badly. Better was to play bottom-right.")


def test_a_misreading_gets_a_cause_and_no_motive(justifier):
    seen = readings(THREAT, OTopLeft=0.01)
    assert "wanted" in justifier.explain(liking(8), seen).text
    explanation = justifier.explain(liking(7), seen, Options(truth=labels(THREAT)))
    assert (explanation.decision.cause, explanation.decision.goal) == ("misreading", None)
    assert explanation.text.startswith("It played bottom-middle after a misreading: it overlooked O in the top-left.")


def test_a_misreading_that_changes_nothing_is_no_excuse(justifier):
    board = "XX.OO...."
    explanation = justifier.explain(liking(7), readings(board, OBottomLeft=0.9), Options(truth=labels(board)))
    assert explanation.decision.cause == "bad_choice"
    assert [claim.concept for claim in explanation.decision.misread] == ["OBottomLeft"]


def test_without_an_oracle_the_rules_judge_the_move(justifier):
    row = {"file": "a.png", **{mark: str(int(labels(THREAT)[mark])) for mark in MARKS}}
    bad, good = (justifier.explain(liking(cell), readings(THREAT), Options(truth=row)) for cell in (7, 8))
    assert (bad.decision.cause, good.decision.cause) == ("bad_choice", None)
    assert "By the rules, that was a mistake" in bad.text


def test_a_random_move_gets_a_cause_even_where_a_rule_fits_it(justifier):
    explanation = justifier.explain(liking(1), readings(THREAT), Options(explored=8))
    assert (explanation.output.concept, explanation.decision.cause) == ("PlayBottomRight", "exploration")
    assert (explanation.verdict, explanation.justifications) == ("unsupported", ())
    assert "because it was exploring" in explanation.text


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (Options(truth={"XCenter": True}), "Did you mean XCentre"),
        (Options(truth={"XCentre": 0.4}), "True, False or None"),
        (Options(explored=1, why_not=3), "no reasons to compare"),
    ],
)
def test_mistaken_options_are_named(justifier, options, message):
    with pytest.raises(CemapError, match=message):
        justifier.explain(liking(8), readings(THREAT), options)


def test_chance_pools_the_legal_moves(justifier):
    boards = positions()[::40]
    outcomes = rival_outcomes(justifier, [(readings(board), labels(board)) for board in boards])
    legal = [(board, cell) for board in boards for cell in range(9) if board[cell] == "."]
    assert outcomes["chance"] == [cell in called_for(board) for board, cell in legal]
    blunders = [cell in called_for(board) for board, cell in legal if not labels(board)[ACTIONS[cell]]]
    assert outcomes["blunders_justified"] == blunders


def test_a_doubtful_reason_for_another_move_is_not_said_to_hold_already(justifier):
    explanation = justifier.explain(liking(7, 8), [0.3 + 0.4 * p for p in readings(THREAT)], Options(legal=[7, 8]))
    assert explanation.verdict == "unsupported"
    assert explanation.change.text.startswith("Had it been sure of what it saw")


def test_doubtful_answers_justify_nothing(justifier):
    doubtful = [0.3 + 0.4 * p for p in readings(THREAT)]
    assert not any(rival_outcomes(justifier, [(doubtful, {})])["chance"])
    assert justifier.explain(liking(8), doubtful).verdict == "unsupported"
