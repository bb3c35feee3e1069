"""The tables of a study of a Gymnasium agent."""

from dataclasses import dataclass, field
from typing import Any, Literal

from cemap.errors import require_within

MAX_EXAMPLES = 200_000
MAX_CONCEPTS = 100


@dataclass(frozen=True)
class StateCounts:
    """States kept for each split. No episode gives states to two of them."""

    mapper_train: int = 8000
    mapper_validation: int = 2000
    test: int = 2000

    def __post_init__(self) -> None:
        require_within(20, MAX_EXAMPLES, self, "mapper_train", "mapper_validation", "test")


@dataclass(frozen=True)
class Rollouts:
    exploration: float = 0.2  # the share of random actions, in every second episode outside the test split
    states_per_episode: int = 50  # the most that are kept, drawn at random
    max_steps: int = 0  # of an episode; 0 takes the environment's own limit, or 1,000 where it has none

    def __post_init__(self) -> None:
        require_within(0, 1, self, "exploration")
        require_within(1, 10_000, self, "states_per_episode")
        require_within(0, 1_000_000, self, "max_steps")


@dataclass(frozen=True)
class Gym:
    domain: Literal["gym"] = "gym"
    environment: str = "CartPole-v1"  # an id, or module:function
    options: dict[str, Any] = field(default_factory=dict)  # keyword arguments for either
    variables: tuple[str, ...] = ()  # a name for each number in a state
    actions: tuple[str, ...] = ()
    goal: str = ""
    concepts: dict[str, str] = field(default_factory=dict)  # a condition for each name
    functions: str = ""  # a module of functions of the state
    ontology: str = ""  # the user's own, in place of mined rules
    examples: StateCounts = field(default_factory=StateCounts)
    rollouts: Rollouts = field(default_factory=Rollouts)

    def __post_init__(self) -> None:
        if len(self.concepts) > MAX_CONCEPTS:
            raise ValueError(f"concepts may have {MAX_CONCEPTS} entries, not {len(self.concepts):,}")


@dataclass(frozen=True)
class Normalization:
    """A state becomes (state - mean) / std, cut off at ±clip."""

    mean: tuple[float, ...]
    std: tuple[float, ...]
    clip: float | None = None

    def __post_init__(self) -> None:
        if not all(abs(each) < float("inf") for each in self.mean):
            raise ValueError("every mean must be a finite number")
        if not all(0 < each < float("inf") for each in self.std):
            raise ValueError("every std must be a finite number above 0")
        if self.clip is not None and not self.clip > 0:
            raise ValueError("clip must be above 0")


@dataclass(frozen=True)
class Agent:
    weights: str = ""
    factory: str = ""  # module:function, for an agent that is not from Stable-Baselines3
    values: Literal["q_values", "logits", "probabilities"] = "logits"  # what the factory's module gives
    activation: str = ""
    normalization: str | Normalization = ""  # a file, the numbers themselves, or "none"

    def __post_init__(self) -> None:
        if not (self.weights or self.factory):
            raise ValueError("set weights to the agent's .zip or policy.pth, or factory to what builds your own module")


@dataclass(frozen=True)
class Mining:
    most: int = 8
    variables_per_condition: int = 6

    def __post_init__(self) -> None:
        require_within(2, 16, self, "most")
        require_within(1, 16, self, "variables_per_condition")
