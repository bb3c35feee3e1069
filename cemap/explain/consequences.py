"""What the ontology concludes from observations that someone has changed. No network has a say."""

from collections.abc import Mapping
from dataclasses import dataclass

from cemap.explain.explanation import Conflict, Reason
from cemap.explain.justifier import Justifier


@dataclass(frozen=True)
class Consequence:
    concept: str
    holds: bool
    reason: Reason


@dataclass(frozen=True)
class Consequences:
    """An output that is left open is not listed. Nothing follows from observations that conflict."""

    follows: tuple[Consequence, ...]
    conflicts: tuple[Conflict, ...]


def consequences(justifier: Justifier, probabilities: Mapping[str, float]) -> Consequences:
    seen = justifier.see([probabilities[concept] for concept in justifier.concepts])
    if conflicts := justifier.conflicts(seen, least=0):
        return Consequences((), conflicts)
    follows = tuple(
        Consequence(output, holds, reason)
        for holds in (True, False)
        for output in justifier.outputs.concepts
        for reason in justifier.reasons(seen, justifier.conclusion(output, holds))[:1]
        if reason.belief >= justifier.min_belief
    )
    return Consequences(follows, ())
