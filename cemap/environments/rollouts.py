"""Playing episodes, and keeping some of their states with the action that the agent preferred in each."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from itertools import count

import numpy as np

from cemap.environments.environment import Environment
from cemap.environments.settings import Rollouts
from cemap.seeds import derive_seed

LANES = 10  # episodes in step with each other, so that the agent sees their states as one batch

Policy = Callable[[np.ndarray], np.ndarray]  # from a batch of states to the number of each one's action


@dataclass
class Episode:
    seed: int
    explores: bool
    states: list[np.ndarray] = field(default_factory=list)
    steps: list[int] = field(default_factory=list)
    actions: list[int] = field(default_factory=list)  # preferred, whether or not a random one was taken instead
    reward: float = 0.0
    length: int = 0


def collect(environment: Environment, policy: Policy, settings: Rollouts, states: int, seed: int) -> list[Episode]:
    """Whole episodes, until they have given this many states."""
    kept = []
    with closing(episodes(environment, policy, settings, seed)) as played:  # type: ignore[type-var]
        for episode in played:
            rows = np.sort(np.random.default_rng(episode.seed).permutation(len(episode.states))[:states])
            episode.states, episode.steps, episode.actions = (
                [each[row] for row in rows] for each in (episode.states, episode.steps, episode.actions)
            )
            kept.append(episode)
            if not (states := states - len(rows)):
                break
    return kept


def mean_reward(environment: Environment, policy: Policy, max_steps: int, seed: int) -> float:
    """Over a few episodes without exploration."""
    with closing(episodes(environment, policy, Rollouts(0, 1, max_steps), seed)) as played:  # type: ignore[type-var]
        return float(np.mean([next(played).reward for _ in range(LANES)]))


def episodes(environment: Environment, policy: Policy, settings: Rollouts, seed: int) -> Iterator[Episode]:
    with ExitStack() as stack:
        games = [stack.enter_context(closing(environment.start(settings.max_steps))) for _ in range(LANES)]
        for first in count(0, LANES):
            playing = [
                Episode(derive_seed(seed, number), settings.exploration > 0 and number % 2 == 1)
                for number in range(first, first + LANES)
            ]
            randoms = [np.random.default_rng(derive_seed(episode.seed, "choices")) for episode in playing]
            current = {lane: games[lane].reset(playing[lane].seed) for lane in range(LANES)}
            while current:
                for lane, action in zip(list(current), policy(np.stack(list(current.values()))).tolist(), strict=True):
                    episode, random = playing[lane], randoms[lane]
                    _keep(episode, current[lane], action, settings.states_per_episode, random)
                    if episode.explores and random.random() < settings.exploration:
                        action = int(random.integers(environment.actions))
                    current[lane], reward, over = games[lane].step(action)
                    episode.reward += reward
                    if over:
                        del current[lane]
            yield from playing


def _keep(episode: Episode, state: np.ndarray, action: int, most: int, random: np.random.Generator) -> None:
    """Reservoir sampling."""
    slot = episode.length if episode.length < most else int(random.integers(episode.length + 1))
    if slot < most:
        episode.states[slot : slot + 1] = [state]
        episode.steps[slot : slot + 1] = [episode.length]
        episode.actions[slot : slot + 1] = [action]
    episode.length += 1
