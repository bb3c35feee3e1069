"""An explanation as HTML, for notebooks. It sets no colours, so that it suits light and dark themes."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cemap.explain.explanation import Claim, Explanation


def as_html(explanation: "Explanation") -> str:
    reason = explanation.reason
    belief = f", belief {reason.belief:.2f}" if reason else ""
    parts = [f"<p><b>{explanation.verdict.capitalize()}</b>{belief}</p>"]
    parts += [f"<p>{escape(each.text)}</p>" for each in (explanation, explanation.contrast, explanation.change) if each]
    if reason:
        parts += [_claims(reason.observations), _folded("Axioms", _listed(reason.axioms))]
    parts += [
        _folded("Observations that cannot all be true", _claims(conflict.observations) + _listed(conflict.axioms))
        for conflict in explanation.conflicts
    ]
    readings = _bars((each.concept, each.probability) for each in explanation.observations)
    return f"<div>{''.join(parts)}{_folded('The probability of each concept', readings)}</div>"


def _claims(claims: Iterable["Claim"]) -> str:
    return _bars((each.concept if each.holds else f"not ({each.concept})", each.probability) for each in claims)


def _bars(rows: Iterable[tuple[str, float]]) -> str:
    cells = (
        f'<tr><td style="text-align: left">{escape(name)}</td><td><meter value="{p:.3f}"></meter> {p:.2f}</td></tr>'
        for name, p in rows
    )
    return f"<table>{''.join(cells)}</table>"


def _listed(axioms: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li><code>{escape(axiom)}</code></li>' for axiom in axioms)}</ul>"


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>{body}</details>"
