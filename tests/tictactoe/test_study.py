"""The study's own stages and the game, without Ray, and on blocks of colour in place of most renders."""

import io
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cemap
from cemap.cli import main
from cemap.domains.tictactoe import boards, game
from cemap.domains.tictactoe.concepts import ACTIONS, MARKS, ONTOLOGY, labels
from cemap.errors import CemapError
from cemap.study.tables import read_columns
from tests.tictactoe_agent import HEAD, blocks, domain, quick_bundle, untrained_subject
from tests.tictactoe_rules import GOALS, called_for, most_urgent

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def subject(tmp_path_factory):
    return untrained_subject(tmp_path_factory.mktemp("tictactoe"))


@pytest.fixture(scope="module")
def bundle(subject, tmp_path_factory):
    return quick_bundle(subject, tmp_path_factory.mktemp("bundle"))


def test_a_render_shows_each_mark_in_its_cell():
    pytest.importorskip("cemap.rendering.blender").require_blender()
    board = "XO..X.O.."
    picture = boards.BoardWriter(4, 0, 1).renderer.shoot(boards.scenes.stage(board, 0)).astype(int)
    red, green, blue = picture[1:49, 1:49].reshape(3, 16, 3, 16, 3).transpose(4, 0, 2, 1, 3).reshape(3, 9, -1)
    found = np.where((red > 3 * green).any(axis=1), "X", np.where((blue > 2 * red).any(axis=1), "O", "."))
    assert (picture.shape, "".join(found)) == ((50, 50, 3), board)


def test_every_board_is_in_one_split_and_every_test_board_has_a_move(subject):
    held = {part: read_columns([stage], ["board"])["board"].to_pylist() for part, stage in subject.splits.items()}
    assert sorted(board for part in held.values() for board in part) == sorted(game.boards())
    assert len(set(held["test"]) & set(game.positions())) == 1000


def test_the_reported_figures_are_those_of_the_saved_network(subject):
    pictures = np.stack([np.asarray(Image.open(io.BytesIO(blocks(board)))) for board in game.positions()])
    scores = dict(zip(game.positions(), subject.network.load().run(pictures)[0], strict=True))
    moves = [(board, max(game.moves(board), key=rated.__getitem__)) for board, rated in scores.items()]
    optimal = np.mean([cell in game.best_moves(board) for board, cell in moves])
    assert subject.section["strength"]["optimal"] == pytest.approx(optimal, abs=0.002)
    justified = np.mean([cell in called_for(board) for board, cell in moves])
    assert subject.section["coverage"]["justified"] == pytest.approx(justified, abs=0.002)


def test_the_report_gets_the_rules_in_order_of_urgency(subject):
    rules = subject.section["rules"]
    assert [rule["goal"] for rule in rules] == list(GOALS)
    urgent = [most_urgent(board)[0] for board in game.positions()]
    assert [rule["share"] for rule in rules] == [urgent.count(goal) / len(urgent) for goal in GOALS]
    followed = sum(rule["share"] * (rule["followed"] or 0) for rule in rules)
    assert followed == pytest.approx(subject.section["coverage"]["justified"])


def test_init_writes_a_study_that_is_accepted(tmp_path):
    assert main(["init", "tictactoe", str(tmp_path)]) == 0
    assert (tmp_path / "tictactoe.owl").read_bytes() == ONTOLOGY.read_bytes()
    assert domain(tmp_path, (tmp_path / "tictactoe.toml").read_text(encoding="utf-8")).compared == MARKS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[comparison]\ntest = 1000", "comparison.test can be at most"),
        ('[comparison]\nconcepts = ["XCenter"]', "Did you mean XCentre"),
        (f"ontology = '{ROOT / 'ontologies' / 'buildings.owl'}'", "must keep the classes"),
        ("[network]\ndense = []", "one to eight widths"),
    ],
)
def test_mistakes_are_found_before_any_work(tmp_path, text, message):
    with pytest.raises(CemapError, match=message):
        domain(tmp_path, HEAD + text)


def test_an_audit_of_an_agent_has_two_further_figures_and_reasons_that_fit_their_whole_group(bundle):
    some = game.positions()[100::200]
    truth = {name: [labels(board)[name] for board in some] for name in (*MARKS, *ACTIONS)}
    audit = cemap.load(bundle).audit(list(map(blocks, some)), truth)
    moves = [(cell in called_for(b), cell in game.best_moves(b)) for b in some for cell in game.moves(b)]
    assert audit.chance == pytest.approx(np.mean([justified for justified, _ in moves]))
    assert audit.blunders_justified == pytest.approx(np.mean([justified for justified, best in moves if not best]))
    texts = [reason["text"] for group in audit.reasons for reason in group["reasons"]]
    assert texts
    assert all(re.fullmatch(r"It saw [^.]+, which is a reason to play [^.]+\.", text) for text in texts)


def test_explain_takes_the_true_state_from_a_file(bundle, tmp_path, capsys):
    board, path = "O.X.O.X..", tmp_path / "board.png"
    path.write_bytes(blocks(board))
    row = {"file": path.name, **{name: str(int(holds)) for name, holds in labels(board).items()}}
    (tmp_path / "labels.csv").write_text(f"{','.join(row)}\n{','.join(row.values())}\n", encoding="utf-8")
    assert main(["explain", str(bundle), str(path), "--legal", "1", "--labels", str(tmp_path / "labels.csv")]) == 0
    assert "read the state correctly and chose badly" in " ".join(capsys.readouterr().out.split())


def play(monkeypatch, capsys, bundle, typed, *flags):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed)))
    status = main(["play", str(bundle), *flags])
    return status, " ".join("".join(capsys.readouterr()).split())


def test_a_piped_game_is_played_to_its_end(monkeypatch, capsys, bundle):
    typed = "\ufeffwhy not 0\r\n?1\n9\n\nTop Left\n" + "".join(f"{cell}\n" for cell in range(9))
    status, shown = play(monkeypatch, capsys, bundle, typed.encode())
    assert status == 0
    assert shown.endswith(("X wins.", "You win.", "A draw."))
    assert shown.count("X plays") >= 3
    assert "It rated that" in shown
    assert "is taken" in shown


def test_a_game_may_be_left_and_random_moves_are_called_that(monkeypatch, capsys, bundle):
    status, shown = play(monkeypatch, capsys, bundle, b"\xff\n", "--explore", "1")
    assert status == 0
    assert "because it was exploring" in shown
    assert shown.endswith("The game was left unfinished.")


def test_another_bundle_cannot_play(monkeypatch, capsys):
    status, shown = play(monkeypatch, capsys, ROOT / "tests" / "data" / "bundle-v1", b"")
    assert status == 2
    assert "is not a tic-tac-toe bundle" in shown
