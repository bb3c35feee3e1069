"""An environment in which surrogates learn from an agent, and play in its place."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import count, islice

import numpy as np

from cemap.environments.environment import Environment, Game
from cemap.environments.names import Naming
from cemap.environments.rollouts import Policy, episodes
from cemap.environments.settings import Rollouts
from cemap.seeds import derive_seed

KEPT = 200  # states of an episode


@dataclass(frozen=True)
class Outing:
    reward: float  # the mean over its episodes
    states: np.ndarray


@dataclass(frozen=True)
class Trace:
    """A whole episode."""

    seed: int
    states: np.ndarray  # one more than the actions
    actions: list[int]
    preferred: list[int]


@dataclass(frozen=True)
class Arena:
    environment: Environment
    names: Naming
    max_steps: int = 0

    def play(self, policy: Policy, games: int, seed: int, exploration: float = 0) -> Outing:
        settings = Rollouts(exploration, KEPT, self.max_steps)
        with closing(episodes(self.environment, policy, settings, seed)) as stream:  # type: ignore[type-var]
            played = list(islice(stream, games))
        return Outing(float(np.mean([each.reward for each in played])), np.concatenate([e.states for e in played]))

    def traces(self, policy: Policy, steps: int, exploration: float, seed: int) -> Iterator[Trace]:
        """Episodes, until they have this many steps."""
        random = np.random.default_rng(seed)
        with closing(self.start()) as game:
            for number in count():
                episode_seed = derive_seed(seed, number)
                states, actions, preferred, over = [game.reset(episode_seed)], [], [], False
                while not over and steps:
                    preferred.append(int(policy(states[-1][None])[0]))
                    at_random = random.random() < exploration
                    actions.append(int(random.integers(self.environment.actions)) if at_random else preferred[-1])
                    state, _, over = game.step(actions[-1])
                    states.append(state)
                    steps -= 1
                yield Trace(episode_seed, np.stack(states), actions, preferred)
                if not steps:
                    return

    def start(self) -> Game:
        return self.environment.start(self.max_steps)
