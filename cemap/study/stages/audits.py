"""Fitting a bundle's reliance and auditing it, on stored data sets. Starts no Ray."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np
from torch.utils.data import ConcatDataset

from cemap.bundle.bundle import Bundle
from cemap.errors import CemapError
from cemap.explain.audit import Audit, audit
from cemap.explain.audit.edits import Edit
from cemap.explain.justifiers import justifier_for
from cemap.explain.reliance import with_reliance
from cemap.stages import MANIFEST, Stage
from cemap.storage import Location
from cemap.study.tables import StoredInputs, float_labels, read_columns

MOST_EXAMPLES = 10_000


def with_reliance_from(bundle: Bundle, datasets: Sequence[Stage]) -> Bundle:
    table = read_columns(datasets, [mapper.card.concept for mapper in bundle.mappers])
    labels = {name: float_labels(table[name]) for name in table.column_names}
    parts: list[Any] = [StoredInputs(each, each.manifest["examples"]) for each in datasets]
    inputs: Any = ConcatDataset(parts)
    return with_reliance(bundle, inputs, labels, np.arange(len(table)))


def audit_dataset(bundle: Bundle, dataset: Stage, edits: Stage | None = None) -> Audit:
    wanted = [*bundle.network.outputs.concepts, *(mapper.card.concept for mapper in bundle.mappers)]
    concepts = [name for name in dict.fromkeys(wanted) if name in dataset.manifest["concepts"]]
    table = read_columns([dataset], ["id", *concepts], limit=MOST_EXAMPLES)
    ids = table["id"].to_pylist()
    places = {name: index for index, name in enumerate(ids)}
    rows = read_columns([edits], ["original", "removed", "input"]).to_pylist() if edits else []
    made_again = [
        Edit(places[row["original"]], row["removed"], row["input"]) for row in rows if row["original"] in places
    ]
    labels = {name: float_labels(table[name]) for name in concepts}
    inputs, new = StoredInputs(dataset, len(ids)), dataset.key != bundle.origin.get("test")
    labels_by = dataset.manifest.get("labels_by")
    return audit(bundle, justifier_for(bundle), inputs, labels, ids, made_again, new=new, labels_by=labels_by)


def run_dataset(bundle_folder: Location, key: str | None) -> Stage | None:
    """A data set of the run that the bundle lies in, if it is still there."""
    folder = bundle_folder.parent.parent / "stages" / "dataset"
    stages = (Stage("dataset", key, folder / name) for name in folder.names() if key and name.endswith(f"-{key}"))
    return next((stage for stage in stages if stage.done), None)


def open_dataset(folder: Location) -> Stage:
    try:
        stage = Stage("dataset", json.loads((folder / MANIFEST).read_bytes())["key"], folder)
    except (OSError, ValueError, KeyError, TypeError):
        stage = None
    if stage is None or not stage.done:
        raise CemapError(f"{folder} is not a whole data set. Give the --out of a `cemap render`, or add --labels.")
    return stage
