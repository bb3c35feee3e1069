"""The sheet of checks, and what the answers do. The labeller's scores are set here, so the truth is known."""

import json
import warnings

import numpy as np
import openpyxl
import pandas as pd
import pytest
from PIL import Image

import cemap
from cemap.errors import CemapError
from cemap.labelling.columns import EMPTY, Column
from cemap.labelling.images import ImageLabeller
from cemap.labelling.sheet import labels_from_sheet
from tests import lights

pytestmark = pytest.mark.filterwarnings("ignore:The labeller cannot tell")

COUNT = 240
IMAGES, LABELS, _ = lights.pictures(COUNT, seed=0)
TRUTH = {colour: LABELS[f"has some {colour}"] for colour in lights.COLOURS}
NOISE = np.random.default_rng(0).normal(size=(3, COUNT))
GOOD, SHIFTED, BLIND = 6 * TRUTH["Red"] - 3 + NOISE[0], 6 * TRUTH["Green"] + 1 + NOISE[1], 4 * NOISE[2]
PHRASES = {colour: f"a {colour.lower()} light" for colour in lights.COLOURS}


@pytest.fixture
def label(image_model, monkeypatch):
    def with_scores(scores=(GOOD, SHIFTED, BLIND), concepts=PHRASES, inputs=IMAGES, **options):
        monkeypatch.setattr(ImageLabeller, "scores", lambda *_: np.column_stack(scores))
        return cemap.label(inputs, concepts, model=image_model, **options)

    return with_scores


def answer(path, say=lambda name, row: "Yes" if TRUTH[name][row] else 0):
    workbook = openpyxl.load_workbook(path)
    asked = [(name.value, row.value, cell) for row, name, _, _, cell, *_ in workbook["Check"].iter_rows(min_row=2)]
    for name, row, cell in asked:
        cell.value = say(name, row)
    workbook.save(path)
    return [(name, row) for name, row, _ in asked]


def test_answers_override_the_labeller_set_its_thresholds_and_measure_it(label, tmp_path):
    before = label(sheet=(sheet := tmp_path / "check.xlsx"))
    asked = answer(sheet)
    assert len(asked) == len(set(asked)) == len(openpyxl.load_workbook(sheet)["Check"]._images) == 3 * 22
    saved = sheet.read_bytes()
    after = label(sheet=sheet)
    assert sheet.read_bytes() == saved
    assert all(after[name][row] == TRUTH[name][row] for name, row in asked)
    assert (before["Green"] == TRUTH["Green"]).mean() < 0.6 < 0.8 < (after["Green"] == TRUTH["Green"]).mean()
    assert labels_from_sheet(sheet).equals(after)
    found = after.attrs["findings"]
    assert before.attrs["findings"]["accuracy"] is None
    red = found["concepts"]["Red"]["accuracy"]
    assert red["share"] == 1
    assert red["interval"] == pytest.approx([red["of"] / (red["of"] + 1.96**2), 1], abs=1e-3)  # Wilson's
    assert ["'Blue'" in warning for warning in found["warnings"]] == [True]


def test_a_few_confident_mistakes_leave_a_good_column_filled():
    answers = np.array([0, 0, 0, 1, 1, 0, 1, 1, *[EMPTY] * COUNT])
    scores = np.r_[-8, -6, -3, -8, -7, 2, 3, 4, 2 * GOOD]
    column = Column.unchecked("Red", ("no", "yes"), scores[:, None]).answered(answers)
    assert (column.labels[8:] == TRUTH["Red"]).mean() > 0.9


def test_the_random_part_never_moves_a_threshold(label, tmp_path):
    before = label(sheet=(sheet := tmp_path / "check.xlsx"))
    _, names, parts, *rows = openpyxl.load_workbook(sheet)["Scores"].values
    place = list(zip(names, parts, strict=True)).index(("Red", "at random"))
    chosen = [row[0] for row in rows if row[place]]
    answer(sheet, lambda name, row: int(not TRUTH[name][row]) if name == "Red" and row in chosen else None)
    with pytest.warns(UserWarning, match="cannot tell 'Red' apart"):
        after = label(sheet=sheet)
    assert after["Red"].drop(chosen).equals(before["Red"].drop(chosen))
    assert (len(chosen), after.attrs["findings"]["accuracy"]["share"]) == (10, 0)


