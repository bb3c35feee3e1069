"""What may be taken as true of every input, where the ontology needs it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from cemap.errors import CemapError
from cemap.explain.reasons.knowledge import Knowledge
from cemap.explain.reasons.worlds import Worlds
from cemap.fitting.coverage import explained
from cemap.labels import Labels
from cemap.logic import Concept, Observation, Ontology
from cemap.logic.reasoning.inclusions import inclusions
from cemap.logic.syntax import THING, And, Class, Facets, Or, Restriction, asserted, top
from cemap.rules.learning.record import Record

ROWS = 200  # on which an assumption is tried
FEWEST = 10  # labelled rows, all alike, before a concept is taken to be so in every input


def parsed_given(ontology: Ontology, given: Sequence[str] | str | None) -> list[Concept]:
    texts = [given] if isinstance(given, str) else given or []
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise CemapError('given must list expressions that are true of every input, as in ["Leukocyte"].')
    try:
        return [ontology.parse(text) for text in texts]
    except CemapError as error:
        raise CemapError(f"In given: {error}") from None


def needed_assumptions(knowledge: Knowledge, labels: Labels, record: Record, exclusive: bool) -> list[Concept]:
    """Only those without which the ontology would justify fewer rows."""
    worlds = knowledge.soft or knowledge.hard
    kept = [each for each in dict.fromkeys(_candidates(knowledge, labels, exclusive)) if each not in knowledge.given]
    sample = record.take(np.arange(0, len(record), max(1, len(record) // ROWS)))

    def count(given: Sequence[Observation]) -> int:
        assumed = Worlds(worlds.reasoner, knowledge.concepts, [*knowledge.given, *given])
        return int(explained(assumed, knowledge.targets, sample, exclusive).sum())

    if not kept or (most := count(kept)) <= count([]):
        return []
    while len(kept) > 8 and count(kept[len(kept) // 2 :]) >= most:
        kept = kept[len(kept) // 2 :]
    for each in list(kept):
        if count(fewer := [other for other in kept if other != each]) >= most:
            kept = fewer
    return list(map(asserted, kept))


def _candidates(knowledge: Knowledge, labels: Labels, exclusive: bool) -> Iterator[Observation]:
    """The first are the first to be dropped."""
    ontology = knowledge.ontology
    for name, column in labels.columns.items():
        values = column[~np.isnan(column)]
        if name not in labels.outputs and len(values) >= FEWEST and values.min() == values.max():
            yield Observation(ontology.parse(name), bool(values[0]))
    for attribute in labels.attributes:  # a column of numbers gives each input exactly one
        match ontology.parse(attribute.concepts[0]) if attribute.thresholds else None:
            case Restriction(property, _, Facets(datatype)):
                yield Observation(Restriction(property, "max", top(property), 1), True)
                yield Observation(Restriction(property, "some", datatype), True)
    yield from (Observation(each, True) for each in _superclasses(knowledge, exclusive))


def _superclasses(knowledge: Knowledge, exclusive: bool) -> list[Concept]:
    """Of all the outputs, the broadest first. Where an input may have no output, only those that have none above."""
    parents: dict[Concept, list[Concept]] = defaultdict(list)
    for axiom in knowledge.hard.reasoner.ontology.axioms:
        for sub, sup in inclusions(axiom):
            named = [each for each in (sup.operands if isinstance(sup, And) else (sup,)) if isinstance(each, Class)]
            for kind in sub.operands if isinstance(sub, Or) else (sub,):
                parents[kind] += [each for each in named if each != THING]
    found = [knowledge.targets[0]]
    for kind in found:
        found += [parent for parent in dict.fromkeys(parents[kind]) if parent not in found]
    verdict = knowledge.hard.reasoner.verdict
    return [
        kind
        for kind in reversed(found)
        if kind not in (*knowledge.targets, *knowledge.concepts)
        and (exclusive or not parents[kind])
        and all(verdict([Observation(target, True)], kind) == "entailed" for target in knowledge.targets)
    ]
