"""All that `cemap.fit` and a custom study work out before any mapper is trained."""

import logging
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.explain.reasons.wording import rule_lines
from cemap.fitting.coverage import report
from cemap.fitting.description import describe, sample_batch
from cemap.fitting.grounding import Grounding, knowledge_of, with_thresholds
from cemap.fitting.meaning import output_classes
from cemap.fitting.sequence import recorded
from cemap.fitting.splitting import split_rows
from cemap.inputs.batches import naming_the_input
from cemap.inputs.recording import runs
from cemap.inputs.rows import Rows
from cemap.labelling.sheet import labels_from_sheet
from cemap.labels import Labels, read_labels, usable_concepts
from cemap.labels.reading import Choices
from cemap.labels.vocabulary import are_made_up, ontology_of_outputs
from cemap.logic import Ontology
from cemap.logic.marks import hard_part
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import Layers, choose_layers
from cemap.networks.taps import OUTPUT
from cemap.rules.learning.record import FILE, Record, answers_of

MOST_ROWS = 10_000  # of a part, to learn rules from or to measure them on
RULES_SHOWN = 20

_log = logging.getLogger("cemap")


@dataclass(frozen=True)
class Problem:
    network: MainNetwork
    layers: Layers
    inputs: Sequence[Any]
    labels: Labels
    citable: list[str]
    parts: dict[str, np.ndarray]  # the rows for train, validation and test
    ontology: Ontology  # with its assumptions and learned rules
    attachments: Mapping[str, bytes]  # for the bundle


def pose_problem(
    model: Any,
    rows: Rows,
    labels: Any,
    ontology: Ontology | None,
    outputs: Any,
    layers: Any,
    concepts: Choices | None,
    seed: int,
    *,
    learn_rules: bool | None = None,
    given: Sequence[str] | str | None = None,
    keep_activations: bool = False,
    **options: Any,
) -> Problem:
    """The arguments are those of `cemap.fit`. `options` go to `describe`."""
    learn_rules = ontology is None if learn_rules is None else learn_rules
    if ontology is None and not learn_rules:
        raise CemapError("Without an ontology, reasons rest on learned rules. Give one, or leave learn_rules out.")
    classes = output_classes(ontology, outputs)
    start = ontology or ontology_of_outputs(classes)
    labels = labels_from_sheet(labels)
    table = read_labels(
        labels, start, outputs=classes, concepts=concepts, names=rows.names, count=len(rows), invent=learn_rules
    )
    if any(each.concepts != (each.column,) for each in table.attributes) and ontology:
        _log.warning("cemap reads the columns as:\n%s", table)
    halved = table.cut({heading: [float(np.nanmedian(values))] for heading, (_, values) in table.uncut.items()})
    citable = usable_concepts(halved, quiet=bool(table.uncut))
    parts = split_rows({concept: halved.columns[concept] for concept in citable}, seed)
    knowledge = None if are_made_up(start, classes) else hard_part(table.ontology)
    network = describe(model, rows, knowledge, outputs, halved.columns, **options)
    chosen = choose_layers(network, sample_batch(rows, network.input), layers)
    if chosen.candidates == (OUTPUT,):
        warnings.warn("The model has no hidden layer that can be read, so mappers see only its output.", stacklevel=3)

    labelled = np.flatnonzero(~np.isnan([halved.columns[concept] for concept in citable]).all(axis=0))
    learning, held_out = (
        _some(np.intersect1d(labelled, each), seed) for each in (parts["train"], [*parts["validation"], *parts["test"]])
    )
    with naming_the_input(network, rows):
        columns = {concept: halved.columns[concept] for concept in citable}
        inputs = recorded(network, chosen, rows, columns, parts) if keep_activations else rows
        answers = _answers(network, inputs, np.union1d(learning, held_out))
    if table.uncut:
        table = with_thresholds(table, answers, learning)
        citable = usable_concepts(table)
    record = Record.of({concept: table.columns[concept] for concept in citable}, answers)
    grounding = Grounding.of(table, record.take(learning), network.outputs.exclusive, given)
    if learn_rules:
        ontology = grounding.with_rules(record.take(held_out))
        _show_rules(rule_lines(knowledge_of(ontology, citable, classes), record.take(held_out)))
    else:
        ontology = grounding.knowledge.ontology
        report(grounding.coverage(), "Mend the ontology, or let cemap fill its gaps with learn_rules=True.")
    attachments = {FILE: record.take(held_out).to_bytes()}
    return Problem(network, chosen, inputs, table, citable, parts, ontology, attachments)


def _some(rows: np.ndarray, seed: int) -> np.ndarray:
    return np.sort(np.random.default_rng(seed).permutation(rows)[:MOST_ROWS]).astype(int)


def _answers(network: MainNetwork, rows: Sequence[Any], wanted: np.ndarray) -> np.ndarray:
    """Floats (inputs, outputs): whether the network says each output. NaN for the inputs that are not wanted."""
    answers = np.full((len(rows), len(network.outputs.concepts)), np.nan, np.float32)
    scores = [each for each, _ in runs(network, rows, wanted)]
    answers[wanted] = answers_of(np.concatenate(scores), network.outputs.exclusive)
    return answers


def _show_rules(lines: Sequence[str]) -> None:
    more = [f"and {len(lines) - RULES_SHOWN:,} more, in `rules`"] * (len(lines) > RULES_SHOWN)
    _log.warning("\n  ".join([f"cemap learned {len(lines):,} rules about the network:", *lines[:RULES_SHOWN], *more]))


def warn_if_mostly_wrong(audit: Mapping[str, Any], outputs: Outputs) -> None:
    accuracy, chance = audit.get("main_accuracy"), 1 / (len(outputs.concepts) if outputs.exclusive else 2)
    if accuracy is not None and accuracy < chance + 0.05:
        warnings.warn(
            f"The model agrees with the labels on only {accuracy:.0%} of held-out inputs. Check that `outputs` is in "
            "the order of its units, and that the inputs are prepared as they were in its training.",
            stacklevel=3,
        )
