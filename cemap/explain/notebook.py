"""An explanation as HTML, for notebooks. It sets no colours, so that it suits light and dark themes."""

from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cemap.explain.explanation import Claim, Explanation, Reading, Reason

VERDICTS = {
    "justified": "by the rules, what the network saw implies this output.",
    "unsupported": "nothing that the network clearly saw implies this output.",
    "contradicted": "by the rules, what the network saw implies another output.",
}
SOURCES = {"learned": "Learned from the network's outputs", "soft": "Yours, with exceptions"}
LEFT = 'style="text-align: left"'


def as_html(explanation: "Explanation") -> str:
    parts = [_paragraph(each.text) for each in (explanation, explanation.contrast, explanation.change) if each]
    parts += [_paragraph(warning, "Warning:") for warning in explanation.warnings]
    parts.append(_paragraph(VERDICTS[explanation.verdict], f"{explanation.verdict.capitalize()}:"))
    if explanation.reason:
        parts += _reason(explanation.reason)
    parts += [
        _folded("These cannot all be true", _claims(conflict.observations) + _axioms(conflict.axioms))
        for conflict in explanation.conflicts
    ]
    readings = _table(
        ["Concept", "Probability"], ([_name(each), each.probability] for each in explanation.observations)
    )
    return f"<div>{''.join(parts)}{_folded('What the mappers read', readings)}</div>"


def _reason(reason: "Reason") -> Iterator[str]:
    yield _paragraph("the chance that every fact in the reason is true.", f"Belief {reason.belief:.2f}:")
    if reason.rules and reason.precision is not None:
        meaning = "of held-out inputs that meet this rule, the share with this output."
        yield _paragraph(meaning, f"Precision {reason.precision:.1%}:")
    if reason.assumptions:
        yield _paragraph(", ".join(reason.assumptions), "Assumed of every input:")
    yield _claims(reason.observations)
    sources = {rule.axiom: SOURCES[rule.source] for rule in reason.rules}
    yield from (_paragraph(axiom, f"{source}:") for axiom, source in sources.items())
    if hard := [axiom for axiom in reason.axioms if axiom not in sources]:
        yield _folded("Axioms", _axioms(hard))


def _claims(claims: Sequence["Claim"]) -> str:
    width = 4 if any(claim.effect is not None for claim in claims) else 3
    rows: Iterable[list[str | float]] = (
        [
            _name(each),
            "yes" if each.holds else "no",
            each.probability,
            "" if each.effect is None else f"{each.effect:.2f}",
        ]
        for each in claims
    )
    headings = ["Concept", "Holds", "Probability", "Fall in the score, were it reversed"]
    return _table(headings[:width], (row[:width] for row in rows))


def _name(observation: "Claim | Reading") -> str:
    """In the terms of the user's table, where a column has several concepts."""
    if observation.value is not None:
        return f"{observation.column}: {observation.value}"
    return observation.concept if observation.above is None else f"{observation.column}: above {observation.above:g}"


def _table(headings: Sequence[str], rows: Iterable[Sequence[str | float]]) -> str:
    """A number is a probability."""

    def cell(value: str | float) -> str:
        shown = escape(value) if isinstance(value, str) else f'<meter value="{value:.3f}"></meter> {value:.2f}'
        return f"<td {LEFT}>{shown}</td>"

    head = "".join(f"<th {LEFT}>{heading}</th>" for heading in headings)
    body = "".join(f"<tr>{''.join(map(cell, row))}</tr>" for row in rows)
    return f"<table><tr>{head}</tr>{body}</table>"


def _paragraph(text: str, lead: str = "") -> str:
    return f"<p>{lead and f'<b>{lead}</b> '}{escape(text)}</p>"


def _axioms(axioms: Iterable[str]) -> str:
    return f"<ul>{''.join(f'<li><code>{escape(axiom)}</code></li>' for axiom in axioms)}</ul>"


def _folded(title: str, body: str) -> str:
    return f"<details><summary>{title}</summary>{body}</details>"
