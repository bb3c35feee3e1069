"""An audit's figures, as data and as text."""

import copy
import html
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

CONTROLS = {
    "literal": "dense layers, every answer asserted",
    "output_only": "mappers see only the output",
    "untrained": "mappers read random weights",
}


class Audit:
    """Comes from `Explainer.audit`; the constructor is internal. Each key of `to_dict` is also an attribute."""

    def __init__(self, figures: Mapping[str, Any]) -> None:
        self._figures = dict(figures)

    def to_dict(self) -> dict[str, Any]:
        """Plain dictionaries and lists, exactly as `cemap audit --json` gives them."""
        return copy.deepcopy(self._figures)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name not in self._figures:
            raise AttributeError(f"An audit has no figure named {name!r}")
        return self._figures[name]

    def __str__(self) -> str:
        parts = [self._headline(), self._concepts(), self._reasons(), self._findings()]
        return "\n\n".join(filter(None, map("\n".join, parts)))

    def __repr__(self) -> str:
        return f"<Audit of {self.examples:,} examples: correct {self.correct:.3f}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def _headline(self) -> Iterator[str]:
        intervals, controls = self._figures.get("intervals", {}), self._figures.get("controls", {})
        names = ("main_accuracy", "justified", "unsupported", "contradicted", "chance", "blunders_justified", "correct")
        notes = {"correct": "justified, by a reason that is true of the input", **CONTROLS}
        values = {name: self._figures.get(name) for name in names} | controls
        yield f"On {self.examples:,} held-out examples, with 95% intervals:"
        for name, value in values.items():
            if value is not None:
                interval = "{:.1%} to {:.1%}".format(*intervals[name]) if intervals.get(name) else ""
                title = f"  control: {name}" if name in controls else name.replace("_", " ")
                yield f"  {title:<24}{value:>6.1%}  {interval:<18}{notes.get(name, '')}".rstrip()

    def _concepts(self) -> Iterator[str]:
        rows = [
            (
                name + " *" * (name in self.weak_concepts),
                *(_shown(each[key], ".3f") for key in ("balanced_accuracy", "auroc", "calibration_error")),
                *(_shown(each["use"] and each["use"][key]["share"], ".0%") for key in ("follows", "strays")),
            )
            for name, each in self._figures.get("concepts", {}).items()
        ]
        if rows:
            yield from _table([("Mapper", "Bal. acc.", "AUROC", "Cal. error", "Follows", "Strays"), *rows])
            if any(each["use"] for each in self.concepts.values()):
                yield "With the concept reversed in the activations, the output follows if it changes when the ontology"
                yield "says it should, and strays if it changes when it should not."
            if self.weak_concepts:
                yield "* No better than a mapper that sees only the network's output."

    def _reasons(self) -> Iterator[str]:
        for group in self._figures.get("reasons", []):
            yield f"Commonest reasons for {_fact(group['output'])} ({group['examples']:,} examples):"
            for reason in group["reasons"][:3]:
                facts = ", ".join(map(_fact, reason["observations"]))
                yield f"  {reason['share']:>4.0%}, true in {reason['true']['share']:>4.0%}: {facts}"

    def _findings(self) -> Iterator[str]:
        if (sure := self._figures.get("beliefs", [{}])[-1]).get("true", {}).get("of"):
            yield f"Of reasons with a belief of {sure['from']} or more, {sure['true']['share']:.1%} are true."
        if (wrong := self._figures.get("mistakes")) and 0 < wrong["count"] < self.examples:
            yield (
                f"A belief below {wrong['below']} flags {wrong['caught']['share']:.0%} of the network's "
                f"{wrong['count']} mistakes, and {_shown(wrong['false_alarms']['share'], '.0%')} of its right outputs."
            )
        if (cited := self._figures.get("edits", {}).get("cited")) and cited["changes"]["of"]:
            yield (
                f"Rendered again without a cited feature, {cited['changes']['share']:.0%} of {cited['changes']['of']} "
                f"scenes change output. Interventions foresee {_shown(cited['foreseen']['share'], '.0%')} of those."
            )
        if self._figures.get("unverifiable"):
            yield f"{self.unverifiable:.1%} of reasons cite something unlabelled, and so do not count as correct."
        for name in self._figures.get("shortcuts", []):
            strays = self.concepts[name]["use"]["strays"]["share"]
            yield f"SHORTCUT: the network relies on {name}, which changes {strays:.0%} of outputs that it should not."
        for case in self._figures.get("worst", [])[:3]:
            facts, name = ", ".join(map(_fact, case["false"])), case["input"] or f"input {case['index']}"
            yield f"False with belief {case['belief']:.2f}, in {name}: {facts}"


def _fact(fact: Mapping[str, Any]) -> str:
    concept = fact["concept"]
    return concept if fact["holds"] else f"not ({concept})" if " " in concept else f"not {concept}"


def _shown(value: float | None, style: str) -> str:
    return "–" if value is None else format(value, style)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
