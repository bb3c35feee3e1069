"""A bundle's outputs, concepts and columns in English, for the web page and the report."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from cemap.explain.agents.wording import readable
from cemap.labels.attributes import Attribute
from cemap.logic import Observation, Ontology
from cemap.logic.english.phrases import statement
from cemap.logic.english.words import capitalised
from cemap.networks.outputs import Outputs


@dataclass(frozen=True)
class Term:
    affirmed: str  # "has an awning", or "food is tasty"
    denied: str  # "has no awning"


@dataclass(frozen=True)
class Choice:
    label: str
    concepts: tuple[str, ...]  # those of its column that then hold


@dataclass(frozen=True)
class LabelColumn:
    heading: str
    concepts: tuple[str, ...]
    choices: tuple[Choice, ...]  # exclusive; a yes-or-no column has none


@dataclass(frozen=True)
class Glossary:
    kind: str  # of the outputs
    measure: str  # what their scores are
    outputs: dict[str, Term]  # as titles
    concepts: dict[str, Term]
    columns: tuple[LabelColumn, ...]


def glossary(ontology: Ontology, outputs: Outputs, attributes: Sequence[Attribute]) -> Glossary:
    def said(name: str, holds: bool) -> str:
        if outputs.kind == "action":
            return readable(ontology, name, holds)
        return re.sub(r"^its? ", "", statement(ontology, [Observation(ontology.parse(name), holds)]))

    def title(name: str, holds: bool) -> str:
        if not attributes:  # a bundle of surrogates alone has no ontology to name its outputs
            return name if holds else f"Not {name}"
        return capitalised(re.sub(r"^is (?:(not )?classed as |an? )?", r"\1", said(name, holds)))

    return Glossary(
        kind=outputs.kind,
        measure="Q-value" if outputs.values == "q_values" else "probability",
        outputs={name: Term(title(name, True), title(name, False)) for name in outputs.concepts},
        concepts={name: Term(said(name, True), said(name, False)) for each in attributes for name in each.concepts},
        columns=tuple(LabelColumn(each.column.replace("_", " "), each.concepts, _choices(each)) for each in attributes),
    )


def _choices(attribute: Attribute) -> tuple[Choice, ...]:
    if attribute.thresholds:
        return _bands(attribute)
    # Several values may mean one concept, or none.
    meanings: dict[str | None, list[str]] = {}
    for value, concept in attribute.values.items():
        meanings.setdefault(concept, []).append(value)
    return tuple(Choice(" or ".join(values), (concept,) if concept else ()) for concept, values in meanings.items())


def _bands(attribute: Attribute) -> tuple[Choice, ...]:
    """The ranges between a column's thresholds, from the lowest up."""
    starts, ends = [""], []
    for threshold in attribute.thresholds:
        start, end = ("at least", "below") if threshold in attribute.inclusive else ("above", "at most")
        starts.append(f"{start} {threshold:.10g}")
        ends.append(f"{end} {threshold:.10g}")
    return tuple(
        Choice(", ".join(filter(None, bounds)), attribute.concepts[:number])
        for number, bounds in enumerate(zip(starts, [*ends, ""], strict=True))
    )
