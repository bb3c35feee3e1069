"""A tiny study through real Ray, Blender and MLflow."""

import csv
import json
import os
import shutil
import signal
from collections import Counter
from functools import partial
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import ray
from filelock import FileLock

import cemap
from cemap.cli import main
from cemap.domains.buildings.catalogue import BUILDINGS_ONTOLOGY
from cemap.domains.buildings.renderer import SceneRenderer
from cemap.domains.buildings.scenes import Scene
from cemap.progress import Progress
from cemap.ray_runtime.actors import Part, PartedStage, write_parts
from cemap.ray_runtime.cluster import Cluster, start_private_ray
from cemap.ray_runtime.trials import run_trials
from cemap.stages import Stage
from cemap.storage import Location
from cemap.study.forecast import forecast
from cemap.study.run import run_study
from cemap.study.tables import decode_images
from tests.buildings_rules import classes_of
from tests.conftest import DATA
from tests.store import s3_store

STUDY = (DATA / "tiny.toml").read_text()


class Steps(Progress):
    def __init__(self):
        self.totals = {}

    def step(self, title, total, unit):
        self.totals[title] = total
        return super().step(title, total, unit)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        start_private_ray()
        try:
            run_study(DATA / "tiny.toml", str(folder := tmp_path_factory.mktemp("a run") / "tiny 100%"), Progress())
            yield folder
        finally:
            ray.shutdown()


@pytest.fixture
def rerun(run, tmp_path):
    """Runs another study in the finished folder and returns the work that it did. The folder is then put back."""
    shutil.copytree(run, tmp_path / "kept")

    def again(study):
        (tmp_path / "study.toml").write_text(study)
        steps = Steps()
        run_study(tmp_path / "study.toml", str(run), steps)
        return steps.totals

    yield again
    for path in run.iterdir():
        if path.is_dir():
            shutil.rmtree(path)
    shutil.copytree(tmp_path / "kept", run, dirs_exist_ok=True)


def rows(run, pattern):
    return [row for path in sorted(run.glob(pattern)) for row in pq.ParquetFile(path).read().to_pylist()]


def mlflow_runs(run):
    import mlflow

    from cemap.study.tracking.tracker import tracking_uri

    client = mlflow.MlflowClient(tracking_uri(Location.of(run)))
    return client, client.search_runs([client.get_experiment_by_name(run.name).experiment_id])


def test_examples_are_distinct_and_truly_labelled(run):
    examples = [row for row in rows(run, "stages/dataset/*/part-*") if "without" not in row]
    assert len(examples) > 162  # the five splits, and extra scenes with a statue
    assert len({row["id"] for row in examples}) == len({row["input"] for row in examples}) == len(examples)
    assert all(row["Commercial"] == ("Commercial" in classes_of(row["features"])) for row in examples)


def test_activations_come_from_examples_that_no_network_trained_on(run):
    splits = {row["id"]: row["split"] for row in rows(run, "stages/dataset/*/part-*")}
    extracted = {splits[row["id"]] for row in rows(run, "stages/activations/*/part-*")}
    assert extracted == {"mapper_train", "mapper_validation", "test"}


def test_the_comparison_has_balanced_separate_sets_and_every_design(run):
    used = rows(run, "stages/mappers/*-comparison-*/examples.parquet")
    assert len({row["id"] for row in used}) == len(used)
    halves = {"mapper_train": 20, "mapper_validation": 8, "test": 12}
    assert Counter((row["split"], row["has some Statue"]) for row in used) == {
        (split, holds): half for split, half in halves.items() for holds in (True, False)
    }
    results = [row for row in rows(run, "results.parquet") if row["purpose"] == "comparison"]
    assert Counter((row["method"], row["order"]) for row in results) == {
        ("darts", 1): 8,
        ("darts", 2): 8,
        ("manual", None): 8,
    }
    assert {row["layers"] for row in results} == {"dense1 dense2"}
    assert [row["selected"] for row in sorted(results, key=lambda row: row["val_loss"])] == [True] + [False] * 23


