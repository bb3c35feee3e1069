"""The causal graph that a user gives: which variable affects which, under which action."""

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass

from cemap.errors import CemapError

EVERY_ACTION = "*"


@dataclass(frozen=True)
class CausalGraph:
    """Variables and actions go by their numbers."""

    variables: tuple[str, ...]
    actions: tuple[str, ...]
    edges: tuple[tuple[int, int, int], ...]  # cause, action, effect
    rewards: tuple[int, ...]

    def heads(self, action: int) -> list[int]:
        """The variables that the action may change."""
        return sorted({effect for _, taken, effect in self.edges if taken == action})

    def causes(self, action: int, effect: int) -> list[int]:
        return sorted({cause for cause, *rest in self.edges if rest == [action, effect]})

    def chain(self, start: int) -> list[int] | None:
        """The fewest variables that lead from this one to a reward, under any actions."""
        queue, seen = deque([[start]]), {start}
        while queue:
            if (path := queue.popleft())[-1] in self.rewards:
                return path
            following = sorted({effect for cause, _, effect in self.edges if cause == path[-1]} - seen)
            seen.update(following)
            queue += ([*path, each] for each in following)
        return None

    def links(self, cause: int, effect: int) -> list[int]:
        return sorted({action for start, action, other in self.edges if (start, other) == (cause, effect)})


def read_graph(
    edges: Sequence[Sequence[str]], rewards: Sequence[str], variables: Sequence[str], actions: Sequence[str]
) -> CausalGraph:
    """An edge is the names of a cause, an action or `*`, and an effect."""
    numbered = {
        (_number(cause, variables, "variable"), taken, _number(effect, variables, "variable"))
        for cause, action, effect in edges
        for taken in (range(len(actions)) if action.strip() == EVERY_ACTION else [_number(action, actions, "action")])
    }
    rewarded = tuple(dict.fromkeys(_number(name, variables, "variable") for name in rewards))
    graph = CausalGraph(tuple(variables), tuple(actions), tuple(sorted(numbered)), rewarded)
    if not any(effect in rewarded for _, _, effect in graph.edges):
        raise CemapError(f"No edge leads to a reward ({', '.join(rewards)}). An edge is [cause, action, effect].")
    return graph


def _number(name: str, choices: Sequence[str], kind: str) -> int:
    def plain(text: str) -> str:
        return "".join(text.replace("_", " ").casefold().split())

    if name in choices:
        return choices.index(name)
    if len(alike := [number for number, each in enumerate(choices) if plain(each) == plain(name)]) != 1:
        raise CemapError(f"The causal graph names the {kind} {name}, but the {kind}s are: {', '.join(choices)}.")
    return alike[0]
