"""Deep Q-learning with replay, after Mnih et al. (2015), for a game with few enough states to list.

The network sees only each state's observation. Illegal actions are masked, both in play and in the targets.
A replayed state is trained on every action ever tried in it, towards the mean of what followed. Single outcomes are
too noisy to tell a move that nearly always wins from one that always does.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from cemap.bounds import bounded
from cemap.errors import CemapError

END = -1  # in place of the next state, once a game is over
GAMES_PER_ROUND = 20  # played side by side, so that the network runs on batches
ROUNDS_PER_REPORT = 25


@dataclass(frozen=True)
class Game:
    """States and actions are numbers. Every game starts in state 0."""

    observations: Tensor  # (states, ...), as the network takes them
    legal: np.ndarray  # bool (states, actions)
    step: Callable[[int, int, np.random.Generator], tuple[float, int]]  # the reward, and the next state or END
    # What each of the game's symmetries, the identity among them, makes of each state and action.
    mirrored_states: np.ndarray  # (symmetries, states)
    mirrored_actions: np.ndarray  # (symmetries, actions)


@dataclass(frozen=True)
class QLearning:
    games: int = bounded(10_000, GAMES_PER_ROUND, 1_000_000)
    updates_per_game: int = bounded(1, 1, 1024)
    batch_size: int = bounded(64, 1, 1024)
    learning_rate: float = bounded(0.002, 1e-8, 10)  # at the peak of the schedule
    discount: float = bounded(0.9, 0, 1)
    # The share of random moves falls from 1 to this over the first half of the games.
    exploration: float = bounded(0.5, 0, 1)

    @property
    def rounds(self) -> int:
        return -(-self.games // GAMES_PER_ROUND)

    @property
    def reports(self) -> int:
        return -(-self.rounds // ROUNDS_PER_REPORT)


def learn(
    module: nn.Module, game: Game, settings: QLearning, seed: int, on_report: Callable[[int, float], None]
) -> None:
    """Trains `module` in place. `on_report` gets the number of games so far, and the mean loss since its last call."""
    random = np.random.default_rng(seed)
    updates = GAMES_PER_ROUND * settings.updates_per_game
    optimiser = torch.optim.Adam(module.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, settings.learning_rate, settings.rounds * updates + 1, pct_start=0.1
    )
    memory = np.empty((0, 4))  # state, action, reward, next state
    losses = []
    for done in range(1, settings.rounds + 1):
        played = min(done * GAMES_PER_ROUND, settings.games)
        exploration = max(settings.exploration, 1 - (1 - settings.exploration) * 2 * played / settings.games)
        count = played - (done - 1) * GAMES_PER_ROUND
        memory = np.vstack([memory, *_play(module, game, count, exploration, random)])
        # All of a round's targets come from the network as it stands now, which is what a target network is for.
        targets, remembered = _targets(module, game, memory, settings.discount)
        replayed = remembered[random.integers(len(remembered), size=(updates, settings.batch_size))]
        for states in torch.as_tensor(replayed, device=targets.device):
            tried = ~targets[states].isnan()
            loss = mse_loss(module(game.observations[states])[tried], targets[states][tried])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            losses.append(loss.item())
        if not np.isfinite(losses[-1]):
            raise CemapError("The agent's training diverged. Lower training.learning_rate.")
        if done % ROUNDS_PER_REPORT == 0 or done == settings.rounds:
            on_report(played, float(np.mean(losses)))
            losses.clear()


@torch.no_grad()
def q_values(module: nn.Module, game: Game, states: np.ndarray) -> np.ndarray:
    """(states, actions), with minus infinity for an illegal action."""
    values = torch.cat([module(game.observations[batch]) for batch in torch.from_numpy(states).split(128)])
    return np.where(game.legal[states], values.cpu().numpy(), -np.inf)


def _play(
    module: nn.Module, game: Game, count: int, exploration: float, random: np.random.Generator
) -> list[np.ndarray]:
    transitions, states = [], np.zeros(count, int)
    while len(states):
        at_random = (random.random(game.legal[states].shape) + game.legal[states]).argmax(axis=1)
        actions = np.where(
            random.random(len(states)) < exploration, at_random, q_values(module, game, states).argmax(axis=1)
        )
        results = np.array([game.step(state, action, random) for state, action in zip(states, actions, strict=True)])
        transitions.append(np.column_stack([states, actions, results]))
        states = results[results[:, 1] != END, 1].astype(int)
    return transitions


def _targets(module: nn.Module, game: Game, memory: np.ndarray, discount: float) -> tuple[Tensor, np.ndarray]:
    """The mean target (states, actions), which is NaN where nothing was tried, and the state of each memory.

    Every memory counts under every symmetry.
    """
    states, actions, following = memory[:, [0, 1, 3]].astype(int).T
    values = q_values(module, game, np.arange(len(game.legal))).max(axis=1)[game.mirrored_states].mean(axis=0)
    returns = memory[:, 2] + discount * np.where(following == END, 0, values[following])
    mirrored = game.mirrored_states[:, states]
    places = np.ravel_multi_index((mirrored, game.mirrored_actions[:, actions]), game.legal.shape).ravel()
    sums, counts = (np.bincount(places, each, game.legal.size) for each in (np.tile(returns, len(mirrored)), None))
    means = torch.tensor(sums, dtype=torch.float32) / torch.tensor(counts)
    return means.view(game.legal.shape).to(game.observations.device), mirrored.ravel()
