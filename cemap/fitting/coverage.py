"""From the labels alone: for how many rows the ontology justifies each output, and what is missing for the others."""

import logging
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cemap.explain.reasons.knowledge import Knowledge
from cemap.explain.reasons.pooling import label_worlds
from cemap.explain.reasons.seen import numbers_in
from cemap.explain.reasons.worlds import Worlds
from cemap.logic import Concept, Observation
from cemap.logic.syntax import Axiom, all_of, asserted
from cemap.rules.learning.conjunctions import Literals, learn
from cemap.rules.learning.record import UNLABELLED, Record

ENOUGH = 0.9  # an output that is justified for this share of its rows gets no advice
ADVISED = 5  # outputs, the worst first
LISTED = 12  # outputs in the text


@dataclass(frozen=True)
class OutputCoverage:
    concept: str
    holds: bool
    rows: int  # that have this output; all the rows, where the labels give no outputs
    justified: int
    missing: tuple[str, ...] = ()  # what no column says, and would justify more rows
    missing_adds: int = 0
    axiom: str | None = None  # one that would justify more rows
    axiom_adds: int = 0
    axiom_precision: float | None = None

    @property
    def name(self) -> str:
        return self.concept if self.holds else f"not {self.concept}"

    def advice(self) -> Iterator[str]:
        if self.missing:
            yield (
                f"{self.missing_adds:,} more would follow from {' and '.join(self.missing)}, which no column gives. "
                "Label that, or add it to `given` if it is true of every input."
            )
        if self.axiom:
            yield f"{self.axiom_adds:,} more would follow from this axiom, which is {self.axiom_precision:.0%} precise:"
            yield f"  {self.axiom}"


@dataclass(frozen=True)
class Coverage:
    rows: int
    justified: int  # rows whose outputs are all justified; or, where the labels give none, that get any
    outputs: tuple[OutputCoverage, ...]
    assumed: tuple[str, ...]

    @property
    def is_poor(self) -> bool:
        return self.justified < self.rows / 2 or any(each.rows >= 10 and not each.justified for each in self.outputs)

    def __str__(self) -> str:
        lines = [f"From the labels, the axioms justify an output for {self.justified:,} of {self.rows:,} rows."]
        lines += [f"Assumed of every input: {', '.join(self.assumed)}."] * bool(self.assumed)
        worst = sorted(self.outputs, key=lambda each: each.justified - each.rows)[:LISTED]
        width = max(len(each.name) for each in worst)
        for each in filter(worst.__contains__, self.outputs):
            share = f"{each.justified / each.rows:4.0%}" if each.rows else "   –"
            lines.append(f"  {each.name:{width}}  {share}  ({each.justified:,} of {each.rows:,})")
            lines += (f"      {line}" for line in each.advice())
        return "\n".join(lines + [f"  and {len(self.outputs) - LISTED:,} more outputs"] * (len(self.outputs) > LISTED))


def report(found: Coverage, fix: str) -> None:
    if found.is_poor:
        warnings.warn(f"{found}\n{fix}", stacklevel=4)
    elif found.assumed or found.justified < ENOUGH * found.rows:
        logging.getLogger("cemap").warning("%s", found)


def heads(units: int, exclusive: bool) -> list[tuple[int, bool]]:
    """The answers that need reasons."""
    return [(unit, holds) for unit in range(units) for holds in (True, False)[: 2 - exclusive]]


def explained(worlds: Worlds, targets: Sequence[Concept], record: Record, exclusive: bool) -> np.ndarray:
    """Bool (rows, heads): whether the row has that answer, or has none given, and its labels are a reason for it."""
    answers, rows = heads(len(targets), exclusive), label_worlds(record)
    found = np.zeros((len(record), len(answers)), bool)
    for column, (unit, holds) in enumerate(answers):
        goal = Observation(targets[unit], holds)
        for row in np.flatnonzero(record.answers[:, unit] != (not holds)):
            world, known = rows[row]
            if worlds.entails(world, known, goal):
                found[row, column] = worlds.is_possible(world, known) or worlds.has_reason(world, known, goal)
    return found


