"""Play tic-tac-toe against a bundle's agent, which explains each of its moves."""

import argparse
import io
import random
import re
import sys
import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cemap.domains.tictactoe.game import CELLS, EMPTY, Board, after, moves, winner
from cemap.errors import CemapError

if TYPE_CHECKING:
    from cemap.explain.explanation import Explanation

HELP = (
    'Give a free cell by its number or its name, such as top-left. "why not 3" asks about its last move; "quit" ends.'
)
ENDINGS = {"X": "X wins.", "O": "You win.", None: "A draw."}
LONGEST_LINE = 200


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", type=Path, metavar="BUNDLE", help="bundles/tictactoe in a tic-tac-toe run's folder")
    parser.add_argument("--explore", type=float, default=0, metavar="P", help="how often it moves at random, 0 to 1")
    parser.add_argument("--seed", type=int, metavar="N", help="for those random moves")


class Opponent:
    """Sees only a board's picture. The game itself says which moves are legal, and what was really there."""

    def __init__(self, folder: Path) -> None:
        from cemap.api.explainer import Explainer
        from cemap.bundle.bundle import read_bundle
        from cemap.bundle.manifest import open_manifest
        from cemap.domains.tictactoe.pictures import read_pictures

        if open_manifest(folder).origin.get("domain") != "tictactoe":
            raise CemapError(f"{folder} is not a tic-tac-toe bundle. `cemap init tictactoe` writes the study for one.")
        bundle = read_bundle(folder)
        self.actions, self._explainer = bundle.network.outputs.concepts, Explainer(bundle)
        self._pictures = read_pictures(bundle)

    def explain(self, board: Board, **options: Any) -> "Explanation":
        from cemap.domains.tictactoe.concepts import labels

        return self._explainer.explain(self._pictures[board], legal=moves(board), truth=labels(board), **options)


def run(arguments: argparse.Namespace) -> None:
    if not 0 <= arguments.explore <= 1:
        raise CemapError(f"--explore is a share from 0 to 1, not {arguments.explore}.")
    opponent, dice = Opponent(arguments.bundle.expanduser()), random.Random(arguments.seed)
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace")
    _say(f"The agent is X and moves first. You are O. {HELP}", indent="")
    board = EMPTY
    while moves(board):
        explored = dice.choice(moves(board)) if dice.random() < arguments.explore else None
        explanation = opponent.explain(board, explored=explored)
        cell = opponent.actions.index(explanation.output.concept)
        print(f"\nX plays {CELLS[cell]} ({cell}).")
        _say(explanation.text)
        faced, board = board, after(board, cell)
        print(_drawn(board))
        if moves(board):
            if (reply := _ask(opponent, faced, cell, explored is not None)) is None:
                print("The game was left unfinished.")
                return
            board = after(board, reply)
    print(f"{_drawn(board)}\n{ENDINGS['O']}" if winner(board) == "O" else ENDINGS[winner(board)])


def _ask(opponent: Opponent, faced: Board, played: int, at_random: bool) -> int | None:
    """O's move, or None to stop. Meanwhile it answers questions about X's move on the board that X `faced`."""
    while (line := _read()) not in (None, "q", "quit", "exit"):
        assert line is not None
        question = re.fullmatch(r"(?:why not|\?) ?(.*?)\??", line)
        if (cell := _cell(question[1] if question else line)) is None:
            _say(HELP)
        elif not question and cell in moves(after(faced, played)):
            return cell
        elif not question:
            _say(f"The {CELLS[cell]} is taken. Choose one of {', '.join(map(str, moves(after(faced, played))))}.")
        elif cell == played:
            _say("That is the move it made.")
        elif at_random:
            _say("It was exploring, so it compared no moves.")
        elif contrast := opponent.explain(faced, why_not=cell).contrast:
            _say(contrast.text)
    return None


def _read() -> str | None:
    print("Your move: ", end="", flush=True)
    line = sys.stdin.readline(LONGEST_LINE + 1)
    if len(line) > LONGEST_LINE:
        raise CemapError(f"A line may have {LONGEST_LINE} characters. Give one move on each line.")
    words = " ".join(line.lower().split())
    if not line or not sys.stdin.isatty():  # so that the output of a piped game reads like one that was typed
        print("".join(filter(str.isprintable, words)))
    return words if line else None


def _cell(text: str) -> int | None:
    name = text.removeprefix("the ").replace(" ", "-").replace("center", "centre")
    return next((cell for cell, called in enumerate(CELLS) if name in (called, str(cell))), None)


def _drawn(board: Board) -> str:
    marks = [str(cell) if mark == "." else mark for cell, mark in enumerate(board)]
    return "\n" + "\n   ---+---+---\n".join(f"    {' | '.join(marks[row : row + 3])}" for row in (0, 3, 6)) + "\n"


def _say(text: str, indent: str = "  ") -> None:
    print(textwrap.fill(text, 100, initial_indent=indent, subsequent_indent=indent, break_on_hyphens=False))