def test_each_mapper_is_an_mlflow_run_with_its_curves_and_cell(run, tmp_path):
    client, runs = mlflow_runs(run)
    mappers = [each for each in runs if each.data.params["purpose"] in ("comparison", "bundle")]
    assert sorted(each.data.metrics["test_loss"] for each in mappers) == pytest.approx(
        sorted(row["test_loss"] for row in rows(run, "results.parquet") if row["purpose"] in ("comparison", "bundle"))
    )
    searched = next(each for each in mappers if each.data.params["method"] == "darts")
    assert len(client.get_metric_history(searched.info.run_id, "epoch_val_loss")) == int(searched.data.params["epochs"])
    assert "epoch_search_val_loss" in searched.data.metrics
    picture = client.download_artifacts(searched.info.run_id, "cell.svg", str(tmp_path))
    labels = [text.text for text in ElementTree.parse(picture).findall("{*}text")]
    assert labels[1:5] == [word.split(":")[1].replace("_", " ") for word in searched.data.params["cell"].split()]
    assert [path.name for path in run.parent.iterdir()] == [run.name]


def test_one_filter_gives_one_pair_nested_under_its_network(run):
    client, (any_run, *_) = mlflow_runs(run)
    pair = client.search_runs([any_run.info.experiment_id], "tags.`cemap.pair` = 'commercial-c6/has some Statue'")
    (parent,) = {each.data.tags["mlflow.parentRunId"] for each in pair}
    names = client.get_run(parent).info.run_name, client.get_parent_run(parent).info.run_name
    assert (len(pair), *names) == (24, "has some Statue", "Commercial, complexity 6")


def test_a_dry_run_counts_what_the_run_did(run):
    steps = {step.title: step for step in forecast(DATA / "tiny.toml")}
    assert steps["Render"].count == len(rows(run, "stages/dataset/*/part-*"))
    assert steps["Extract activations"].count == len(rows(run, "stages/activations/*/part-*"))
    assert steps["Search: comparison"].count == sum(r["purpose"] == "comparison" for r in rows(run, "results.parquet"))
    trials = [folder for kind in ("network", "mappers", "audit") for folder in run.glob(f"stages/{kind}/*")]
    assert sum(step.trials for step in steps.values()) == len(trials)


def test_each_bundle_is_an_mlflow_model_of_its_audit(run, monkeypatch):
    import mlflow

    client, runs = mlflow_runs(run)
    models = {model.name: model for model in client.search_logged_models([runs[0].info.experiment_id])}
    assert sorted(models) == ["commercial-c6", "industrial-c6"]
    assert client.get_run(models["industrial-c6"].source_run_id).data.params["purpose"] == "audit"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    samples = sorted((run / "samples").iterdir())[:3]
    expected = [each.to_dict() for each in cemap.load(run / "bundles" / "industrial-c6").explain_batch(samples)]
    assert mlflow.pyfunc.load_model(models["industrial-c6"].model_uri).predict(samples) == expected


def test_a_bundle_scores_its_samples_as_the_run_reported(run):
    with (run / "samples.csv").open() as file:
        labels = list(csv.DictReader(file))
    assert sorted(row["file"] for row in labels) == sorted(path.name for path in (run / "samples").iterdir())
    explanations = cemap.load(run / "bundles" / "commercial-c6").explain_batch(
        run / "samples" / r["file"] for r in labels
    )
    results = [row for row in rows(run, "results.parquet") if row["purpose"] == "bundle" and row["selected"]]
    reported = {row["concept"]: row["test_loss"] for row in results if row["main_class"] == "Commercial"}
    assert len(reported) == 16
    for concept, loss in reported.items():
        p = np.array(
            [seen.probability for each in explanations for seen in each.observations if seen.concept == concept]
        )
        assert -np.log(np.where([row[concept] == "1" for row in labels], p, 1 - p)).mean() == pytest.approx(
            loss, abs=1e-3
        )


