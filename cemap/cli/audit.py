"""Measure how true a bundle's explanations are."""

import argparse
import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from cemap.cli.explain import add_model_argument
from cemap.errors import CemapError

if TYPE_CHECKING:
    from cemap.explain.audit import Audit


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("bundle", metavar="BUNDLE", help="a folder under a run's bundles/")
    parser.add_argument(
        "--data",
        metavar="PATH",
        help="a data set from `cemap render`, or with --labels a folder or table; default: the run's test split",
    )
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a table with a row for each input in --data")
    parser.add_argument(
        "--pairs", type=Path, metavar="FILE", help="a CSV file of inputs and their real edits, to test what_if on"
    )
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")


def run(arguments: argparse.Namespace) -> None:
    audit = _audit(arguments)
    print(json.dumps(audit.to_dict()) if arguments.json else audit)


def _audit(arguments: argparse.Namespace) -> "Audit":
    from cemap.api.explainer import Explainer
    from cemap.bundle.bundle import open_bundle
    from cemap.explain.audit import Audit
    from cemap.explain.audit.pair_files import read_pairs
    from cemap.inputs.batches import listed
    from cemap.storage import Location
    from cemap.study.stages.audits import audit_dataset, open_dataset, run_dataset

    if arguments.labels and not arguments.data:
        raise CemapError("--labels needs --data, the folder of the inputs that it labels.")
    if arguments.pairs and not arguments.labels:
        raise CemapError("--pairs needs --data and --labels, which tell how the inputs of each pair differ.")
    bundle = open_bundle(arguments.bundle, arguments.model, arguments.preprocess)
    if not bundle.controls:
        print("This bundle holds no controls. Repeat the run that made it to add them.", file=sys.stderr)
    if arguments.labels:
        inputs = listed(Path(arguments.data), bundle.network.input)
        pairs = read_pairs(arguments.pairs, inputs.names, len(inputs)) if arguments.pairs else None
        return Explainer(bundle).audit(inputs, arguments.labels, pairs=pairs)
    if arguments.data:
        return audit_dataset(bundle, open_dataset(Location.of(arguments.data)))
    folder = Location.of(arguments.bundle)
    if test := run_dataset(folder, bundle.origin.get("test")):
        return audit_dataset(bundle, test, run_dataset(folder, bundle.origin.get("edits")))
    if not bundle.audit:
        raise CemapError(f"{arguments.bundle} has no held-out examples. Give some with --data and --labels.")
    print("Its held-out examples are not beside the bundle, so this is the audit saved with it.", file=sys.stderr)
    return Audit(bundle.audit)
