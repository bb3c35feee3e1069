"""Whether the rules would justify other actions just as well. Rules that justify anything explain nothing."""

from collections.abc import Iterable, Mapping, Sequence

from cemap.explain.agents.justifier import AgentJustifier


def rival_outcomes(
    justifier: AgentJustifier, states: Iterable[tuple[Sequence[float], Mapping[str, bool | None]]]
) -> dict[str, list[bool]]:
    """Whether each legal action in each state is justified: all of them, and those that an oracle calls wrong.

    A state is its concepts' probabilities, and its labels.
    """
    outcomes: dict[str, list[bool]] = {"chance": [], "blunders_justified": []}
    for probabilities, labels in states:
        seen = justifier.see(probabilities)
        for action in justifier.motives.legal(seen):
            outcomes["chance"].append(justified := justifier.motives.justifies(seen, action))
            if labels.get(justifier.outputs.concepts[action]) is False:
                outcomes["blunders_justified"].append(justified)
    return outcomes
