"""`cemap.label` and `cemap label`, against the models' own forward passes."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

import cemap
from cemap.cli import main
from cemap.errors import CemapError
from cemap.labelling import likeness
from cemap.labelling.images import ImageLabeller
from cemap.labelling.plan import make_plan
from cemap.labelling.texts import TextLabeller
from tests import lights

pytestmark = pytest.mark.filterwarnings("ignore:The labeller cannot tell")  # the models are random

IMAGES = lights.pictures(40, seed=0)[0]
WORDS = ["the", "food", "service", "was", "good", "bad"]
TEXTS = [" ".join(np.random.default_rng(seed).choice(WORDS, 1 + seed % 9)) for seed in range(40)]
FOOD = {"Good": "the food was good.", "Bad": "the food was bad."}


def entailment_odds(folder, phrase):
    from transformers import AutoModelForSequenceClassification, AutoTokenizer

    model, tokenizer = AutoModelForSequenceClassification.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    chances = [model(**tokenizer(text, phrase, return_tensors="pt")).logits.softmax(1)[0, 1].item() for text in TEXTS]
    return np.divide(chances, np.subtract(1, chances))


def test_texts_get_the_entailment_models_verdicts(text_model):
    table = cemap.label(TEXTS, {**FOOD, "food": FOOD, "listed": list(FOOD.values())}, model=text_model)
    good, bad = (entailment_odds(text_model, phrase) for phrase in FOOD.values())
    np.testing.assert_array_equal(table["Good"], np.select([good > 3, good < 1 / 3], [1, 0], np.nan))
    assert table["Good"].nunique(dropna=False) == 3
    assert table["food"].fillna("").tolist() == np.select([good > 3 * bad, bad > 3 * good], list(FOOD), "").tolist()
    assert table["listed"].equals(table["food"].map(FOOD))
    assert set(table["labels_by"]) == {"model:tiny-nli"}


def test_a_blank_text_gets_no_label(text_model):
    assert cemap.label(["", " \n"], FOOD, model=text_model)[list(FOOD)].isna().all(axis=None)


def test_an_image_is_scored_against_the_bare_subject(image_model):
    from transformers import CLIPModel, CLIPProcessor

    images, phrases = list(map(Image.fromarray, IMAGES)), ["a light", "a red light", "a green light ."]
    given = CLIPProcessor.from_pretrained(image_model)(text=phrases, images=images, padding=True, return_tensors="pt")
    with torch.no_grad():
        logits = CLIPModel.from_pretrained(image_model)(**given).logits_per_image.numpy()
    labeller = make_plan(
        {"Red": phrases[1], "Green": phrases[2]}, False, subject="a light", model=image_model
    ).labeller()
    alone = np.concatenate([labeller.scores(vector[None]) for vector in labeller.read(images)])
    assert alone == pytest.approx(2 * (logits[:, 1:] - logits[:, :1] + 1), abs=1e-3)


def test_neighbours_are_averaged_as_defined(monkeypatch):
    monkeypatch.setattr(likeness, "ROWS_AT_ONCE", 7)
    vectors, scores = np.split(np.random.default_rng(0).normal(size=(30, 6)), [4], axis=1)
    unit = [each / np.linalg.norm(each) for each in vectors - vectors.mean(axis=0)]
    for row, found in enumerate(likeness.with_neighbours(scores, vectors)):
        nearest = sorted((unit[row] @ unit[other], other) for other in range(30) if other != row)[-5:]
        weights = {row: 1} | {other: 2 * max(cosine, 0) ** 2 for cosine, other in nearest}
        assert found == pytest.approx(np.average(scores[list(weights)], axis=0, weights=list(weights.values())))


def test_a_concept_may_be_a_folder_of_examples(image_model, tmp_path):
    random = np.random.default_rng(0)

    def plain(colours):
        return (200 * np.eye(3)[colours, None, None] + random.integers(0, 50, (len(colours), 16, 16, 3))).astype("u1")

    for colour, name in enumerate(("red", "green", "blue")):
        (tmp_path / name).mkdir()
        for number, image in enumerate(plain([colour] * 3)):
            Image.fromarray(image).save(tmp_path / name / f"{number}.png")
    colours, folders = np.arange(30) % 3, [tmp_path / name for name in ("red", "green", "blue")]
    table = cemap.label(plain(colours), {"Red": f"{tmp_path}/red", "colour": folders}, model=image_model)
    assert table["Red"].tolist() == (colours == 0).tolist()
    assert table["colour"].tolist() == ["red", "green", "blue"] * 10


@pytest.mark.parametrize(("kind", "step"), [(ImageLabeller, "_of_images"), (TextLabeller, "_log_odds")])
def test_an_interrupted_run_resumes(kind, step, image_model, text_model, monkeypatch):
    inputs, model = (IMAGES, image_model) if kind is ImageLabeller else (list(dict.fromkeys(TEXTS)), text_model)
    compute, batches = getattr(kind, step), []

    def interrupted_once(self, batch):
        batches.append(len(batch))
        if len(batches) == 2:
            raise KeyboardInterrupt
        return compute(self, batch)

    monkeypatch.setattr(kind, step, interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        cemap.label(inputs, {"Good": "good"}, model=model)
    resumed = cemap.label(inputs, {"Good": "good"}, model=model)
    assert cemap.label(inputs[::-1], {"Good": "good"}, model=model)[::-1].reset_index(drop=True).equals(resumed)
    assert batches[0] > 1
    assert sum(batches) - batches[1] == len(inputs)


def test_an_ontology_supplies_the_phrases(tmp_path):
    def phrases(concepts, of_texts, ontology, subject=None):
        plan = make_plan(concepts, of_texts, ontology=ontology, subject=subject)
        return {question.column: question.descriptions[0] for question in plan.questions}

    (signs := tmp_path / "signs.omn").write_text("""
        Prefix: : <http://example.org/signs#>
        Prefix: rdfs: <http://www.w3.org/2000/01/rdf-schema#>
        Ontology: <http://example.org/signs>
        Class: Red
        Class: S1 Annotations: rdfs:label "triangular traffic sign"
        Class: Danger EquivalentTo: Red and S1 SubClassOf: Caution
        Class: Caution
    """)
    found = phrases(None, False, signs, "a traffic sign")
    assert sorted(found.values()) == ["a traffic sign that is red", "triangular traffic sign"]
    assert phrases(["Red"], True, lights.ONTOLOGY) == {"Red": "This text has something that is red."}
    assert phrases({"Red": None, "Blue": "a blue light"}, False, lights.ONTOLOGY) == {
        "Red": "a photo that has something that is red",
        "Blue": "a blue light",
    }
    with pytest.raises(CemapError, match="'Redd' is not in the ontology"):
        phrases(["Redd"], False, lights.ONTOLOGY)


@pytest.mark.parametrize(
    ("inputs", "concepts", "said"),
    [
        (TEXTS, {"Good": " "}, "'Good' has an empty phrase"),
        (TEXTS, {"food": ["good", ""]}, "'food' has an empty phrase"),
        (TEXTS, {"food": ["good"]}, "two or more different phrases"),
        (TEXTS, ["good"], "a name and a phrase"),
        (TEXTS, {"Good": None}, "must be a phrase"),
        (TEXTS, {"good food": "a", "Good_food": "b"}, "all but the same name"),
        (TEXTS, {"=1+1": "a"}, "like a formula"),
        (TEXTS, {f"c{number}": "a" for number in range(201)}, "limit of 200"),
        (TEXTS, {"Good": "./"}, "only images can use"),
        (IMAGES, {"Red": "no/folder"}, "does not exist"),
        (IMAGES, FOOD, "not a model that compares images with texts"),
        ([], FOOD, "no inputs"),
        (["good", None], FOOD, "Row 1 of the inputs: The input must be a string"),
    ],
)
def test_a_mistake_is_named(inputs, concepts, said, text_model):
    with pytest.raises(CemapError, match=said):
        cemap.label(inputs, concepts, model=text_model)


def test_a_model_that_cannot_be_used_is_named(image_model, tmp_path, monkeypatch):
    with pytest.raises(CemapError, match="not an entailment model"):
        cemap.label(TEXTS, FOOD, model=image_model)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    for model in ("nobody/nothing", tmp_path / "absent", tmp_path):
        with pytest.raises(CemapError, match="Cannot load the model"):
            cemap.label(TEXTS, FOOD, model=model)
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(CemapError, match=r"cemap\[huggingface\]"):
        cemap.label(TEXTS, FOOD)


def test_a_models_own_code_is_never_run(text_model, tmp_path):
    folder = shutil.copytree(text_model, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": {"AutoConfig": "own.Config"}}))
    with pytest.raises(CemapError, match="brings its own code"):
        cemap.label(TEXTS, FOOD, model=folder)
    assert not (tmp_path / "ran").exists()


def test_the_command_writes_what_python_returns(text_model, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pd.DataFrame({"stars": 3, "Text": TEXTS}).to_csv("reviews.csv", sep=";", index=False)
    pd.DataFrame({"stars": 3, "Text": TEXTS}).to_parquet("reviews.parquet")
    (tmp_path / "reviews.txt").write_text("\r\n".join(TEXTS), "utf-8-sig", newline="")
    lines = [f'{name} = "{phrase}"' for name, phrase in FOOD.items()]
    (tmp_path / "concepts.toml").write_text("\n".join([f"model = '{text_model}'", *lines]), "utf-8-sig")
    expected = cemap.label(TEXTS, FOOD, model=text_model)
    for inputs in ("reviews.csv", "reviews.parquet", "reviews.txt"):
        assert main(["label", inputs, "concepts.toml", "--out", "labels.csv", "--json"]) == 0
        pd.testing.assert_frame_equal(pd.read_csv("labels.csv"), expected, check_dtype=False)
        assert json.loads(capsys.readouterr().out)["concepts"]["Good"]["empty"] == expected["Good"].isna().sum()
    assert main(["label", "reviews.txt", "concepts.toml", "--out", "reviews.csv"]) == 2
    assert "cemap did not write" in capsys.readouterr().err
    assert pd.read_csv("reviews.csv", sep=";")["Text"].tolist() == TEXTS
