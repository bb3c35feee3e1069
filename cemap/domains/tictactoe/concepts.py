"""Boards in the words of the ontology."""

from pathlib import Path

from cemap.domains.tictactoe.game import CELLS, Board, best_moves, mover

ONTOLOGY = Path(__file__).parents[2] / "ontologies" / "tictactoe.owl"
PICTURES = "boards.parquet"  # attached to a bundle: each position's `board`, and its picture as `input`

_NAMES = [cell.title().replace("-", "") for cell in CELLS]
MARKS = tuple(mark + name for mark in "XO" for name in _NAMES)  # the 18 concepts that mappers read
ACTIONS = tuple(f"Play{name}" for name in _NAMES)


def labels(board: Board) -> dict[str, bool | None]:
    """What each cell holds and, where X is to move, whether each move is minimax-optimal."""
    best = best_moves(board) if mover(board) == "X" else ()
    held = dict(zip(MARKS, (cell == mark for mark in "XO" for cell in board), strict=True))
    return {**held, **{action: cell in best if best else None for cell, action in enumerate(ACTIONS)}}
