"""Studies of a user's own model. Parts and trials run in this process; tests/study takes them through Ray."""

import csv
import json
import pickle
import shutil
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch
from PIL import Image

import cemap
from cemap.cli import main
from cemap.domains.custom.study import Domain
from cemap.errors import CemapError
from cemap.mapping.config import QUICK
from cemap.progress import Progress
from cemap.storage import Location
from cemap.study import run
from cemap.study.domain import RunContext
from cemap.study.settings import read_study
from cemap.study.stages import extract
from cemap.study.tracking.tracker import Tracker, tracking_uri
from tests import lights
from tests.conftest import DATA
from tests.data.lights_model import trained
from tests.without_ray import run_trials, write_parts

pytestmark = pytest.mark.filterwarnings("ignore:The audit will rest")

COUNT = 250
IMAGES, LABELS, _ = lights.pictures(COUNT, seed=0)
LIT = np.column_stack([LABELS[concept] for concept in lights.CONCEPTS])
BRIGHTNESS = IMAGES.max(axis=(1, 2)).astype(np.float32) / 255
STUDY = """
[data]
domain = "custom"
inputs = "images"
labels = "labels.csv"
ontology = "lights.ttl"

[model]
factory = "net:Lights"
weights = "weights.pt"
outputs = ["Go"]

[bundle.mappers]
searches = []
epochs = 3
local_epochs = 2
learning_rate = 0.1
baselines = { a = [] }
"""


class Steps(Progress):
    def __init__(self):
        self.done = []

    def step(self, title, total, unit):
        self.done.append(title)
        return nullcontext(lambda _: None)


@pytest.fixture(scope="module", autouse=True)
def without_ray():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        patch.setattr(extract, "write_parts", write_parts)
        patch.setattr(run, "run_trials", run_trials)
        yield


def make_project(folder):
    """Its labels are in another order than its files."""
    (folder / "images").mkdir()
    for index, image in enumerate(IMAGES):
        Image.fromarray(image).save(folder / "images" / f"{index}.png")
    rows = [f"{index}.png;{';'.join(map(str, LIT[index]))};{LABELS['Go'][index]}" for index in range(COUNT)]
    (folder / "labels.csv").write_text("\n".join(["file;Red;Green;has some Blue;Go", *rows]))
    shutil.copy(lights.ONTOLOGY, folder)
    shutil.copy(DATA / "lights_model.py", folder / "net.py")
    torch.save(trained().state_dict(), folder / "weights.pt")
    (folder / "study.toml").write_text(STUDY)
    return folder


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("a project"))
    return Path(run.run_study(project / "study.toml", str(project / "run"), Progress()).path)


@pytest.fixture
def project(tmp_path, finished, monkeypatch):
    """A copy with the finished run in it. It logs to the first one's database, since making one is slow."""
    monkeypatch.setattr(run, "Tracker", lambda *arguments: Tracker(Location.of(finished), tmp_path.name))
    return shutil.copytree(finished.parent, tmp_path / "project")


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def again(project):
    steps = Steps()
    run.run_study(project / "study.toml", str(project / "run"), steps)
    return steps.done


def subject_of(project):
    study = project / "study.toml"
    return Domain(study, read_study(study)).prepare(RunContext(Location.of(project / "run"), None, Progress(), None))[0]


def activations_key(project):
    subject = subject_of(project)
    return extract.Extraction(
        subject.network, False, subject.splits["test"], subject.layers.all, Location.of(project)
    ).stage.key


def command(capsys, *arguments):
    capsys.readouterr()
    status = main(list(map(str, arguments)))
    printed = capsys.readouterr()
    return [json.loads(line) for line in printed.out.splitlines()] if status == 0 else printed.err


