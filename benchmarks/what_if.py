"""`what_if` against real edits, beside its baselines; and which inputs get the warning that they are unfamiliar.

    python benchmarks/what_if.py reviews FOLDER    # with CEBaB's fit.csv and test.csv, and a model.py
    python benchmarks/what_if.py scenes BUNDLE     # of a study of buildings, in its run folder

Two reviews are a pair if people edited them from one original, in one aspect between them, whose label then differs.
"""

import argparse
import json
import runpy
import warnings
from itertools import permutations
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_sample_images

import cemap
from cemap.bundle.bundle import read_bundle
from cemap.storage import Location
from cemap.study.stages.audits import audit_dataset, run_dataset

ASPECTS = ["food", "service", "ambiance", "noise"]
RANDOM = np.random.default_rng(0)


def review_pairs(table):
    for _, family in table.groupby("original_id"):
        for first, second in permutations(family.itertuples(), 2):
            if len(edited := {first.edit_type, second.edit_type} & set(ASPECTS)) == 1:
                values = [getattr(each, *edited) for each in (first, second)]
                if pd.notna(values).all() and values[0] != values[1]:
                    yield first.Index, second.Index


def reviews(arguments):
    source = runpy.run_path(str(arguments.folder / "model.py"))
    train, test = (pd.read_csv(arguments.folder / f"{part}.csv") for part in ("fit", "test"))
    model = source["build"]()
    if arguments.keep and arguments.keep.exists():
        explainer = cemap.load(arguments.keep, model)
    else:
        options = {"outputs": source["CLASSES"], "preprocess": source["tokenizer"]()}
        explainer = cemap.fit(model, list(train.text), train[ASPECTS], **options)
        if arguments.keep:
            explainer.save(arguments.keep)
    letters = list("abcdefghijklmnopqrstuvwxyz     ")
    prose = (" ".join(each.split()) for each in (Path(__file__).parents[1] / "LICENSE").read_text().split("."))
    strange = {
        "blank": [" ", ".", "..."],
        "noise": ["".join(RANDOM.choice(letters, 80)) for _ in range(50)],
        "a licence's sentences": [each for each in prose if 60 < len(each) < 400],
    }
    return explainer, explainer.audit(list(test.text), test[ASPECTS], pairs=list(review_pairs(test))), strange


def scenes(arguments):
    bundle, folder = read_bundle(arguments.folder), Location.of(arguments.folder)
    side = bundle.network.input.shape[0]
    corners = RANDOM.integers(0, 427 - 2 * side, (50, 2))
    strange = {
        "blank": [np.full((side, side, 3), level, np.uint8) for level in range(0, 256, 15)],
        "noise": list(RANDOM.integers(0, 256, (50, side, side, 3), np.uint8)),
        "parts of photographs": [
            photograph[row : row + 2 * side, column : column + 2 * side]
            for photograph in load_sample_images().images
            for row, column in corners
        ],
    }
    audit = audit_dataset(bundle, *(run_dataset(folder, bundle.origin.get(key)) for key in ("test", "edits")))
    return cemap.load(arguments.folder), audit, strange


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", choices=["reviews", "scenes"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--keep", type=Path, help="a folder in which to keep the reviews' bundle for the next time")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    explainer, audit, strange = globals()[arguments.data](arguments)
    flagged = {"test inputs": f"{round(audit.unfamiliar['share'] * audit.examples)} of {audit.examples}"}
    for name, inputs in strange.items():
        count = sum(any("unlike" in text for text in each.warnings) for each in explainer.explain_batch(inputs))
        flagged[name] = f"{count} of {len(inputs)}"
    areas = [each["auroc"] for name, each in audit.concepts.items() if "unknown" not in name]
    print(f"{audit}\n\nMean AUROC of {len(areas)} mappers: {np.mean(areas):.3f}")
    print(f"Flagged as unfamiliar: {json.dumps(flagged)}")


if __name__ == "__main__":
    main()
