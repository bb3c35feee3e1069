"""What cemap says about one output of a network."""

import json
from dataclasses import dataclass, field
from typing import Any, Literal

from cemap.explain.notebook import as_html
from cemap.logic.justification import ProofStep

Verdict = Literal["justified", "unsupported", "contradicted"]
Cause = Literal["exploration", "misreading", "bad_choice"]


@dataclass(frozen=True)
class Output:
    concept: str
    holds: bool
    score: float  # the network's probability that the concept holds, or an action's Q-value


@dataclass(frozen=True)
class Reading:
    concept: str
    probability: float  # that the concept holds
    column: str | None = None  # the heading in the labels
    value: str | None = None  # the category that the concept stands for
    above: float | None = None  # the threshold, in a column of numbers


@dataclass(frozen=True)
class Claim:
    concept: str
    holds: bool
    probability: float  # that the claim is true, whether it affirms the concept or denies it
    column: str | None = None  # these three are as in a Reading
    value: str | None = None
    above: float | None = None
    effect: float | None = field(default=None, compare=False)  # the fall in the output's score, were it reversed


@dataclass(frozen=True)
class Rule:
    axiom: str
    source: Literal["learned", "soft"]  # from the network's outputs, or the user's own axiom


@dataclass(frozen=True)
class Reason:
    observations: tuple[Claim, ...]
    axioms: tuple[str, ...]
    belief: float  # the probability that all the observations are true
    text: str
    steps: tuple[ProofStep, ...] = ()
    precision: float | None = 1.0  # of held-out inputs whose labels meet it, the share that got this output
    support: int | None = None  # how many those were; None for a proof from hard axioms
    rules: tuple[Rule, ...] = ()  # those of the axioms that have exceptions
    assumptions: tuple[str, ...] = ()  # expressions that are taken to hold of every input


@dataclass(frozen=True)
class Conflict:
    observations: tuple[Claim, ...]
    axioms: tuple[str, ...]


@dataclass(frozen=True)
class Fact:
    concept: str
    holds: bool


@dataclass(frozen=True)
class Change:
    """Were the observations so, and the rest as seen, the ontology would give this output."""

    output: Fact
    observations: tuple[Fact, ...]
    text: str


@dataclass(frozen=True, kw_only=True)
class Contrast:
    """Why an output was not chosen. The verdict and the reasons are about rejecting it."""

    concept: str
    score: float
    gap: float  # how far its score is below the explained output's
    legal: bool
    verdict: Verdict
    justifications: tuple[Reason, ...]
    opposing: tuple[Reason, ...]
    change: Change | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Decision:
    """What an agent's explanation adds."""

    scores: dict[str, float]  # of the legal actions, the highest first
    gap: float | None  # between the first two
    goal: str | None = None
    beliefs: tuple[Claim, ...] = ()  # those that the text gives for the action
    cause: Cause | None = None
    right: bool | None = None  # the true label of the action, where `truth` gives one
    misread: tuple[Claim, ...] = ()  # the mappers' answers that the true state belies


@dataclass(frozen=True)
class Highlight:
    start: int  # in characters
    end: int
    weight: float


@dataclass(frozen=True)
class Evidence:
    """Those of the reason that the text gives."""

    observations: tuple[Claim, ...]
    axioms: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Comes from `Explainer.explain`; the constructor is internal."""

    method: Literal["ontology"] = "ontology"
    output: Output
    verdict: Verdict
    complete: bool
    observations: tuple[Reading, ...]
    justifications: tuple[Reason, ...]  # for the output, the most believable first
    opposing: tuple[Reason, ...]  # for its opposite
    conflicts: tuple[Conflict, ...]
    change: Change | None
    text: str
    contrast: Contrast | None = None
    decision: Decision | None = None
    heat_maps: dict[str, list[list[float]]] | None = None  # by concept, in rows from the top
    highlights: dict[str, list[Highlight]] | None = None  # by concept, for a text
    warnings: tuple[str, ...] = ()  # sentences
    evidence: Evidence = field(init=False)

    def __post_init__(self) -> None:
        reason = self.reason
        object.__setattr__(
            self, "evidence", Evidence(reason.observations, reason.axioms) if reason else Evidence((), ())
        )

    @property
    def reason(self) -> Reason | None:
        """The one that the text gives."""
        return next(iter(self.opposing if self.verdict == "contradicted" else self.justifications), None)

    def to_dict(self) -> dict[str, Any]:
        """Plain dictionaries and lists, exactly as `cemap explain --json` and the HTTP route give them."""
        return json.loads(self.to_json())

    def to_json(self) -> str:
        given = {name: value for name, value in vars(self).items() if value is not None or name == "change"}
        return json.dumps(given, default=vars, separators=(",", ":"))

    def __str__(self) -> str:
        return "\n".join([self.text, *(f"Warning: {each}" for each in self.warnings)])

    def _repr_html_(self) -> str:
        return as_html(self)
