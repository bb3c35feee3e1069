"""Tracking in an MLflow that is shared with other work, or lacks something."""

import sys
from unittest.mock import MagicMock, patch

import pytest
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.protos.databricks_pb2 import ENDPOINT_NOT_FOUND

import cemap
from cemap.cli import main
from cemap.storage import Location
from cemap.study.subjects import Title
from cemap.study.tracking.experiments import open_experiment
from cemap.study.tracking.registry import download
from cemap.study.tracking.tracker import Tracker
from tests.conftest import DATA

pytestmark = pytest.mark.filterwarnings("ignore:The MLflow experiment")


@pytest.fixture(scope="module")
def database(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shared")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.chdir(folder)  # MLflow's default location for files is ./mlruns.
        yield MlflowClient(f"sqlite:///{folder}/team.db")


@pytest.fixture
def client(database, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", database.tracking_uri)
    return database


@pytest.fixture
def folder(tmp_path):
    return tmp_path / tmp_path.name


def track(folder, experiment=None, bundle=None):
    tracker = Tracker(Location.of(folder), folder.parent.name, experiment)
    tracker.log("key", Title("net", "Net"), "audit", {}, {"correct": [0.5]}, {"audit.json": "{}"})
    if bundle:
        tracker.log_bundle("key", Location.of(bundle))
    tracker.finish()


def audits(client, folder):
    query = f"tags.`cemap.run` = '{folder.parent.name}' and params.purpose = 'audit'"
    return client.search_runs([each.experiment_id for each in client.search_experiments()], query)


def files(client, run):
    return [each.path for each in client.list_artifacts(run.info.run_id)]


@pytest.mark.parametrize("deleted", [False, True])
def test_a_users_experiment_of_the_same_name_is_left_alone(client, folder, deleted):
    theirs = client.create_experiment(folder.name)
    client.create_run(theirs)
    if deleted:
        client.delete_experiment(theirs)

    def state():
        return vars(client.get_experiment(theirs)), len(client.search_runs([theirs], run_view_type=3))

    before = state()
    for _ in range(2):
        with pytest.warns(UserWarning, match="belongs to other work"):
            track(folder)
    assert state() == before
    assert len(audits(client, folder)) == 1


def test_folders_with_one_name_keep_apart_and_log_nothing_twice(client, tmp_path):
    folders = [tmp_path / owner / "digits" for owner in ("first", "second")]
    for each in folders * 2:
        track(each)
    for each in folders:
        (run,) = audits(client, each)
        assert run.info.artifact_uri.startswith(each.as_uri())
    assert audits(client, folders[0])[0].info.experiment_id == client.get_experiment_by_name("digits").experiment_id


def test_a_study_may_name_its_experiment(client, folder):
    theirs = client.create_experiment("the team's")
    client.create_run(theirs)
    track(folder, "the team's")
    assert audits(client, folder)[0].info.experiment_id == theirs
    client.delete_experiment(theirs)
    with pytest.raises(cemap.CemapError, match="is deleted"):
        track(folder, "the team's")


def test_without_logged_models_a_bundle_is_stored_with_its_audit(client, folder, stored_bundle, monkeypatch, tmp_path):
    def missing(*_, **__):
        raise MlflowException("404", ENDPOINT_NOT_FOUND)

    monkeypatch.setattr(MlflowClient, "search_logged_models", missing)
    with pytest.warns(UserWarning, match="no logged models"):
        track(folder, bundle=stored_bundle)
    (run,) = audits(client, folder)
    assert cemap.load(download(run.data.tags["cemap.model"], tmp_path / "fetched").folder)


def test_a_missing_package_is_named_at_the_start_and_figures_are_still_logged(client, folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "boto3", None)
    client.create_experiment(folder.name, "s3://bucket/artifacts")
    with pytest.warns(UserWarning, match="pip install boto3"):
        track(folder)
    assert audits(client, folder)[0].data.metrics == {"correct": 0.5}


def test_files_that_could_not_be_stored_are_stored_by_a_later_run(client, folder):
    folder.mkdir()
    (folder / "mlflow-artifacts").write_text("in the way")
    with pytest.warns(UserWarning, match="no pictures or models"):
        track(folder)
    (folder / "mlflow-artifacts").unlink()
    track(folder)
    (run,) = audits(client, folder)
    assert files(client, run) == ["audit.json"]


def test_an_mlflow_that_fails_midway_is_reported_only_at_the_end(client, folder):
    def gone(*_, **__):
        raise ConnectionError("http://me:secret@server is gone")

    tracker = Tracker(Location.of(folder), folder.parent.name)
    with patch.object(MlflowClient, "log_batch", gone), pytest.warns(UserWarning, match="goes on without it"):
        tracker.log("key", Title("net", "Net"), "audit", {}, {})
    with pytest.raises(cemap.CemapError, match=r"results are complete.* http://server is gone"):
        tracker.finish()
    track(folder)
    assert len(audits(client, folder)) == 1


def test_databricks_needs_an_absolute_name_and_gets_no_local_location(client, folder, monkeypatch, capsys):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks://profile")
    monkeypatch.setattr("cemap.study.run.Tracker", None)  # Nothing may be contacted.
    assert main(["run", str(DATA / "tiny.toml"), "--out", str(folder)]) == 2
    assert ('experiment = "/Users/' in capsys.readouterr().err, folder.exists()) == (True, False)
    workspace = MagicMock(tracking_uri="databricks", **{"get_experiment_by_name.side_effect": [None, MagicMock()]})
    open_experiment(workspace, Location.of(folder), "/Users/me/study")
    assert workspace.create_experiment.call_args.args[:2] == ("/Users/me/study", None)
