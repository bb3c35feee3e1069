"""`cemap.fit` from end to end, on a network whose weights are set to see the concepts of examples/digits.ttl."""

import random
import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image
from torch import nn
from torch.utils.data import Dataset

import cemap
from tests.custom import zoo

ONTOLOGY = Path(__file__).parents[2] / "examples" / "digits.ttl"
CONCEPTS = ["startsWith some Even", "endsWith some Even", "startsWith some High", "endsWith some High"]
FACTS = np.random.default_rng(0).random((240, 4)) < 0.5
WINS = (FACTS[:, 0] == FACTS[:, 1]) | (FACTS[:, 2] & FACTS[:, 3])
LABELS = dict(zip(CONCEPTS, FACTS.T, strict=True)) | {"Winner": WINS}
X = (0.2 + 0.6 * FACTS + np.random.default_rng(1).uniform(-0.1, 0.1, FACTS.shape)).astype(np.float32)


class Judge(nn.Module):
    def __init__(self):
        super().__init__()
        self.eyes, self.norm = nn.Linear(4, 4), nn.BatchNorm1d(4)
        self.eyes.load_state_dict({"weight": 20 * torch.eye(4), "bias": torch.full((4,), -10.0)})

    def forward(self, x):
        a, b, c, d = self.norm(self.eyes(x.view(len(x), 4))).T
        return torch.maximum(a * b, torch.minimum(c, d))


class Jittered(Dataset):
    def __len__(self):
        return 60

    def __getitem__(self, index):
        return X[index] + 0.01 * (random.random() + np.random.rand() + torch.rand(1).item()), WINS[index]


def test_files_to_true_reasons_and_back_from_a_bundle(tmp_path, caplog):
    for number, values in enumerate(X):
        Image.fromarray((values.reshape(2, 2) * 255).astype(np.uint8)).save(tmp_path / f"{number}.png")
    rows = [",".join([f"{n}.png", *map(str, FACTS[n]), str(WINS[n])]) for n in range(len(X))]
    (tmp_path / "labels.csv").write_text("\n".join([",".join(["file", "first", *CONCEPTS[1:], "Winner"]), *rows]))
    model = Judge()
    before = zoo.state(model)
    explainer = cemap.fit(
        model, tmp_path, tmp_path / "labels.csv", ontology=ONTOLOGY, outputs=["Winner"], concepts={"first": CONCEPTS[0]}
    )
    assert "-> startsWith some Even" in caplog.text

    files = [tmp_path / f"{number}.png" for number in range(12)]
    explanations = explainer.explain_batch(files)
    for explanation, facts, wins in zip(explanations, FACTS, WINS, strict=False):
        assert (explanation.verdict, explanation.output.holds) == ("justified", wins)
        assert [reading.concept for reading in explanation.observations] == CONCEPTS
        assert all(facts[CONCEPTS.index(c.concept)] == c.holds for c in explanation.justifications[0].observations)
    explainer.save(tmp_path / "bundle")
    assert zoo.state(model) == before
    for given in (model, Judge, lambda: nn.DataParallel(Judge())):
        assert cemap.load(tmp_path / "bundle", model=given).explain_batch(files) == explanations

    model.eyes.bias.data += 1
    with pytest.raises(cemap.CemapError, match="weights have changed"):
        explainer.explain(files[0])
    with pytest.raises(cemap.CemapError, match="weights are not those"):
        cemap.load(tmp_path / "bundle", model=model)


def test_two_runs_agree_and_leave_the_callers_random_state_alone():
    def fitted(model):
        labels = {name: LABELS[name][:60] for name in CONCEPTS[:1]}
        return cemap.fit(model, Jittered(), labels, ONTOLOGY, "Winner", layers=["eyes"]).explain_batch(X[:5])

    def states():
        return random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()

    first = fitted(Judge())
    random.random(), np.random.rand(), torch.rand(1)
    model, before = Judge(), states()
    with torch.inference_mode():
        assert fitted(model) == first
    assert states() == before


class TwoJudges(Judge):
    """Takes keywords, one of which goes around its layers, and returns a dictionary of independent probabilities."""

    def forward(self, first, second, weight):
        a, c, b, d = (self.norm(self.eyes(torch.cat([first, second], dim=1))) * weight[:, None]).T
        return {"scores": torch.stack([torch.minimum(a, b), torch.minimum(c, d)], dim=1).sigmoid()}


def test_dictionaries_to_several_labels_and_no_code_from_the_bundle(tmp_path, monkeypatch):
    inputs = {"first": X[:, [0, 2]], "second": X[:, [1, 3]], "weight": np.ones(len(X))}
    outputs = {"EvenPair": FACTS[:, 0] & FACTS[:, 1], "HighPair": FACTS[:, 2] & FACTS[:, 3]}
    labels = {name: LABELS[name] for name in CONCEPTS} | outputs

    def rows(table, part):
        return {name: values[part] for name, values in table.items()}

    (tmp_path / "judges.py").write_text("from tests.custom.test_fit import TwoJudges\n")
    explainer = cemap.fit(TwoJudges(), rows(inputs, slice(60)), rows(labels, slice(60)), ONTOLOGY, list(outputs))
    explainer.save(tmp_path / "bundle")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [*sys.path])
    with pytest.raises(cemap.CemapError, match="never imports code"):
        cemap.load("bundle")
    assert "TwoJudges" not in Path("bundle/manifest.json").read_text()
    explainer = cemap.load("bundle", model="judges:TwoJudges")

    for name, truths in outputs.items():
        explanations = explainer.explain_batch(rows(inputs, slice(60, 80)), output=name)
        assert [each.output.holds for each in explanations] == truths[60:80].tolist()
    audit = explainer.audit(rows(inputs, slice(60, None)), rows(labels, slice(60, None)))
    assert (audit.main_accuracy, audit.correct) == (1, 1)


def test_the_digits_example():
    example = runpy.run_path(str(ONTOLOGY.with_suffix(".py")))
    audit = example["main"](trained=12_000, labelled=150, audited=200)
    assert audit.correct > max(0.7, audit.controls["output_only"] + 0.2)
