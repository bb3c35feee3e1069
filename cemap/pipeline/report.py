"""`report.html`: a run's figures and examples in one self-contained page."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow.parquet as pq
from jinja2 import Environment, PackageLoader, StrictUndefined

from cemap.errors import CemapError
from cemap.explain.overlays import data_uri
from cemap.mapping.cells import parse_cell
from cemap.pipeline.folder import read_run
from cemap.pipeline.gallery import read_gallery
from cemap.pipeline.pictures import draw_cell
from cemap.pipeline.results import RESULTS, method_name

Row = Mapping[str, Any]


def write_report(run: Path) -> Path:
    record = read_run(run)
    if "bundles" not in record or not (run / RESULTS).exists():
        raise CemapError(f"The run in {run} has not finished. Repeat its `cemap run` to resume it.")
    results = pq.ParquetFile(run / RESULTS).read().to_pylist()
    pages = Environment(loader=PackageLoader("cemap", "templates"), autoescape=True, undefined=StrictUndefined)
    pages.filters["drawn"] = lambda cell: data_uri("image/svg+xml", draw_cell(parse_cell(cell)).encode())
    pages.filters["method"] = method_name
    page = pages.get_template("report.html").render(
        name=run.resolve().name,
        bundles=[_section(run, bundle, results) for bundle in record["bundles"]],
        study=json.dumps(record["study"], indent=2),
    )
    (run / "report.html").write_text(page, encoding="utf-8")
    return run / "report.html"


def _section(run: Path, bundle: Row, results: Sequence[Row]) -> dict[str, Any]:
    own = [row for row in results if all(row[key] == bundle[key] for key in ("complexity", "main_class"))]
    return {
        "section": {},
        "surrogates": None,
        **bundle,
        **read_gallery(run, bundle),
        "results": own,
        "mappers": [row for row in own if row["purpose"] == "bundle" and row["selected"]],
        "cells": {
            (row["purpose"], row["concept"], method_name(row), row["trial"]): row["cell"]
            for row in own
            if row["cell"] and row["purpose"] in ("comparison", "bundle")
        },
        "comparison": _comparison([row for row in own if row["purpose"] == "comparison"]),
    }


def _comparison(rows: Sequence[Row]) -> dict[str, dict[str, float]]:
    """Mean test loss over the trials, by design and then by concept."""
    losses: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        losses.setdefault(f"{method_name(row)}, {row['architecture']}", {}).setdefault(row["concept"], []).append(
            row["test_loss"]
        )
    return {design: {concept: fmean(each) for concept, each in by.items()} for design, by in losses.items()}