def check_commands(capsys, folder):
    """Explains each sample, and compares what the mappers saw with samples.csv."""
    bundle, model = folder / "bundles" / "study", ("--model", f"{folder.parent / 'net.py'}:Lights", "--json")
    with (folder / "samples.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert sorted(row["file"] for row in rows) == sorted(path.name for path in (folder / "samples").iterdir())
    explanations = command(capsys, "explain", bundle, *(folder / "samples" / row["file"] for row in rows), *model)
    for row, explanation in zip(rows, explanations, strict=True):
        seen = {each["concept"]: str(round(each["probability"])) for each in explanation["observations"]}
        assert seen == {concept: row[concept] for concept in lights.CONCEPTS}
    (audit,) = command(capsys, "audit", bundle, *model)
    assert (audit["examples"], audit["main_accuracy"], audit["correct"]) == (len(rows), 1, 1)
    return rows


def test_a_study_of_images_can_be_explained_and_audited(finished, capsys):
    rows = check_commands(capsys, finished)
    assert len(rows) == COUNT // 5
    for row in rows:
        assert [row[concept] == "1" for concept in lights.CONCEPTS] == LIT[int(row["file"][:-4])].tolist()
        assert (finished / "samples" / row["file"]).read_bytes() == (
            finished.parent / "images" / row["file"]
        ).read_bytes()


def test_the_run_has_results_a_report_and_tracking(finished):
    from mlflow import MlflowClient

    results = [row for row in pq.read_table(finished / "results.parquet").to_pylist() if row["purpose"] == "bundle"]
    assert [row["concept"] for row in results if row["selected"]] == lights.CONCEPTS
    assert "something that is green" in (finished / "report.html").read_text()
    client = MlflowClient(tracking_uri(Location.of(finished)))
    runs = client.search_runs([client.get_experiment_by_name("run").experiment_id], "params.purpose = 'audit'")
    assert runs[-1].data.metrics["correct"] == 1


def as_vectors(project):
    np.save(project / "inputs.npy", BRIGHTNESS)
    edit(project / "study.toml", '"images"', '"inputs.npy"')


def as_pixels(project):
    np.save(project / "inputs.npy", IMAGES)
    edit(project / "study.toml", '"images"', '"inputs.npy"')
    edit(project / "study.toml", "[bundle.mappers]", "preprocess = { size = 16 }\n[bundle.mappers]")


def as_dictionaries(project, blue=LIT[:, 2].astype(int)):  # noqa: B008
    columns = {"x": list(BRIGHTNESS[:, :2]), "blue": blue, **LABELS}
    pq.write_table(pa.table(columns), project / "all.parquet")
    edit(project / "study.toml", '"images"', '"all.parquet"\ncolumns = ["x", "blue"]')
    edit(project / "study.toml", "labels.csv", "all.parquet")


@pytest.mark.parametrize("change", [as_vectors, as_pixels, as_dictionaries])
def test_other_inputs_than_image_files(project, change, capsys):
    change(project)
    again(project)
    assert len(check_commands(capsys, project / "run")) == COUNT // 5


def test_few_labels_are_still_audited(project):
    (project / "labels.csv").write_text("\n".join((project / "labels.csv").read_text().splitlines()[:31]))
    with pytest.warns(UserWarning, match="rest on 6 held-out inputs"):
        again(project)
    assert "prototype" in pq.read_table(project / "run" / "results.parquet")["method"].to_pylist()


def test_unlabelled_images_train_the_mappers_and_their_controls_unless_that_is_turned_off(project):
    def methods():
        again(project)
        rows = pq.read_table(project / "run" / "results.parquet").to_pylist()
        return {(row["purpose"], row["method"]) for row in rows if row["method"] in ("prototype", "semantic")}

    (project / "labels.csv").write_text("\n".join((project / "labels.csv").read_text().splitlines()[:41]))
    roles = ("bundle", "literal", "output_only", "untrained")
    assert methods() == {(role, method) for role in roles for method in ("prototype", "semantic")}
    edit(project / "study.toml", "[bundle.mappers]", "[bundle]\nfew_labels = false\n[bundle.mappers]")
    assert not methods()


def test_nothing_is_redone_for_the_same_model_and_data(project):
    torch.save({"epoch": 3, "state_dict": trained().state_dict()}, project / "weights.pt")
    assert again(project) == ["Check inputs"]


def test_a_retrained_model_is_explained_anew(project):
    model = trained()
    model.Head.weight.data.neg_(), model.Head.bias.data.neg_()
    torch.save(model.state_dict(), project / "weights.pt")
    with pytest.warns(UserWarning, match="agrees with the labels on only 0%"):
        assert again(project) == ["Check inputs", "Extract activations", "Bundle and audit"]
    explainer = cemap.load(project / "run" / "bundles" / "study", model=model)
    assert explainer.explain(IMAGES[LABELS["Go"]][0]).verdict == "contradicted"


def other_code(project):
    edit(project / "net.py", "x.amax(", "x.mean(")


def other_images(project):
    for path in (project / "images").iterdir():
        Image.open(path).rotate(90).save(path)


def other_preprocessing(project):
    edit(project / "study.toml", "[bundle.mappers]", "preprocess = { std = 0.9 }\n[bundle.mappers]")


@pytest.mark.parametrize("change", [other_code, other_images, other_preprocessing])
def test_activations_outlive_no_change_to_what_made_them(project, finished, change):
    assert activations_key(project) == activations_key(finished.parent)
    change(project)
    assert activations_key(project) != activations_key(finished.parent)


def test_a_worker_finds_the_model_from_another_folder(project, monkeypatch):
    monkeypatch.chdir(project.parent)
    saved = subject_of(project.relative_to(project.parent)).network
    code = "import pickle, sys; print(pickle.load(sys.stdin.buffer).load().fingerprint)"
    worker = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps(saved), cwd=DATA.parents[1], capture_output=True, check=True
    )
    assert (saved.factory, worker.stdout.decode().strip()) == ("project/net.py:Lights", saved.card.fingerprint)


