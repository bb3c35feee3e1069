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
        metavar="DIR",
        help="a data set from `cemap render`, or with --labels a folder of inputs; default: the run's test split",
    )
    parser.add_argument("--labels", type=Path, metavar="FILE", help="a table with a row for each file in --data")
    add_model_argument(parser)
    parser.add_argument("--json", action="store_true", help="print every figure as JSON")


def run(arguments: argparse.Namespace) -> None:
    audit = _audit(arguments)
    print(json.dumps(audit.to_dict()) if arguments.json else audit)


def _audit(arguments: argparse.Namespace) -> "Audit":
    from cemap.api.explainer import Explainer
    from cemap.bundle.bundle import open_bundle
    from cemap.explain.audit import Audit
    from cemap.storage import Location
    from cemap.study.stages.audits import audit_dataset, open_dataset, run_dataset

    if arguments.labels and not arguments.data:
        raise CemapError("--labels needs --data, the folder of the inputs that it labels.")
    bundle = open_bundle(arguments.bundle, arguments.model)
    if not bundle.controls:
        print("This bundle holds no controls. Repeat the run that made it to add them.", file=sys.stderr)
    if arguments.labels:
        return Explainer(bundle).audit(Path(arguments.data), arguments.labels)
    if arguments.data:
        return audit_dataset(bundle, open_dataset(Location.of(arguments.data)))
    folder = Location.of(arguments.bundle)
    if test := run_dataset(folder, bundle.origin.get("test")):
        return audit_dataset(bundle, test, run_dataset(folder, bundle.origin.get("edits")))
    if not bundle.audit:
        raise CemapError(f"{arguments.bundle} has no held-out examples. Give some with --data and --labels.")
    print("Its held-out examples are not beside the bundle, so this is the audit saved with it.", file=sys.stderr)
    return Audit(bundle.audit)
