"""`cemap check --labels`: the check that `cemap.fit` makes, with the true classes in place of a network."""

import argparse
import json
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from cemap.errors import CemapError
from cemap.fitting.grounding import Grounding, with_thresholds
from cemap.labels import read_labels, usable_concepts
from cemap.logic import read_ontology
from cemap.rules.learning.record import Record


def check_labels(arguments: argparse.Namespace) -> int:
    if not (arguments.labels and arguments.outputs):
        raise CemapError("--labels and --outputs go together, as in --labels labels.csv --outputs Cat,Dog.")
    ontology, outputs = read_ontology(arguments.ontology), [each.strip() for each in arguments.outputs.split(",")]
    labels = read_labels(arguments.labels, ontology, outputs=outputs, concepts=_concepts(arguments.concepts))
    count = len(next(iter([*labels.columns.values(), *(values for _, values in labels.uncut.values())])))
    answers = np.column_stack([labels.columns.get(name, np.full(count, np.nan)) for name in labels.outputs])
    labels = with_thresholds(labels, answers, np.arange(count)) if labels.uncut else labels
    record = Record.of({concept: labels.columns[concept] for concept in usable_concepts(labels)}, answers)
    found = Grounding.of(labels, record, len(outputs) > 1 and not arguments.multilabel, arguments.given).coverage()
    print(json.dumps(asdict(found)) if arguments.json else f"{labels}\n\n{found}")
    return int(found.is_poor)


def _concepts(name: str | None) -> dict[str, Any] | None:
    """A study file will do."""
    try:
        content = tomllib.loads(Path(name).expanduser().read_text("utf-8-sig")) if name else {}
    except (OSError, ValueError) as error:
        raise CemapError(f"Cannot read --concepts {name}: {error}") from None
    return (
        content["data"].get("concepts") if isinstance(content.get("data"), dict) and "version" in content else content
    )
