import numpy as np
import pytest
import torch
from torch import nn

from cemap.networks.dqn import END, Game, QLearning, learn, q_values


def corridor():
    """Action 0 walks on, to a reward of 1 in the third state. Action 1 leaves with 0.3. Action 2 is never legal."""

    def step(state, action, random):
        assert action != 2
        return (0.3, END) if action else (1, END) if state == 2 else (0, state + 1)

    return Game(torch.eye(3), np.tile([True, True, False], (3, 1)), step, np.arange(3)[None], np.arange(3)[None])


def test_it_learns_the_discounted_values_and_ignores_illegal_actions():
    module, reports = nn.Linear(3, 3, bias=False), []
    with torch.no_grad():
        module.weight.zero_()[2] = 100
    settings = QLearning(games=610, learning_rate=0.05, discount=0.8)
    learn(module, corridor(), settings, 0, lambda games, loss: reports.append(games))
    expected = [[0.64, 0.3, -np.inf], [0.8, 0.3, -np.inf], [1, 0.3, -np.inf]]
    assert q_values(module, corridor(), np.arange(3)) == pytest.approx(np.array(expected), abs=0.02)
    assert (reports, settings.reports) == ([500, 610], 2)
