"""Takes what docs/results.md shows from a finished run of jobs/study.toml.

    python benchmarks/study_results.py runs/study

It writes benchmarks/results/study.csv and the figures in docs/images/, and prints the page's tables. Complexities share
nothing, so they may be run apart: give the folder of each.
"""

import argparse
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from cemap.mapping.cells import parse_cell
from cemap.storage import Location
from cemap.study.folder import read_run
from cemap.study.report.findings.losses import MANUAL, MOMENTS, PAIR, Losses
from cemap.study.report.findings.section import findings
from cemap.study.report.pictures import draw_cell

ROOT = Path(__file__).parents[1]


def show(title, rows):
    print(f"\n{title}")
    for row in rows:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row), "|")


def spelt(estimate, style="+.4f"):
    return f"{estimate.value:{style}} ({' to '.join(f'{end:{style}}' for end in estimate.interval)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="+")
    runs = parser.parse_args().runs
    rows = pa.concat_tables(pq.read_table(run / "results.parquet") for run in runs)
    rows = rows.filter(pc.field("purpose") == "comparison")
    (ROOT / "benchmarks" / "results").mkdir(exist_ok=True)
    csv.write_csv(rows, ROOT / "benchmarks" / "results" / "study.csv")
    found, losses = findings(rows), Losses.of(rows)
    pictures = [found[name].wide for name in ("by_category", "by_complexity", "from_the_best")]
    for number, picture in enumerate([draw_cell(parse_cell(found["cell"]["cell"])), *pictures], 8):
        (ROOT / "docs" / "images" / f"figure-{number}.svg").write_text(picture)

    bundles = [each for run in runs for each in read_run(Location.of(run))["bundles"]]
    audits = pd.DataFrame(each | each["audit"] | each["audit"]["controls"] for each in bundles)
    show("Main networks", audits[["complexity", "main_class", "main_loss", "main_accuracy", "correct"]].to_numpy())
    columns = ["main_accuracy", "justified", "correct", "literal", "output_only", "untrained"]
    show(f"Means: {columns}", audits.groupby("complexity")[columns].mean().itertuples())
    show(
        "Searches",
        (
            [name, *(cell for each in own.values() for cell in (each.searched, each.manual, spelt(each.difference)))]
            for name, own in found["overall"].items()
        ),
    )
    show("Mean loss of each design", losses.rows.groupby(["family", "architecture"])["test_loss"].mean().items())
    within = losses.rows.groupby(["family", *PAIR])["test_loss"].std()
    show("Standard deviation within a pair", within.groupby("family").mean().items())
    by_level = [losses.trials(moment)[[losses.leading, MANUAL]].groupby("complexity").mean() for moment in MOMENTS]
    show("Losses by complexity", pd.concat(by_level, axis=1).itertuples())
    show("Claims", ([c.name, c.measure, c.moment, spelt(c.estimate, ".3f"), c.verdict] for c in found["claims"]))
    sides = [(moment, [own[moment].difference.side() for own in found["pairs"].values()]) for moment in MOMENTS]
    show("Pairs better, open and worse", ([moment, *map(own.count, (-1, 0, 1))] for moment, own in sides))


if __name__ == "__main__":
    main()
