"""The agent: a DQN that plays X from pictures against a random O, and how strong it is."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Annotated

import numpy as np
from pydantic import Field
from torch import Tensor

from cemap.domains.tictactoe.game import EMPTY, Board, after, best_moves, moves, positions, value
from cemap.networks.dqn import END, Game
from cemap.networks.stack import Part, Stack
from cemap.networks.survey import Layers
from cemap.networks.taps import Tap

Policy = Mapping[Board, int]  # the move in each position


@dataclass(frozen=True)
class Architecture:
    """Two convolutions take the picture to 12 × 12 and then to 3 × 3. Dense layers lead on to nine Q-values."""

    filters: Annotated[int, Field(ge=1, le=256)] = 16  # in the first convolution; the second has twice as many
    dense: tuple[int, ...] = (256, 128)

    def __post_init__(self) -> None:
        if not 1 <= len(self.dense) <= 8 or not all(1 <= width <= 4096 for width in self.dense):
            raise ValueError("dense must list one to eight widths, each from 1 to 4096")

    @property
    def stack(self) -> Stack:
        """A layer's plain name goes to its ReLU, which is what mappers read."""
        convolutions = [(3, self.filters, 6, 4), (self.filters, 2 * self.filters, 4, 4)]
        widths, parts = [9 * 2 * self.filters, *self.dense], []
        for number, sizes in enumerate(convolutions, 1):
            parts += [Part(f"conv{number}_sums", "conv", sizes), Part(f"conv{number}", "relu")]
        parts.append(Part("flatten", "flatten"))
        for number, pair in enumerate(pairwise(widths), 1):
            parts += [Part(f"dense{number}_sums", "linear", pair), Part(f"dense{number}", "relu")]
        return Stack((*parts, Part("q_values", "linear", (widths[-1], 9))))

    @property
    def layers(self) -> Layers:
        dense = tuple(Tap(f"dense{number}") for number in range(1, len(self.dense) + 1))
        return Layers((Tap("conv1", grid=3), Tap("conv2"), *dense), dense)


def against_random(observations: Tensor) -> Game:
    """`observations` are those of `positions()`, in order. A win is worth 1, a loss -1 and a draw 0."""
    number = {board: index for index, board in enumerate(positions())}

    def step(state: int, cell: int, random: np.random.Generator) -> tuple[float, int]:
        board = after(positions()[state], cell)
        if replies := moves(board):
            board = after(board, replies[random.integers(len(replies))])
        return (0, number[board]) if moves(board) else (value(board), END)

    grid = np.arange(9).reshape(3, 3)
    sources = np.array([np.rot90(side, turns).ravel() for side in (grid, grid.T) for turns in range(4)])
    return Game(
        observations,
        legal=np.array([[mark == "." for mark in board] for board in positions()]),
        step=step,
        mirrored_states=np.array([[number["".join(board[c] for c in cells)] for board in number] for cells in sources]),
        mirrored_actions=sources.argsort(axis=1),
    )


@dataclass(frozen=True)
class Strength:
    """Exact, from the whole tree of games."""

    wins: float  # against a random player
    draws: float
    losses: float
    losses_to_minimax: float  # against one who draws at random among the optimal moves
    optimal: float  # the share of all positions in which its move is minimax-optimal
    positions_met: int  # in its games against a random player


def strength(policy: Policy) -> Strength:
    (losses, draws, wins), met = _outcomes(policy, moves)
    optimal = np.mean([policy[board] in best_moves(board) for board in positions()])
    return Strength(wins, draws, losses, _outcomes(policy, best_moves)[0][0], float(optimal), met)


def _outcomes(policy: Policy, replies: Callable[[Board], Sequence[int]]) -> tuple[list[float], int]:
    """The chances of a loss, a draw and a win, and the number of positions that can arise."""
    met = set()

    @cache
    def chances(board: Board, own_turn: bool) -> np.ndarray:
        if not moves(board):
            return np.eye(3)[value(board) + 1]
        if own_turn:
            met.add(board)
        cells = [policy[board]] if own_turn else replies(board)
        return np.mean([chances(after(board, cell), not own_turn) for cell in cells], axis=0)

    return chances(EMPTY, True).tolist(), len(met)