def test_a_second_run_does_nothing(run, rerun):
    def state():
        return len(mlflow_runs(run)[1]), {
            p: p.stat().st_mtime_ns for p in run.rglob("*.*") if "mlflow.db" not in p.name and p.name != ".lock"
        }

    before = state()
    assert rerun(STUDY) == {}
    assert state() == before


def test_a_changed_setting_redoes_only_what_depends_on_it(run, rerun):
    own = [run / "samples" / "mine.png", run / "bundles" / "commercial-c6" / "ontology" / "notes.txt"]
    for path in own:
        path.write_text("mine")
    first = (manifest := run / "bundles" / "commercial-c6" / "manifest.json").read_text()
    assert rerun(STUDY + "[bundle]\nmin_belief = 0.9") == {"Bundle and audit": 2}
    assert manifest.read_text() != first
    assert rerun(STUDY.replace("epochs = 3", "epochs = 4")) == {"Search for mappers": 10}
    assert manifest.read_text() == first  # written again from the first run's audit
    assert Counter(each.data.tags["cemap.current"] for each in mlflow_runs(run)[1])["false"] == 24 + 2  # and audits
    work = rerun(STUDY.replace(', "Industrial"', "").replace("filters = 4", "filters = 6"))
    assert list(work) == ["Train main networks", "Extract activations", "Search for mappers", "Bundle and audit"]
    assert [path.name for path in (run / "bundles").iterdir()] == ["commercial-c6"]
    assert [path.read_text() for path in own] == ["mine", "mine"]


def test_renaming_a_class_neither_renders_nor_trains(run, rerun, tmp_path):
    (tmp_path / "renamed.owl").write_text(BUILDINGS_ONTOLOGY.read_text("utf-8").replace("Hotel", "Hostel"), "utf-8")
    assert rerun(STUDY.replace("[data]", "[data]\nontology = 'renamed.owl'")) == {"Bundle and audit": 2}
    assert ",Hostel," in (run / "samples.csv").read_text()


def test_damaged_outputs_are_made_again_with_the_same_results(run, rerun):
    results, logged = rows(run, "results.parquet"), len(mlflow_runs(run)[1])
    part = next(run.glob("stages/dataset/*-mapper_validation-*/part-*"))
    images = part.read_bytes()
    for path in (
        part,
        *run.glob("stages/mappers/*-comparison-*/results.parquet"),
        *run.glob("bundles/ind*/manifest.json"),
    ):
        path.write_bytes(path.read_bytes()[:100])
    (run / "results.parquet").unlink()
    assert rerun(STUDY) == {"Render": 24, "Search for mappers": 10, "Bundle and audit": 1}
    assert part.read_bytes() == images
    assert rows(run, "results.parquet") == [pytest.approx(row, abs=1e-4) for row in results]
    assert len(mlflow_runs(run)[1]) == logged