def test_code_is_imported_only_where_it_is_named(project, capsys, monkeypatch):
    (project / "net.py").write_text("open('imported', 'w')")
    monkeypatch.chdir(project)
    sample = next((project / "run" / "samples").iterdir())
    for arguments in (["explain", "run/bundles/study", sample], ["audit", "run/bundles/study"]):
        assert "--model" in command(capsys, *arguments)
    assert main(["report", "run"]) == 0
    assert not (project / "imported").exists()


def test_a_damaged_image_is_named(project):
    (project / "images" / "101.png").write_bytes(b"words")
    with pytest.raises(CemapError, match=r"101\.png: This is not an image"):
        again(project)


@pytest.mark.parametrize(("checked_first", "name"), [(COUNT, "Row 101 of the inputs"), (8, r"101\.npz")])
def test_an_input_that_the_model_fails_on_is_named(project, monkeypatch, checked_first, name):
    monkeypatch.setattr("cemap.fitting.problem.MOST_ROWS", checked_first)
    as_dictionaries(project, blue=np.where(np.arange(COUNT) == 101, 7, 0))
    with pytest.raises(CemapError, match=f"{name}: The model fails on an input, with IndexError"):
        again(project)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"weights.pt"', '"best.pt"', "model.weights: "),
        ('weights = "weights.pt"', "", "random weights"),
        ("net:Lights", "net:Light", "It defines: Lights, trained."),
        ('["Go"]', '["Goo"]', "Go"),
        ('["Go"]', '["Go"]\nlayers = ["head"]', "Did you mean 'Head'?"),
        ('["Go"]', '["Go"]\ntask = "regression"', "multilabel"),
        ("outputs =", "output =", "Did you mean outputs?"),
        ("[model]", 'concepts = { Rde = "has some Red" }\n[model]', "which [data.concepts] names"),
        ("[model]", '[comparison]\nconcepts = { Go = ["Red"] }\n[model]', "Lower comparison.train"),
    ],
)
def test_mistakes_are_named_before_any_work(project, capsys, old, new, message):
    edit(project / "study.toml", old, new)
    assert message in command(capsys, "run", project / "study.toml", "--out", project / "other")
    assert not (project / "other").exists()


def test_the_template_has_the_search_of_fit(tmp_path):
    assert main(["init", "custom", str(tmp_path)]) == 0
    assert read_study(tmp_path / "custom.toml").bundle.mappers == QUICK
