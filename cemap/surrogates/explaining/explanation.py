"""What a method without an ontology says about one output."""

import json
from dataclasses import dataclass
from html import escape
from typing import Any, Literal

from cemap.explain.explanation import Output


@dataclass(frozen=True)
class Alternative:
    """Why an output was not chosen."""

    concept: str
    text: str


@dataclass(frozen=True, kw_only=True)
class SurrogateExplanation:
    """Comes from `Explainer.explain`; the constructor is internal."""

    method: Literal["soft_tree", "grey_box", "action_influence"]
    output: Output  # the network's
    agrees: bool | None  # whether the surrogate gives that output too; None for a method that gives none
    text: str
    evidence: dict[str, Any]
    contrast: Alternative | None = None

    def to_dict(self) -> dict[str, Any]:
        return json.loads(self.to_json())

    def to_json(self) -> str:
        return json.dumps(self, default=vars, separators=(",", ":"))

    def __str__(self) -> str:
        return self.text

    def _repr_html_(self) -> str:
        paragraphs = "".join(f"<p>{escape(each.text)}</p>" for each in (self, self.contrast) if each)
        return paragraphs + (f'<img src="{self.evidence["picture"]}">' if "picture" in self.evidence else "")
