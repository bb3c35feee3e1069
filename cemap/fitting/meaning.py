"""What a model's output units mean, told from their values, the ontology and the labels."""

import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.logic import Observation, Ontology, Reasoner
from cemap.networks.outputs import Outputs

TASKS = ("binary", "multiclass", "multilabel")
SCORES = ("logits", "probabilities", "log_probabilities")
TOLERANCE = 0.01  # of a sum of probabilities; bfloat16 is this coarse
NOISE = 0.02  # the share of rows that may be labelled wrongly
ROWS = 300  # of labels that are reasoned about


def output_classes(ontology: Ontology | None, outputs: Any) -> tuple[str, ...]:
    if isinstance(outputs, Mapping):  # such as Hugging Face's id2label
        outputs = [outputs.get(unit) for unit in range(len(outputs))]
    is_ordered = hasattr(outputs, "__getitem__") and hasattr(outputs, "__len__")
    names = [outputs] if isinstance(outputs, str) else list(outputs) if is_ordered else []
    if not names or not all(isinstance(name, str) for name in names):
        raise CemapError('outputs must list the class of each output unit in order, as in ["Even", "Odd"].')
    try:
        classes = tuple(ontology.show(ontology.parse(name)) if ontology else name for name in names)
    except CemapError as error:
        raise CemapError(f"In outputs: {error}") from None
    if repeated := [name for name, count in Counter(classes).items() if count > 1]:
        raise CemapError(f"outputs lists {repeated[0]} twice. Each output unit needs a class of its own.")
    return classes


def meaning_of(
    raw: np.ndarray,
    squashed: bool,
    classes: tuple[str, ...],
    ontology: Ontology | None,
    columns: Mapping[str, np.ndarray],
    task: str | None,
    scores: str | None,
) -> Outputs:
    """`raw` is the model's output for some inputs, and `squashed` is whether it called a sigmoid on the way."""
    for option, given, valid in (("task", task, TASKS), ("scores", scores, SCORES)):
        if given is not None and given not in valid:
            raise CemapError(f"{option} must be one of {', '.join(valid)}, not {given!r}.")
    if task not in (None, "multilabel") and (task == "binary") != (len(classes) == 1):
        raise CemapError(f"task is {task}, but outputs names {len(classes)}. One unit is binary; more are multiclass.")
    values: Any = scores or _values(raw, squashed)
    probabilities = np.exp(raw.clip(max=1)) if values == "log_probabilities" else raw
    if values != "logits" and not _within_one(probabilities):
        raise CemapError(f"scores is {values}, but the model returns values from {raw.min():.3g} to {raw.max():.3g}.")
    kind: Any = task
    if len(classes) == 1:
        kind = "binary"
    elif not task and values != "logits":
        kind = "multiclass" if _sum_to_one(probabilities) else "multilabel"
    kind = kind or (_task(classes, ontology, columns) if ontology else "multiclass")
    return Outputs(kind, classes, values)


def _values(raw: np.ndarray, squashed: bool) -> str:
    if raw.max() <= TOLERANCE and _sum_to_one(np.exp(raw)):
        return "log_probabilities"
    if not _within_one(raw):
        return "logits"
    if squashed or _sum_to_one(raw) or np.ptp(raw) > 0.5:
        return "probabilities"
    warnings.warn(
        f"The model's outputs lie from {raw.min():.3g} to {raw.max():.3g}, and are taken as logits. "
        'Say which they are with scores="logits" or scores="probabilities".',
        stacklevel=2,
    )
    return "logits"


def _within_one(values: np.ndarray) -> bool:
    return bool(values.min() >= 0 and values.max() <= 1 + TOLERANCE)


def _sum_to_one(values: np.ndarray) -> bool:
    return values.shape[1] > 1 and bool(np.abs(values.sum(axis=1) - 1).max() < TOLERANCE)


def _task(classes: Sequence[str], ontology: Ontology, columns: Mapping[str, np.ndarray]) -> str:
    reasoner, concepts = Reasoner(ontology), [ontology.parse(name) for name in classes]
    pairs = ([Observation(concept, True) for concept in pair] for pair in combinations(concepts, 2))
    if all(reasoner.consistent(pair) is False for pair in pairs):
        return "multiclass"
    table, labelled = np.column_stack(list(columns.values())), list(map(ontology.parse, columns))
    table = table[~np.isnan(table).all(axis=1)]
    counts: Counter[str] = Counter()
    for row in table[:: max(1, len(table) // ROWS)]:
        known = [Observation(c, bool(value)) for c, value in zip(labelled, row, strict=True) if not np.isnan(value)]
        verdicts = Counter(reasoner.verdict(known, concept) for concept in concepts)
        if verdicts["entailed"] > 1 or verdicts["refuted"] == len(concepts):
            counts["multilabel"] += 1
        elif verdicts["entailed"] == 1:
            counts["multiclass"] += 1
    if counts["multilabel"] > NOISE * counts.total():
        return "multilabel"
    if counts["multiclass"] >= 20:
        return "multiclass"
    raise CemapError(
        "The ontology lets several of the output classes hold at once, and the labels do not show whether they do. "
        'Give task="multiclass" if the model picks one class (softmax), or task="multilabel" (a sigmoid for each).'
    )
