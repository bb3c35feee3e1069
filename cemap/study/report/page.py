"""`report.html`: a run's figures and examples in one self-contained page."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import pyarrow.parquet as pq
from jinja2 import Environment, PackageLoader, StrictUndefined

from cemap.errors import CemapError
from cemap.inputs.images import data_uri
from cemap.logic.english.words import capitalised, listed
from cemap.mapping.cells import parse_cell
from cemap.storage import Location
from cemap.study.folder import MANIFEST, PUBLISHED, REPORT, read_run
from cemap.study.report.findings.section import findings
from cemap.study.report.gallery import read_gallery
from cemap.study.report.pictures import draw_cell
from cemap.study.report.words import words_of
from cemap.study.results import RESULTS, method_name

Row = Mapping[str, Any]


def write_report(run: Location) -> Location:
    with run.fetched([MANIFEST, *PUBLISHED]) as folder:
        (run / REPORT).write_bytes(render_report(folder).encode())
    return run / REPORT


def render_report(run: Path) -> str:
    record = read_run(Location.of(run))
    if "bundles" not in record or not (run / RESULTS).exists():
        raise CemapError(f"The run in {run} has not finished. Repeat its `cemap run` to resume it.")
    results = pq.ParquetFile(run / RESULTS).read()
    rows = results.to_pylist()
    pages = Environment(loader=PackageLoader("cemap", "templates"), autoescape=True, undefined=StrictUndefined)
    pages.filters["svg"] = _svg_uri
    pages.filters["drawn"] = lambda cell: _svg_uri(draw_cell(parse_cell(cell)))
    pages.filters |= {"method": method_name, "capitalised": capitalised, "listed": listed}
    return pages.get_template("report.html").render(
        name=run.resolve().name,
        bundles=[_section(run, bundle, rows) for bundle in record["bundles"]],
        findings=findings(results),
        study=record["study"],
        settings=json.dumps(record["study"], indent=2),
    )


def _svg_uri(picture: str) -> str:
    return data_uri("image/svg+xml", picture.encode())


def _section(run: Path, bundle: Row, results: Sequence[Row]) -> dict[str, Any]:
    rows = [row for row in results if all(row[key] == bundle[key] for key in ("complexity", "main_class"))]
    gallery = read_gallery(run, bundle)
    compared = {row["concept"] for row in results if row["purpose"] == "comparison"}
    return {
        "section": {},
        "surrogates": None,
        **bundle,
        **gallery,
        "examples": _in_turn(gallery["examples"]),
        "words": words_of(run / "bundles" / Path(bundle["name"]).name, compared),
        "results": rows,
        "mappers": [row for row in rows if row["purpose"] == "bundle" and row["selected"]],
        "cells": {
            (row["purpose"], row["concept"], method_name(row), row["trial"]): row["cell"]
            for row in rows
            if row["cell"] and row["purpose"] in ("comparison", "bundle")
        },
        "comparison": _comparison([row for row in rows if row["purpose"] == "comparison"]),
    }


def _in_turn(cards: Sequence[Row]) -> list[Row]:
    """The first of each output, then the second of each, so that the few at the top are not all alike."""
    outputs = [(card["explanation"]["output"]["concept"], card["explanation"]["output"]["holds"]) for card in cards]
    return [cards[n] for n in sorted(range(len(cards)), key=lambda n: outputs[:n].count(outputs[n]))]


def _comparison(rows: Sequence[Row]) -> dict[str, dict[str, float]]:
    """Mean test loss over the trials, by design and then by concept."""
    losses: dict[str, dict[str, list[float]]] = {}
    for row in rows:
        losses.setdefault(f"{method_name(row)}, {row['architecture']}", {}).setdefault(row["concept"], []).append(
            row["test_loss"]
        )
    return {design: {concept: fmean(each) for concept, each in by.items()} for design, by in losses.items()}
