"""The ontology's priorities restated in Python, which tries each move instead of matching patterns."""

from cemap.domains.tictactoe.game import LINES, moves, winner

GOALS = ("to win", "to stop O's line", "to open two lines at once", "to make two in a row")
GOALS += ("to hold the centre", "to hold a corner", "to take what was left")


def called_for(board):
    return most_urgent(board)[1]


def most_urgent(board):
    """The goal, and the moves that serve it."""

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
    served = (set(filter(applies, moves(board))) for applies in priorities)
    return next((goal, cells) for goal, cells in zip(GOALS, served, strict=True) if cells)
