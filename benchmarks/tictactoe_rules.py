"""Checks the game against David Aha's 958 end positions: python benchmarks/tictactoe_rules.py tic-tac-toe.csv"""

import csv
import sys
from pathlib import Path

from cemap.domains.tictactoe.game import boards, moves, winner

with Path(sys.argv[1]).open(encoding="utf-8", newline="") as file:
    rows = [row for row in csv.reader(file) if row and row[0] in ("x", "o", "b")]
x_won = {"".join(row[:9]).upper().replace("B", "."): row[9] in ("true", "positive") for row in rows}
ours = {board: winner(board) == "X" for board in boards() if not moves(board)}
agreed = sum(ours.get(board) == won for board, won in x_won.items())
print(f"The rules agree with {agreed} of {len(rows)} rows, and give {len(ours.keys() - x_won.keys())} other endings.")
sys.exit(ours != x_won)
