"""The ontology's priorities restated in Python, which tries each move instead of matching patterns."""

from cemap.domains.tictactoe.game import LINES, moves, winner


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
