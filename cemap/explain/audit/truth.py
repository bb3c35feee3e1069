"""Explanations against the true labels."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cemap.explain.audit.statistics import auroc, share
from cemap.explain.explanation import Claim, Explanation
from cemap.explain.justifier import Justifier
from cemap.explain.reasons.ranking import Reliance
from cemap.logic import Observation
from cemap.mapping.mapper import Control

Truth = Mapping[str, Any]  # concept -> whether it holds; absent or None where unlabelled

COMMONEST, WORST = 5, 8
BELIEF_BANDS = ((0.5, 0.7), (0.7, 0.9), (0.9, 1.0))
LOW_BELIEF = 0.9


def with_implied_classes(labels: Mapping[str, np.ndarray], classes: Sequence[str]) -> dict[str, np.ndarray]:
    """Exactly one of the classes holds, so a column for one of two also labels the other."""
    if not (given := [labels[name] for name in classes if name in labels]):
        return dict(labels)
    table = np.column_stack(given)
    only_one_left = (table == 0).sum(axis=1) == len(classes) - 1
    implied = np.select([(table == 1).any(axis=1), only_one_left], [0.0, 1.0], np.nan)
    columns = {name: labels.get(name, implied) for name in classes}
    return {**labels, **{name: np.where(np.isnan(values), implied, values) for name, values in columns.items()}}


def all_true(claims: Iterable[Claim], truth: Truth) -> bool:
    return all(truth.get(claim.concept) == claim.holds for claim in claims)


def is_correct(explanation: Explanation, truth: Truth) -> bool:
    """Whether it is justified, and every observation that its top justification cites is true of the input."""
    return explanation.verdict == "justified" and all_true(explanation.justifications[0].observations, truth)


@dataclass(frozen=True)
class Case:
    index: int
    name: str | None
    truth: Truth
    justifier: Justifier
    scores: np.ndarray
    probabilities: Sequence[float]
    reliance: Reliance | None

    @cached_property
    def explanation(self) -> Explanation:
        """A brief one, which is enough for counting."""
        return self.justifier.explain(self.scores, self.probabilities, brief=True, reliance=self.reliance)

    def in_full(self) -> Explanation:
        return self.justifier.explain(self.scores, self.probabilities, reliance=self.reliance)

    @property
    def said(self) -> Observation:
        return self.justifier.conclusion(self.explanation.output.concept, self.explanation.output.holds)

    def reason_text(self) -> str:
        """It depends only on what the reason cites."""
        subset = tuple(self.justifier.concepts.index(claim.concept) for claim in self.cited)
        reason = self.justifier.worded(self.justifier.see(self.probabilities), subset, self.said)
        return reason.text if reason else ""

    @cached_property
    def correct(self) -> bool:
        return is_correct(self.explanation, self.truth)

    @property
    def belief(self) -> float:
        return self.explanation.justifications[0].belief if self.explanation.justifications else 0

    @property
    def output_right(self) -> bool | None:
        label = self.truth.get(self.explanation.output.concept)
        return None if label is None else label == self.explanation.output.holds

    @property
    def cited(self) -> tuple[Claim, ...]:
        return self.explanation.justifications[0].observations if self.explanation.verdict == "justified" else ()

    @property
    def false(self) -> list[Claim]:
        return [claim for claim in self.cited if self.truth.get(claim.concept) == (not claim.holds)]

    @property
    def unverifiable(self) -> bool:
        """Nothing that it cites is known to be false, but something is unlabelled."""
        return not self.false and not all_true(self.cited, self.truth)


def control_outcome(control: Control, case: Case, probabilities: np.ndarray) -> float:
    """Whether a control's probabilities would give the case's output a correct explanation.

    In the paper's `literal` way every answer is asserted, and all the justifications count alike.
    """
    justifier, seen = case.justifier, case.justifier.see(probabilities.tolist())
    if control == "literal" and justifier.worlds.obstacle(seen.world, None):
        return 0
    subsets = justifier.subsets(seen, case.said)
    if control != "literal":
        subsets = [subset for subset in subsets[:1] if seen.belief(subset) >= justifier.min_belief]
    return sum(all_true((seen.claims[n] for n in subset), case.truth) for subset in subsets) / max(1, len(subsets))


def by_belief(cases: Sequence[Case]) -> list[dict[str, Any]]:
    """How often the top justifications of each strength are true."""
    known = [case for case in cases if case.explanation.verdict == "justified" and not case.unverifiable]
    bands = []
    for least, most in BELIEF_BANDS:
        group = [case for case in known if least <= case.belief < (most if most < 1 else math.inf)]
        mean = math.fsum(case.belief for case in group) / len(group) if group else None
        bands.append({"from": least, "to": most, "mean_belief": mean, "true": share(case.correct for case in group)})
    return bands


def commonest_reasons(cases: Sequence[Case]) -> list[dict[str, Any]]:
    """For each output, from the commonest down."""
    by_output: dict[tuple[str, bool], list[Case]] = {}
    for case in cases:
        by_output.setdefault((case.explanation.output.concept, case.explanation.output.holds), []).append(case)
    listing = []
    for (concept, holds), group in sorted(by_output.items(), key=lambda item: (item[0][0], not item[0][1])):
        alike: dict[tuple[tuple[str, bool], ...], list[Case]] = {}
        for case in group:
            if case.explanation.verdict == "justified":
                alike.setdefault(tuple((claim.concept, claim.holds) for claim in case.cited), []).append(case)
        reasons = [
            {
                "observations": _facts(alike[key][0].cited),
                "text": alike[key][0].reason_text(),
                "share": count / len(group),
                "true": share(case.correct for case in alike[key]),
            }
            for key, count in Counter({key: len(each) for key, each in alike.items()}).most_common(COMMONEST)
        ]
        listing.append({"output": {"concept": concept, "holds": holds}, "examples": len(group), "reasons": reasons})
    return listing


def worst_cases(cases: Sequence[Case]) -> list[dict[str, Any]]:
    """The false reasons that were believed the most."""
    return [
        {
            "index": case.index,
            "input": case.name,
            "text": case.in_full().text,
            "belief": case.belief,
            "false": _facts(case.false),
            "output_right": case.output_right,
        }
        for case in sorted((case for case in cases if case.false), key=lambda case: -case.belief)[:WORST]
    ]


def mistakes(cases: Sequence[Case]) -> dict[str, Any] | None:
    """How well a low belief flags the network's own mistakes, beside the network's own confidence."""
    if not (known := [case for case in cases if case.output_right is not None]):
        return None
    right = [bool(case.output_right) for case in known]
    outputs = [case.explanation.output for case in known]
    return {
        "count": right.count(False),
        "auroc": auroc(right, [case.belief for case in known]),
        "confidence_auroc": auroc(right, [each.score if each.holds else 1 - each.score for each in outputs]),
        "below": LOW_BELIEF,
        "caught": share(case.belief < LOW_BELIEF for case in known if not case.output_right),
        "false_alarms": share(case.belief < LOW_BELIEF for case in known if case.output_right),
    }


def _facts(claims: Iterable[Claim]) -> list[dict[str, Any]]:
    return [{"concept": claim.concept, "holds": claim.holds} for claim in claims]
