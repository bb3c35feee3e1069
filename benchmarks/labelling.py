"""How true labels from phrases are: python benchmarks/labelling.py {signs,cells,reviews,explainers} FOLDER

signs: GTSRB, as signs.npz with `images` and `labels`. The first 400 chose the design, and the next 400 are measured.
cells: WBCAtt, as test.csv with the images in test/.
reviews, explainers: CEBaB, as fit.csv and test.csv, beside model.py (`build`, `tokenizer`, `CLASSES`) and reviews.omn.

The data sets' own labels also answer the sheet of checks. The checked cells are then left out of the figures.
"""

import argparse
import runpy
import tempfile
import time
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd

import cemap

SIGNS = {  # each concept's phrase, and the classes that have it
    "Triangular": ("a triangular traffic sign", [11, 13, *range(18, 32)]),
    "Round": ("a round traffic sign", [*range(11), 15, 16, 17, *range(32, 43)]),
    "Octagonal": ("an octagonal stop sign", [14]),
    "Diamond": ("a yellow diamond traffic sign", [12]),
    "Blue": ("a blue traffic sign", range(33, 41)),
    "RedBorder": ("a traffic sign with a red border", [*range(6), *range(7, 12), 13, 15, 16, *range(18, 32)]),
    "Number": ("a traffic sign with a number on it", range(9)),
    "Arrow": ("a traffic sign with a white arrow", range(33, 41)),
}
PICTOGRAMS = {
    "Vehicle": ("a traffic sign showing cars or trucks", [9, 10, 16, 23, 41, 42]),
    "Person": ("a traffic sign showing a person", [25, 27, 28]),
}
CELLS = {  # each concept's phrase, its column, and how the values that have it begin
    "Granules": ("a white blood cell with granules", "granularity", "yes"),
    "RedGranules": ("a white blood cell with red granules", "granule_colour", "red"),
    "Vacuoles": ("a white blood cell with vacuoles", "cytoplasm_vacuole", "yes"),
    "Big": ("a big white blood cell", "cell_size", "big"),
    "Round": ("a round white blood cell", "cell_shape", "round"),
    "Segmented": ("a white blood cell with a segmented nucleus", "nucleus_shape", "segmented"),
    "LargeNucleus": ("a white blood cell whose nucleus fills most of it", "nuclear_cytoplasmic_ratio", "high"),
    "LooseChromatin": ("a white blood cell with loose chromatin", "chromatin_density", "loosely"),
}
REVIEWS = {
    f"{verb} some {aspect.title()}": (phrase, aspect, value)
    for aspect, phrases in {
        "food": ("The food was good.", "The food was bad."),
        "service": ("The service was good.", "The service was bad."),
        "ambiance": ("The ambiance was good.", "The ambiance was bad."),
        "noise": ("The restaurant was quiet.", "The restaurant was noisy."),
    }.items()
    for verb, value, phrase in zip(("praises", "criticises"), ("Positive", "Negative"), phrases, strict=True)
}
TEST_CELLS, TEST_REVIEWS, FIT_REVIEWS = 150, 250, 600


def phrases_of(concepts):
    return {name: each[0] for name, each in concepts.items()}


def truth_of(frame, concepts):
    return pd.DataFrame(
        {
            name: frame[column].str.startswith(value).astype(float).where(frame[column].notna())
            for name, (_, column, value) in concepts.items()
        }
    )


def sample(path, count=None):
    return pd.read_csv(path).dropna(subset="label").sample(frac=1, random_state=0)[:count].reset_index(drop=True)


def figures(labels, truth):
    labels = labels[truth.columns]
    recalls = [(1 - abs(labels[truth == value] - value)).mean().fillna(0) for value in (0, 1)]  # 0 if none is filled
    balanced = sum(recalls) / 2
    return pd.DataFrame({"balanced accuracy": balanced, "filled": labels[truth.notna()].count() / truth.count()})


def measure(inputs, concepts, truth, **options):
    with tempfile.TemporaryDirectory() as folder:
        sheet, unasked = Path(folder, "check.xlsx"), truth.copy()
        before = cemap.label(inputs, phrases_of(concepts), sheet=sheet, **options)
        workbook = openpyxl.load_workbook(sheet)
        for row, name, _, _, answer, *_ in workbook["Check"].iter_rows(min_row=2):
            known, unasked.loc[row.value, name.value] = truth.loc[row.value, name.value], np.nan
            answer.value = None if np.isnan(known) else int(known)
        workbook.save(sheet)
        after = cemap.label(inputs, phrases_of(concepts), sheet=sheet, **options)
    table = pd.concat({"phrases alone": figures(before, truth), "checked": figures(after, unasked)}, axis=1)
    print(pd.concat([table, table.mean().to_frame("mean").T]).round(3).to_string())
    for title, labels in (("Before the checks", before), ("After", after)):
        print(f"{title}:", *labels.attrs["findings"]["warnings"], sep="\n  ")
    known = after[truth.columns].notna() & unasked.notna()
    right = (after[truth.columns] == unasked).to_numpy().sum() / known.to_numpy().sum()
    print(f"The sheet's estimate: {after.attrs['findings']['accuracy']}. On the unchecked cells: {right:.3f}")


def signs(folder, model):
    data = np.load(folder / "signs.npz")
    images, classes = data["images"][400:800], data["labels"][400:800]
    for concepts in (SIGNS, PICTOGRAMS):
        truth = pd.DataFrame({name: np.isin(classes, each[1]) for name, each in concepts.items()}, dtype=float)
        measure(images, concepts, truth, subject="a traffic sign", model=model)


def cells(folder, model):
    frame = sample(folder / "test.csv", TEST_CELLS)
    images = [folder / "test" / name for name in frame["img_name"]]
    measure(images, CELLS, truth_of(frame, CELLS), subject="a white blood cell", model=model)


def reviews(folder, model):
    frame = sample(folder / "test.csv", TEST_REVIEWS)
    measure(list(frame["text"]), REVIEWS, truth_of(frame, REVIEWS), model=model)


def explainers(folder, model):
    """Both are fitted on the same reviews, and audited on the people's labels of others."""
    network = runpy.run_path(str(folder / "model.py"))
    fit, test = sample(folder / "fit.csv", FIT_REVIEWS), sample(folder / "test.csv")
    from_phrases = cemap.label(list(fit["text"]), phrases_of(REVIEWS), model=model)
    for ontology in ("reviews.omn", None):
        for source, labels in (("the model's", from_phrases), ("the people's", truth_of(fit, REVIEWS))):
            given = network["build"](), list(fit["text"]), labels, ontology and folder / ontology, network["CLASSES"]
            explainer = cemap.fit(*given, preprocess=network["tokenizer"]())
            audit = explainer.audit(list(test["text"]), truth_of(test, REVIEWS)).to_dict()
            shown = {key: audit[key] for key in ("examples", "justified", "correct", "controls", "rules")}
            print(f"{ontology or 'Learned rules'}, {source} labels: {shown}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (signs, cells, reviews, explainers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("part", choices=parts)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", help="another labeller than the default")
    arguments = parser.parse_args()
    parts[arguments.part](arguments.folder, arguments.model)
    print(f"{time.process_time():.0f} s of CPU")