@pytest.mark.parametrize(
    ("scores", "said"),
    [
        ((GOOD, SHIFTED - 4), None),
        ((GOOD, NOISE[1] / 2), "cannot tell 'Green' apart: it is unsure"),
        ((GOOD, NOISE[1] - 6), "cannot tell 'Green' apart: wherever it is sure, it says 'no'"),
        ((GOOD, GOOD + NOISE[1] / 10), "cannot tell 'Red' from 'Green'"),
    ],
)
def test_a_phrase_that_cannot_be_told_apart_draws_a_warning(scores, said, label):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        label(scores, {"Red": "red", "Green": "green"})
    assert [said in str(each.message) for each in caught] == ([True] if said else [])


def test_a_table_of_ones_own_labels_is_matched_by_file(label, tmp_path):
    for number, image in enumerate(IMAGES[:3]):
        Image.fromarray(image).save(tmp_path / f"{number}.png")
    (tmp_path / "mine.csv").write_text("file;red\n2.png;no\n")
    table = label([[9, 9, 9]], {"Red": "red"}, tmp_path, checked=tmp_path / "mine.csv")
    assert table["Red"][[0, 2]].tolist() != [1, 1]
    assert (table["file"][2], table["Red"][2], table["labels_by"][2]) == (str(tmp_path / "2.png"), 0, "user")


def test_a_sheet_is_never_misread_or_lost(label, tmp_path):
    label(sheet=(sheet := tmp_path / "check.xlsx"))
    answer(sheet)
    with pytest.raises(CemapError, match="written for other inputs"):
        label(inputs=IMAGES[::-1], sheet=sheet)
    with pytest.warns(UserWarning, match="left as it is"):
        label((GOOD, SHIFTED, GOOD), sheet=sheet)
    pd.read_excel(sheet).to_csv(tmp_path / "check.csv", index=False)
    with pytest.raises(CemapError, match="has lost its scores"):
        labels_from_sheet(tmp_path / "check.csv")
    answer(sheet, lambda *_: "perhaps")
    with pytest.raises(CemapError, match="row 2: 'perhaps' is not an answer for 'Red'"):
        labels_from_sheet(sheet)
    pd.DataFrame(TRUTH).to_excel(mine := tmp_path / "mine.xlsx")
    assert labels_from_sheet(mine) == mine
    with pytest.raises(CemapError, match="not a sheet that cemap wrote"):
        label(sheet=mine)


def test_texts_stay_text_in_the_sheet(text_model, tmp_path):
    texts = ["=1+1", "good\x07 food", "0042"]
    cemap.label(texts, {"Good": "=good"}, model=text_model, sheet=tmp_path / "check.xlsx")
    rows = list(openpyxl.load_workbook(tmp_path / "check.xlsx")["Check"].iter_rows(min_row=2))
    assert {row[2].value for row in rows} == {"=1+1", "good  food", "0042"}
    assert {cell.data_type for row in rows for cell in row[1:4]} == {"s"}


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_fit_reads_the_sheet_and_the_bundle_names_the_labeller(label, tmp_path):
    label((GOOD, SHIFTED), {"Red": "red", "Green": "green"}, sheet=(sheet := tmp_path / "check.xlsx"))
    answer(sheet)
    cemap.fit(lights.network(), IMAGES, sheet, lights.ONTOLOGY, "Go", few_labels=False).save(tmp_path / "bundle")
    manifest = json.loads((tmp_path / "bundle" / "manifest.json").read_text())
    assert manifest["origin"]["labels_by"] == manifest["audit"]["labels_by"] == "model:tiny-clip"
    assert "model-labelled, by tiny-clip" in manifest["audit"]["summary"]
    assert manifest["audit"]["correct"] > 0.7
    explainer = cemap.load(tmp_path / "bundle", model=lights.network())
    truth = {name: values[:60] for name, values in TRUTH.items() if name != "Blue"}
    on_true_labels = explainer.audit(IMAGES[:60], truth).to_dict()
    assert (on_true_labels["labels_by"], on_true_labels["correct"] > 0.7) == (None, True)
