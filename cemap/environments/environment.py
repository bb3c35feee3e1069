"""A Gymnasium environment with discrete actions, whose every state is one array."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from cemap.environments.names import Naming, class_name, known_names
from cemap.environments.settings import Gym
from cemap.environments.user_code import user_module
from cemap.environments.vocabulary import MAX_VARIABLES
from cemap.errors import CemapError
from cemap.inputs.kinds import ArrayInput

MAX_STEPS = 1000  # of an episode, where the environment has no limit
MAX_ACTIONS = 100


@dataclass(frozen=True)
class Environment:
    name: str
    options: Mapping[str, Any]
    folder: Path  # where the user's modules are
    first_state: np.ndarray
    categories: tuple[int, ...]  # for a state of whole numbers, how many values each can take
    actions: int
    limit: int | None
    solved_at: float | None  # the mean reward that counts as solving it
    observation_space: Any
    first_action: int  # the number by which the environment knows it
    has_masks: bool  # whether it has `action_masks`, as for MaskablePPO

    @property
    def shape(self) -> tuple[int, ...]:
        return self.first_state.shape

    @property
    def size(self) -> int:
        return self.first_state.size

    @property
    def input(self) -> ArrayInput:
        return ArrayInput(self.shape, "int64" if self.categories else "float32")

    def start(self, max_steps: int) -> "Game":
        return Game(self.name, _make(self.name, self.options, self.folder), max_steps or self.limit or MAX_STEPS)


class Game:
    """One instance of an environment. Actions count from 0."""

    def __init__(self, name: str, env: Any, max_steps: int) -> None:
        self._name, self._env, self._max_steps, self._steps = name, env, max_steps, 0
        self._encode = _encoding(env.observation_space)[0]
        self._first_action = int(env.action_space.start)

    def reset(self, seed: int) -> np.ndarray:
        self._steps = 0
        with _blamed(self._name):
            state, _ = self._env.reset(seed=seed % 2**31)
            return self._encode(state)

    def step(self, action: int) -> tuple[np.ndarray, float, bool]:
        self._steps += 1
        with _blamed(self._name):
            state, reward, terminated, truncated, _ = self._env.step(action + self._first_action)
            return self._encode(state), float(reward), terminated or truncated or self._steps >= self._max_steps

    def close(self) -> None:
        self._env.close()


def open_environment(settings: Gym, folder: Path) -> Environment:
    name = settings.environment
    with closing(_make(name, settings.options, folder)) as env:
        from gymnasium.spaces import Discrete

        if not isinstance(env.action_space, Discrete) or not 2 <= env.action_space.n <= MAX_ACTIONS:
            raise CemapError(
                f"The actions of {name} are {env.action_space}. cemap explains a choice among 2 to {MAX_ACTIONS} "
                "discrete ones; wrap the environment so that they are, and name its factory in data.environment."
            )
        with _blamed(name):
            categories = _encoding(env.observation_space)[1]
        state, spec = Game(name, env, 1).reset(0), env.spec
        limit, solved_at = (spec.max_episode_steps, spec.reward_threshold) if spec else (None, None)
        if 0 < settings.rollouts.max_steps < (limit or 0):  # the threshold is for whole episodes
            solved_at = None
        return Environment(
            name=name,
            options=settings.options,
            folder=folder,
            first_state=state,
            categories=categories,
            actions=int(env.action_space.n),
            limit=limit,
            solved_at=solved_at,
            observation_space=env.observation_space,
            first_action=int(env.action_space.start),
            has_masks=env.has_wrapper_attr("action_masks"),
        )


def name_things(settings: Gym, environment: Environment) -> Naming:
    """The user's names, or else those known for the environment, or else numbers."""
    known, size = known_names(environment.name), environment.size
    variables = _names("variables", settings.variables, known.variables, size, "state")
    actions = _names("actions", settings.actions, known.actions, environment.actions, "take action")
    if len({class_name(words).casefold() for words in actions}) < len(actions):
        raise CemapError("data.actions has two names that are the same, apart from case and punctuation. Rename one.")
    return Naming(variables if size <= MAX_VARIABLES else (), actions)


def _names(key: str, given: tuple[str, ...], known: tuple[str, ...], count: int, word: str) -> tuple[str, ...]:
    if given and len(given) != count:
        raise CemapError(f"data.{key} has {len(given)} names, but the environment has {count} {key}. Give one each.")
    chosen = given or (known if len(known) == count else [f"{word} {number}" for number in range(count)])
    return tuple(" ".join(name.replace("_", " ").split()) for name in chosen)


def _make(name: str, options: Mapping[str, Any], folder: Path) -> Any:
    try:
        import gymnasium
    except ImportError:
        raise CemapError("A gym study needs Gymnasium: pip install gymnasium.") from None
    module, _, last = name.rpartition(":")
    source = user_module(module, folder, "data.environment") if module else None
    with _blamed(name):
        env = getattr(source, last)(**options) if source and last.isidentifier() else gymnasium.make(last, **options)
    if not isinstance(env, gymnasium.Env):
        raise CemapError(f"data.environment: {name} gave a {type(env).__name__}. It must give one gymnasium.Env.")
    return env


def _encoding(space: Any) -> tuple[Callable[[Any], np.ndarray], tuple[int, ...]]:
    from gymnasium import spaces

    parts: Any = space.spaces if isinstance(space, spaces.Tuple) else [space]
    if all(isinstance(part, spaces.Discrete) for part in parts):
        return lambda state: np.array(state, np.int64), tuple(int(part.n) for part in parts)
    if isinstance(space, spaces.MultiDiscrete):
        return lambda state: np.array(state, np.int64).ravel(), tuple(map(int, space.nvec.ravel()))
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return lambda state: np.array(state, np.float32), ()
    return lambda state: np.array(spaces.flatten(space, state), np.float32), ()


@contextmanager
def _blamed(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise CemapError(
            f"The environment {name} failed: {type(error).__name__}: {error} Check data.environment and data.options."
        ) from None
