import random
from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch

from cemap.domains.tictactoe import agent, game
from cemap.networks.dqn import END

MAGIC = (2, 7, 6, 9, 5, 1, 4, 3, 8)  # three cells are in a line exactly if these add up to 15


def has_line(board, mark):
    held = {number for number, cell in zip(MAGIC, board, strict=True) if cell == mark}
    return any(15 - a - b in held - {a, b} for a in held for b in held - {a})


def test_boards_are_those_that_counting_allows():
    def possible(board):
        lead = board.count("X") - board.count("O")
        return lead in (0, 1) and not has_line(board, "O" if lead else "X")

    assert sorted(game.boards()) == sorted(filter(possible, map("".join, product("XO.", repeat=9))))
    assert (len(game.boards()), len(game.positions())) == (5478, 2423)


def test_endings_have_the_published_counts():
    endings = Counter(game.winner(board) for board in game.boards() if not game.moves(board))
    assert endings == {"X": 626, "O": 316, None: 16}


def test_minimax_knows_the_openings():
    assert game.value(game.EMPTY) == 0
    assert game.best_moves("X........") == (4,)
    assert game.best_moves("....X....") == (0, 2, 6, 8)
    assert game.best_moves("X...O...X") == (1, 3, 5, 7)


def test_strength_agrees_with_games_played_out():
    draw = random.Random(0)
    policy = {board: draw.choice(game.moves(board)) for board in game.positions()}
    environment, numbers = agent.against_random(torch.empty(0)), np.random.default_rng(0)
    rewards = Counter()
    for _ in range(4000):
        state = 0
        while state != END:
            reward, state = environment.step(state, policy[game.positions()[state]], numbers)
        rewards[reward] += 1 / 4000
    found = agent.strength(policy)
    assert [found.wins, found.draws, found.losses] == pytest.approx([rewards[1], rewards[0], rewards[-1]], abs=0.03)


def test_perfect_play_never_loses():
    found = agent.strength({board: game.best_moves(board)[0] for board in game.positions()})
    assert (found.losses, found.losses_to_minimax, found.optimal) == (0, 0, 1)


def test_symmetries_carry_the_best_moves_along():
    environment, positions = agent.against_random(torch.empty(0)), game.positions()
    assert len(np.unique(environment.mirrored_actions, axis=0)) == 8
    for states, actions in zip(environment.mirrored_states, environment.mirrored_actions, strict=True):
        for board, state in zip(positions[::7], states[::7], strict=True):
            assert set(actions[list(game.best_moves(board))]) == set(game.best_moves(positions[state]))
