"""The tables of a study of a Gymnasium agent."""

from dataclasses import dataclass, field
from typing import Annotated, Any, Literal

from pydantic import Field

MAX_EXAMPLES = 200_000
MAX_CONCEPTS = 100


@dataclass(frozen=True)
class StateCounts:
    """States kept for each split. No episode gives states to two of them."""

    mapper_train: Annotated[int, Field(ge=20, le=MAX_EXAMPLES)] = 8000
    mapper_validation: Annotated[int, Field(ge=20, le=MAX_EXAMPLES)] = 2000
    test: Annotated[int, Field(ge=20, le=MAX_EXAMPLES)] = 2000


@dataclass(frozen=True)
class Rollouts:
    # The share of random actions, in every second episode outside the test split.
    exploration: Annotated[float, Field(ge=0, le=1)] = 0.2
    states_per_episode: Annotated[int, Field(ge=1, le=10_000)] = 50  # the most that are kept, drawn at random
    # Of an episode. 0 takes the environment's own limit, or 1,000 where it has none.
    max_steps: Annotated[int, Field(ge=0, le=1_000_000)] = 0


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
    most: Annotated[int, Field(ge=2, le=16)] = 8
    variables_per_condition: Annotated[int, Field(ge=1, le=16)] = 6
    # The fidelity that may be given up for more readable rules.
    tolerance: Annotated[float, Field(ge=0, le=1)] = field(default=0.03, metadata={"added": True})
    # The most that three explanations in five may have. This comes before the tolerance.
    words: Annotated[int, Field(ge=1, le=10_000)] = field(default=40, metadata={"added": True})
