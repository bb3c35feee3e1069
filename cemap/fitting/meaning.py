"""What a model's output units mean, told from their values, the ontology and the labels."""

import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations, pairwise
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.logic import Observation, Ontology, Reasoner
from cemap.networks.outputs import Outputs, Ranges

TASKS = ("binary", "multiclass", "multilabel")
SCORES = ("logits", "probabilities", "log_probabilities")
TOLERANCE = 0.01  # of a sum of probabilities; bfloat16 is this coarse
NOISE = 0.02  # the share of rows that may be labelled wrongly
ROWS = 300  # of labels that are reasoned about


def declared_outputs(model: Any, outputs: Any) -> Any:
    """By default, those that a Hugging Face model names."""
    if outputs is None and not (outputs := getattr(getattr(model, "config", None), "id2label", None)):
        raise CemapError('Give outputs, the class of each output unit in order, as in outputs=["Even", "Odd"].')
    return outputs


def output_ranges(outputs: Any) -> dict[str, tuple[float, float]]:
    """From the lowest to the highest. Nothing, unless `outputs` names ranges of a number."""
    if not isinstance(outputs, Mapping) or all(isinstance(each, str) for each in outputs.values()):
        return {}
    example = 'as in {"Cheap": (None, 100), "Dear": (100, None)}'
    try:
        ranges = {
            name: (float("-inf" if low is None else low), float("inf" if high is None else high))
            for name, (low, high) in outputs.items()
        }
    except (TypeError, ValueError):
        raise CemapError(f"In outputs, give each class the two ends of its range, {example}.") from None
    ranges = dict(sorted(ranges.items(), key=lambda item: item[1]))
    if len(ranges) < 2 or not all(low < high for low, high in ranges.values()):
        raise CemapError(f"outputs needs two or more ranges, each from a lower number to a higher, {example}.")
    for (lower, (_, end)), (upper, (start, _)) in pairwise(ranges.items()):
        if end != start:
            raise CemapError(f"In outputs, {lower} ends at {end:g} and {upper} starts at {start:g}. Make them meet.")
    return ranges


def output_classes(ontology: Ontology | None, outputs: Any) -> tuple[str, ...]:
    if ranges := output_ranges(outputs):
        outputs = list(ranges)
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
    kind = kind or (_task(classes, ontology, columns) if ontology else _labelled_task(classes, columns))
    if kind == "binary" and values == "logits" and not scores:
        _warn_if_no_logit(raw, classes[0], ontology, columns)
    return Outputs(kind, classes, values)


def ranges_of(raw: np.ndarray, classes: tuple[str, ...], outputs: Any) -> Ranges:
    """`raw` is the model's number for some inputs."""
    thresholds = tuple(low for low, _ in output_ranges(outputs).values())[1:]
    return Ranges("multiclass", classes, thresholds=thresholds, scale=float(f"{raw.std() / 4 or 1:.2g}"))


def _warn_if_no_logit(raw: np.ndarray, name: str, ontology: Ontology | None, columns: Mapping[str, np.ndarray]) -> None:
    """A logit's sign is the answer, so it must take both signs about as often as the labels do."""
    positive = float((raw > 0).mean())
    if 0.1 < positive < 0.9 or not columns:
        return
    if name in columns:
        known = [bool(value) for value in columns[name] if not np.isnan(value)]
    else:
        verdicts = [each for (each,) in _verdicts([name], ontology, columns)] if ontology else []
        known = [each == "entailed" for each in verdicts if each in ("entailed", "refuted")]
    if len(known) >= 20 and abs(np.mean(known) - positive) > 0.2:
        warnings.warn(
            f"The model's one output runs from {raw.min():.3g} to {raw.max():.3g}. Read as a logit, it says {name} for "
            f"{positive:.0%} of inputs, and the labels for {np.mean(known):.0%}. If it is a regression, name ranges of "
            f'the number, as in outputs={{"not {name}": (None, {np.median(raw):.3g}), '
            f'"{name}": ({np.median(raw):.3g}, None)}}.',
            stacklevel=2,
        )


def _verdicts(classes: Sequence[str], ontology: Ontology, columns: Mapping[str, np.ndarray]) -> Iterator[list[str]]:
    """What the labels of some rows say of each class."""
    reasoner, concepts = Reasoner(ontology), [ontology.parse(name) for name in classes]
    table, labelled = np.column_stack(list(columns.values())), list(map(ontology.parse, columns))
    table = table[~np.isnan(table).all(axis=1)]
    for row in table[:: max(1, len(table) // ROWS)]:
        known = [Observation(c, bool(value)) for c, value in zip(labelled, row, strict=True) if not np.isnan(value)]
        yield [reasoner.verdict(known, concept) for concept in concepts]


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


def _labelled_task(classes: Sequence[str], columns: Mapping[str, np.ndarray]) -> str:
    """One class for each input, unless the labels give several."""
    held = sum((columns[name] == 1 for name in classes if name in columns), np.zeros(1))
    return "multilabel" if (held > 1).sum() > NOISE * (held > 0).sum() else "multiclass"


def _task(classes: Sequence[str], ontology: Ontology, columns: Mapping[str, np.ndarray]) -> str:
    reasoner, concepts = Reasoner(ontology), [ontology.parse(name) for name in classes]
    pairs = ([Observation(concept, True) for concept in pair] for pair in combinations(concepts, 2))
    if all(reasoner.consistent(pair) is False for pair in pairs):
        return "multiclass"
    counts: Counter[str] = Counter()
    for verdicts in map(Counter, _verdicts(classes, ontology, columns)):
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