def justified_rows(knowledge: Knowledge, record: Record, exclusive: bool) -> np.ndarray:
    """As `explained`, by any axiom or rule."""
    answers = heads(len(knowledge.targets), exclusive)
    found = np.zeros((len(record), len(answers)), bool)
    for worlds in knowledge.levels if knowledge.has_axioms else ():
        found |= explained(worlds, knowledge.targets, record, exclusive)
    for rule in knowledge.rules:
        if (rule.unit, rule.holds) in answers:
            agrees = record.answers[:, rule.unit] != (not rule.holds)
            found[:, answers.index((rule.unit, rule.holds))] |= record.meets(rule.literals) & agrees
    return found


def coverage(knowledge: Knowledge, record: Record, literals: Literals, exclusive: bool) -> Coverage:
    """`record` has the network's answers, or the true classes, or neither. A proposed axiom is made of `literals`."""
    if (is_answered := (record.answers != UNLABELLED).any(axis=1)).any():
        record = record.take(is_answered)
    found, answers = justified_rows(knowledge, record, exclusive), heads(len(knowledge.targets), exclusive)
    has = np.column_stack([record.answers[:, unit] != (not holds) for unit, holds in answers])
    done = ~(has & ~found).any(axis=1) if is_answered.any() else found.any(axis=1)
    lacking, show = has & ~found & ~done[:, None], knowledge.ontology.show
    outputs = [
        OutputCoverage(show(knowledge.targets[unit]), holds, int(has[:, n].sum()), int(found[:, n].sum()))
        for n, (unit, holds) in enumerate(answers)
    ]
    for n in np.argsort(-lacking.mean(axis=0) / has.mean(axis=0).clip(1e-9), kind="stable")[:ADVISED]:
        if lacking[:, n].sum() > (1 - ENOUGH) * outputs[n].rows:
            outputs[n] = _advised(outputs[n], knowledge, record, literals, answers[n], lacking[:, n])
    return Coverage(
        len(record), int(done.sum()), tuple(outputs), tuple(show(asserted(each)) for each in knowledge.given)
    )


def _advised(
    found: OutputCoverage,
    knowledge: Knowledge,
    record: Record,
    literals: Literals,
    head: tuple[int, bool],
    lacking: np.ndarray,
) -> OutputCoverage:
    goal, show = Observation(knowledge.targets[head[0]], head[1]), knowledge.ontology.show
    for count, missing in sorted(_missing(knowledge, record.take(lacking), goal), key=lambda each: -each[0])[:1]:
        found = replace(found, missing=tuple(show(asserted(each)) for each in missing), missing_adds=count)
    for body in learn(record, literals, *head, lacking)[:1]:
        condition = all_of(tuple(asserted(Observation(knowledge.concepts[number], holds)) for number, holds in body))
        right, support = record.measure(body, *head)
        axiom = show(Axiom("SubClassOf", (condition, asserted(goal))))
        found = replace(
            found, axiom=axiom, axiom_adds=int((record.meets(body) & lacking).sum()), axiom_precision=right / support
        )
    return found


def _missing(knowledge: Knowledge, record: Record, goal: Observation) -> Iterator[tuple[int, tuple[Observation, ...]]]:
    """Unlabelled concepts that would justify some of these rows together with their labels, and how many."""
    worlds, rows = knowledge.soft or knowledge.hard, Counter(label_worlds(record))
    mapped, proposals = {*knowledge.concepts, *knowledge.targets}, list[tuple[Observation, ...]]()
    for (world, known), _ in rows.most_common(2) if knowledge.has_axioms else ():
        said = [*worlds.given, *worlds.observations(world, numbers_in(known))]
        proposals += worlds.reasoner.why_not(said, asserted(goal), limit=8) if worlds.is_possible(world, known) else ()
    for proposal in dict.fromkeys(proposals):
        further = Worlds(worlds.reasoner, knowledge.concepts, [*worlds.given, *proposal])
        if mapped.isdisjoint(each.concept for each in proposal) and not further.entails(0, 0, goal):
            yield (
                sum(n for row, n in rows.items() if further.entails(*row, goal) and further.is_possible(*row)),
                proposal,
            )
