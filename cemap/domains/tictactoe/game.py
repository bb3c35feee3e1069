"""The rules, and perfect play. A board is nine characters from "XO.", row by row. X moves first."""

from functools import cache

Board = str

EMPTY: Board = "." * 9
CELLS = (
    *("top-left", "top-middle", "top-right"),
    *("middle-left", "centre", "middle-right"),
    *("bottom-left", "bottom-middle", "bottom-right"),
)
LINES = ((0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6))


def mover(board: Board) -> str:
    return "X" if board.count("X") == board.count("O") else "O"


def winner(board: Board) -> str | None:
    return next((board[a] for a, b, c in LINES if board[a] == board[b] == board[c] != "."), None)


@cache
def moves(board: Board) -> tuple[int, ...]:
    """The legal moves: none once the game is over."""
    return () if winner(board) else tuple(cell for cell, mark in enumerate(board) if mark == ".")


def after(board: Board, cell: int) -> Board:
    return board[:cell] + mover(board) + board[cell + 1 :]


@cache
def boards() -> tuple[Board, ...]:
    """Every board that can arise in a game, the emptiest first."""
    found, latest = [], [EMPTY]
    while latest:
        found += latest
        latest = sorted({after(board, cell) for board in latest for cell in moves(board)})
    return tuple(found)


@cache
def positions() -> tuple[Board, ...]:
    """The boards on which X has a move to make."""
    return tuple(board for board in boards() if moves(board) and mover(board) == "X")


@cache
def value(board: Board) -> int:
    """How the game ends under perfect play: 1 if X wins, 0 for a draw, -1 if O wins."""
    if not moves(board):
        return {"X": 1, None: 0, "O": -1}[winner(board)]
    values = [value(after(board, cell)) for cell in moves(board)]
    return max(values) if mover(board) == "X" else min(values)


def best_moves(board: Board) -> tuple[int, ...]:
    """The minimax-optimal moves: those that keep the board's value, however long the game then takes."""
    return tuple(cell for cell in moves(board) if value(after(board, cell)) == value(board))
