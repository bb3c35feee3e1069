"""What cemap says about one output of a network."""

import html
import json
from dataclasses import asdict, dataclass
from typing import Any, Literal

Verdict = Literal["justified", "unsupported", "contradicted"]


@dataclass(frozen=True)
class Output:
    concept: str
    holds: bool
    score: float  # the network's probability that the concept holds


@dataclass(frozen=True)
class Reading:
    concept: str
    probability: float  # that the concept holds


@dataclass(frozen=True)
class Claim:
    concept: str
    holds: bool
    probability: float  # that the claim is true, whether it affirms the concept or denies it


@dataclass(frozen=True)
class Reason:
    observations: tuple[Claim, ...]
    axioms: tuple[str, ...]
    belief: float  # the probability that all the observations are true
    text: str


@dataclass(frozen=True)
class Conflict:
    observations: tuple[Claim, ...]
    axioms: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Explanation:
    """Comes from `Explainer.explain`; the constructor is internal."""

    output: Output
    verdict: Verdict
    complete: bool
    observations: tuple[Reading, ...]
    justifications: tuple[Reason, ...]  # for the output, the most believable first
    opposing: tuple[Reason, ...]  # for its opposite
    conflicts: tuple[Conflict, ...]
    text: str

    def to_dict(self) -> dict[str, Any]:
        """Plain dictionaries and lists, exactly as `cemap explain --json` and the HTTP route give them."""
        return json.loads(json.dumps(asdict(self)))

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        return f"<p><b>{self.verdict}</b>: {html.escape(self.text)}</p>"