def test_a_run_goes_on_in_an_object_store(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{tmp_path}/tracking.db")
    lost = (
        "stages/dataset/*-test-*/*",
        "stages/mappers/*-comparison-*/*",
        "stages/audit/ind*/*",
        "bundles/ind*/*",
        "rep*",
    )
    with s3_store() as url:
        place, steps = Location.of(url("run")), Steps()
        for path in run.rglob("*.*"):
            if path.is_file() and "mlflow" not in str(path.relative_to(run)) and not any(map(path.match, lost)):
                (place / path.relative_to(run).as_posix()).write_bytes(path.read_bytes())
        run_study(DATA / "tiny.toml", url("run"), steps)
        assert steps.totals == {"Render": 30, "Search for mappers": 10, "Bundle and audit": 1}
        found = (place / "results.parquet").parquet().read().to_pylist()
        assert found == [pytest.approx(row, abs=1e-6) for row in rows(run, "results.parquet")]
        (place / "report.html").unlink()
        assert main(["report", url("run")]) == 0
        assert b"DARTS-CM against the manual mappers" in (place / "report.html").read_bytes()


def test_work_whose_process_is_killed_is_done_again(run, tmp_path):
    def die_once(name):
        with (tmp_path / name).open("a") as attempts:
            attempts.write("x")
        if name.endswith("1") and (tmp_path / name).read_text() == "x":
            os.kill(os.getpid(), signal.SIGKILL)

    def write(file, number):
        die_once(f"part{number}")
        file.write_table(pa.table({"n": [number]}))

    def fit(stage, device, on_step):
        die_once(f"trial{stage.folder.name[0]}")
        stage.finish({})

    stages = [Stage.within(Location.of(tmp_path), "network", str(number), number) for number in range(3)]
    parted = PartedStage.resumed(stages.pop(), [Part(1, number) for number in range(2)], {})
    write_parts([parted], lambda cpus: write, Cluster(), lambda rows: None, accelerated=False)
    assert [part.parquet().read()["n"][0].as_py() for part in parted.stage.parts] == [0, 1]
    jobs, done = [SimpleNamespace(stage=stage, steps=1, run=partial(fit, stage)) for stage in stages], []
    run_trials(jobs, Cluster(), Progress(), "Fit", "fits", done.append)
    assert sorted(job.stage.folder.name[0] for job in done if job.stage.done) == ["0", "1"]
    assert [(tmp_path / name).read_text() for name in ("part1", "trial0", "trial1")] == ["xx", "x", "xx"]


def test_a_moved_run_still_reports_and_refills_mlflow(run, tmp_path):
    moved = shutil.copytree(run, tmp_path / run.name)
    steps = Steps()
    run_study(DATA / "tiny.toml", str(moved), steps)
    _, runs = mlflow_runs(moved)
    assert (steps.totals, len(runs)) == ({}, len(mlflow_runs(run)[1]))
    assert runs[0].info.artifact_uri.startswith(moved.as_uri())
    shutil.rmtree(moved / "stages")
    assert main(["report", str(moved)]) == 0
    assert (moved / "report.html").read_text() == (run / "report.html").read_text()


def test_the_command_ends_with_explanations_and_the_report_is_self_contained(run, capsys):
    assert main(["run", str(DATA / "tiny.toml"), "--out", str(run)]) == 0
    assert "samples/c6-test-" in capsys.readouterr().out
    assert main(["report", str(run)]) == 0
    page = (run / "report.html").read_text()
    assert page.count("<img") == page.count('src="data:image/') > page.count("data:image/svg") > 0
    assert "DARTS-CM order 2, 4 cells" in page


def test_a_run_leaves_a_busy_or_foreign_folder_alone(run, tmp_path):
    with FileLock(run / ".lock"), pytest.raises(cemap.CemapError, match="Another `cemap run`"):
        run_study(DATA / "tiny.toml", str(run), Progress())
    (tmp_path / "samples").mkdir()
    with pytest.raises(cemap.CemapError, match="would replace its samples"):
        run_study(DATA / "tiny.toml", str(tmp_path), Progress())


def test_workers_render_what_one_process_does(run, tmp_path, capsys):
    command = ["render", "--complexity", "4", "-n", "69", "--image-size", "32", "--out", str(tmp_path)]
    assert main(command) == 0
    assert "23 Commercial, 23 Industrial, 23 Residential" in capsys.readouterr().out
    manifest, table = json.loads((tmp_path / "_manifest.json").read_text()), pq.read_table(tmp_path).take([68, 3, 63])
    scenes = [Scene.from_json(text) for text in table["scene"].to_pylist()]
    np.testing.assert_array_equal(SceneRenderer(32, manifest["render_samples"]).render(scenes), decode_images(table))
    (tmp_path / "_manifest.json").rename(tmp_path / f"_unfinished-{manifest['key']}")  # as if interrupted
    (tmp_path / "part-00001.parquet").unlink()
    assert main(command) == 0
    assert "5/5 images" in capsys.readouterr().err
    assert main([*command, "--seed", "1"]) == 2
    assert "another data set" in capsys.readouterr().err
