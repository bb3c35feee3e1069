"""Measuring whether explanations are true."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Any, get_args

from cemap.explain.explanation import Explanation, Verdict

Truth = Mapping[str, Any]  # concept -> True, False, or None where unlabelled


def is_correct(explanation: Explanation, truth: Truth) -> bool:
    """Whether it is justified, and every observation that its top justification cites is true of the input."""
    return explanation.verdict == "justified" and all(
        truth[claim.concept] == claim.holds for claim in explanation.justifications[0].observations
    )


def audit(explanations: Sequence[Explanation], truths: Sequence[Truth]) -> dict[str, Any]:
    pairs = list(zip(explanations, truths, strict=True))
    right = [e.output.holds == truth[e.output.concept] for e, truth in pairs if truth[e.output.concept] is not None]
    return {
        "examples": len(pairs),
        "main_accuracy": fmean(right) if right else None,
        **{verdict: fmean(e.verdict == verdict for e in explanations) for verdict in get_args(Verdict)},
        "correct": fmean(is_correct(*pair) for pair in pairs),
    }
