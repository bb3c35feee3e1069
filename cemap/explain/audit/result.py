"""An audit's figures, as data and as text. One that an earlier release stored lacks some of the keys."""

import copy
import html
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby, islice
from typing import Any

from cemap.explain.audit.summary import out_of

NOTES = {
    "correct": "justified, by a reason that is true of the input",
    "literal": "dense layers, every answer asserted",
    "output_only": "mappers see only the output",
    "untrained": "mappers read random weights",
}
SHARES = ("main_accuracy", "justified", "unsupported", "contradicted", "chance", "blunders_justified", "correct")
WIDTH, MOST_OUTPUTS = 110, 12


class Audit:
    """Comes from `Explainer.audit`; the constructor is internal. Each key of `to_dict` is also an attribute."""

    summary: str
    examples: int
    correct: float
    justified: float
    main_accuracy: float | None
    controls: dict[str, float | None]
    rules: dict[str, Any] | None
    counterfactuals: dict[str, Any] | None
    labels_by: str | None
    shortcuts: list[str]
    weak_concepts: list[str]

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
        opening = textwrap.wrap(self._figures.get("summary", ""), WIDTH)
        parts = [opening, self._shortcuts(), self._headline(), self._mappers(), self._dependence(), self._reasons()]
        return "\n\n".join(filter(None, map("\n".join, [*parts, self._counterfactuals(), self._findings()])))

    def __repr__(self) -> str:
        return f"<Audit of {self.examples:,} examples: correct {self.correct:.3f}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def _facts(self, facts: Iterable[Mapping[str, Any]]) -> str:
        return ", ".join(_fact(each, self._figures.get("words", {})) for each in facts)

    def _name(self, concept: str) -> str:
        return self._facts([{"concept": concept, "holds": True}])

    def _shortcuts(self) -> Iterator[str]:
        strongest = {each["concept"]: each for each in self._figures.get("shortcut_details", [])[::-1]}
        for name in self._figures.get("shortcuts", []):
            found = strongest.get(name, {})
            opening = (
                "Lesser shortcut: it leans too hard" if found.get("overweighted") else "SHORTCUT: the network relies"
            )
            text = f"{opening} on {self._name(name)}. {found.get('text', '')}"
            yield textwrap.fill(text, WIDTH, subsequent_indent="  ")

    def _headline(self) -> Iterator[str]:
        intervals, controls, counts = (self._figures.get(key, {}) for key in ("intervals", "controls", "counts"))
        rows = [
            (
                f"  control: {name}" if name in controls else name.replace("_", " "),
                f"{value:.1%}",
                f"{round(value * counts[name]):,} of {counts[name]:,}" if name in counts else "",
                "{:.1%} to {:.1%}".format(*intervals[name]) if intervals.get(name) else "",
                name,
            )
            for name, value in ({name: self._figures.get(name) for name in SHARES} | controls).items()
            if value is not None
        ]
        yield f"On {self.examples:,} held-out examples, with 95% intervals:"
        for line, row in zip(_table([row[:-1] for row in rows]), rows, strict=True):
            yield f"  {line}  {NOTES.get(row[-1], '')}".rstrip()

    def _mappers(self) -> Iterator[str]:
        concepts, columns = self._figures.get("concepts", {}), self._figures.get("columns", {})
        is_tested = any(each["use"] for each in concepts.values())
        groups: dict[str, list[Any]] = {}
        for name, each in concepts.items():
            groups.setdefault(each["column"] if each.get("column") in columns else name, []).append(each)
        rows = []
        for name, members in groups.items():
            if column := members[0].get("column") in columns and columns[name]:
                scores = column["accuracy"]["share"], column["auroc"], max(_known(members, "calibration_error"))
                title, count = name + " *" * column["weak"], column["accuracy"]["of"]
            else:
                scores = tuple(members[0][key] for key in ("balanced_accuracy", "auroc", "calibration_error"))
                title, count = self._name(name) + " *" * (name in self.weak_concepts), members[0]["examples"]
            use = [_pooled([each["use"][key] for each in members]) for key in ("follows", "strays") if is_tested]
            rows.append((title, f"{count:,}", *(_shown(each, ".3f") for each in scores), *use))
        if not rows:
            return
        yield from _table(
            [("Mapper", "Labels", "Accuracy", "AUROC", "Cal. error", *("Follows", "Strays") * is_tested), *rows]
        )
        yield f"Accuracy is balanced{', except in a column of categories' * bool(columns)}."
        if is_tested:
            yield "With the concept reversed, the output follows if it changes when the ontology says that it should,"
            yield "and strays if it changes when it should not."
        if any(row[0].endswith(" *") for row in rows):
            yield "* No better than a mapper that sees only the network's output."

    def _dependence(self) -> Iterator[str]:
        """Where there is an ontology to hold the network to, the table of mappers says more."""
        if any(each["use"] for each in self._figures.get("concepts", {}).values()):
            return
        groups = groupby(self._figures.get("dependence") or (), lambda each: each["output"])
        for output, found in islice(groups, MOST_OUTPUTS):
            yield f"What {self._name(output)} depends on, as the fall in its score were that otherwise:"
            yield from _table(
                [
                    (
                        f"  {self._facts([each])}",
                        f"{each['size']:.2f}",
                        "{:.2f} to {:.2f}".format(*each["interval"]),
                        f"in {each['of']:,} inputs",
                    )
                    for each in found
                ]
            )

    def _reasons(self) -> Iterator[str]:
        groups = self._figures.get("reasons", [])
        for group in sorted(groups, key=lambda group: -group["examples"])[:MOST_OUTPUTS]:
            yield f"Commonest reasons for {self._facts([group['output']])} ({group['examples']:,} examples):"
            for reason in group["reasons"][:3]:
                given = f"{reason['true']['of']:,} ({reason['share']:.0%})"
                yield f"  {given:>11}, true in {_pooled([reason['true']])}: {self._facts(reason['observations'])}"
        if len(groups) > MOST_OUTPUTS:
            yield f"The JSON has those for {len(groups) - MOST_OUTPUTS:,} more outputs."

    def _counterfactuals(self) -> Iterator[str]:
        if not (found := self._figures.get("counterfactuals")):
            return
        yield f"Real edits change the output in {_pooled([found['changed']])} of pairs."
        foreseen, alarms = _pooled([found["foreseen"]]), _pooled([found["false_alarms"]])
        yield f"what_if foresees {foreseen} of those, with false alarms in {alarms} of the rest."
        ways = {
            "what_if": found,
            "a linear fit": found["baselines"]["linear"],
            "the margin alone": found["baselines"]["margin"],
        }
        rows = [(f"  {name}", _shown(each["auroc"], ".3f"), f"{each['error']:.3f}") for name, each in ways.items()]
        yield from _table([("  From", "AUROC", "Error of the score"), *rows])

    def _findings(self) -> Iterator[str]:
        if (sure := self._figures.get("beliefs", [{}])[-1]).get("true", {}).get("of"):
            yield f"Of reasons with a belief of {sure['from']} or more, {_pooled([sure['true']])} are true."
        if (wrong := self._figures.get("mistakes")) and 0 < wrong["count"] < self.examples:
            yield (
                f"A belief below {wrong['below']} flags {_pooled([wrong['caught']])} of the network's mistakes, "
                f"and {_pooled([wrong['false_alarms']])} of its right outputs."
            )
        if (cited := self._figures.get("edits", {}).get("cited")) and cited["changes"]["of"]:
            yield f"Rendered again without a cited feature, {_pooled([cited['changes']])} of scenes change output."
        if (edits := self._figures.get("edits", {})).get("heat_map_mass", {}).get("of"):
            mass, area = (edits[key]["share"] for key in ("heat_map_mass", "random_hits"))
            yield (
                f"Heat maps peak near their feature in {_pooled([edits['heat_map_hits']])}. "
                f"Of each, {mass:.0%} lies there, in {area:.0%} of the image."
            )
        if unchecked := self._figures.get("unverifiable"):
            yield f"{out_of(unchecked, self.examples)} cite something unlabelled, and so do not count as correct."
        for case in self._figures.get("worst", [])[:3]:
            name = case["input"] or f"input {case['index']}"
            yield f"False with belief {case['belief']:.2f}, in {name}: {self._facts(case['false'])}"
            if quote := case.get("quote"):
                shown = "".join(each if each.isprintable() else " " for each in quote)
                yield textwrap.fill(f'"{shown}"', WIDTH, initial_indent="  ", subsequent_indent="  ")


def shortcut_lines(figures: Mapping[str, Any]) -> list[str]:
    return "\n".join(Audit(figures)._shortcuts()).splitlines()


def _fact(claim: Mapping[str, Any], words: Mapping[str, Mapping[str, str]]) -> str:
    concept, holds = claim["concept"], claim["holds"]
    if concept in words:
        return words[concept]["affirmed" if holds else "denied"]
    return concept if holds else f"not ({concept})" if " " in concept else f"not {concept}"


def _known(members: Sequence[Mapping[str, Any]], key: str) -> list[Any]:
    return [each[key] for each in members if each[key] is not None] or [None]


def _pooled(shares: Sequence[Mapping[str, Any]]) -> str:
    count = sum(each["of"] for each in shares)
    return out_of(sum(each["share"] * each["of"] for each in shares if each["of"]) / count, count) if count else "–"


def _shown(value: float | None, style: str) -> str:
    return "–" if value is None else format(value, style)


def _table(rows: Sequence[Sequence[str]]) -> Iterator[str]:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    for name, *cells in rows:
        yield "  ".join([name.ljust(first), *map(str.rjust, cells, widths)])
