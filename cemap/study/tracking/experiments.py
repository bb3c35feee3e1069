"""Where a run is tracked: which MLflow, and which experiment. cemap alters no experiment that it did not make."""

import os
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlparse

from cemap.errors import CemapError
from cemap.stages import key_of
from cemap.storage import Location

if TYPE_CHECKING:
    from mlflow import MlflowClient
    from mlflow.entities import Experiment

DATABASE, ARTIFACTS = "mlflow.db", "mlflow-artifacts"  # in the run folder
FOLDER = "cemap.run"  # the tag that says which run folder an MLflow run is from
MODEL_TRAINING = {"mlflow.experimentKind": "custom_model_development"}  # else the UI opens on its pages for LLMs
# By an artifact location's scheme: the module that MLflow writes there with, and its package.
DRIVERS = {
    **dict.fromkeys(("s3", "r2", "b2"), ("boto3", "boto3")),
    "gs": ("google.cloud.storage", "google-cloud-storage"),
    "wasbs": ("azure.storage.blob", "azure-storage-blob"),
    "abfss": ("azure.storage.filedatalake", "azure-storage-file-datalake"),
}


def tracking_uri(run: Location) -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if run.store and not uri:
        raise CemapError(f"{run} cannot hold MLflow's database. Set MLFLOW_TRACKING_URI to a tracking server.")
    return uri or f"sqlite:///{quote(str(run / DATABASE))}"


def require_trackable(run: Location, name: str | None) -> None:
    """Checks what it can without contacting MLflow, or writing to the run folder."""
    if tracking_uri(run).partition(":")[0] == "databricks" and not (name or "").startswith("/"):
        raise CemapError(
            "On Databricks, an experiment is named by an absolute path in the workspace. "
            'In the study file, add a table [tracking] with experiment = "/Users/YOU/NAME".'
        )


def open_experiment(client: "MlflowClient", run: Location, name: str | None) -> "Experiment":
    """`name` is the study's choice, if it made one."""
    from mlflow.store.db.db_types import DATABASE_ENGINES

    uri = urlparse(client.tracking_uri)
    # A server or a workspace decides for itself where files go. A bare database would put them in ./mlruns.
    artifacts = _artifacts_in(run) if not run.store and uri.scheme.partition("+")[0] in DATABASE_ENGINES else None
    if Location.of(unquote(uri.path[1:])) == run / DATABASE:
        name = name or run.name
        found = client.get_experiment_by_name(name)
        if found and _is_another_folders(found, run):
            # The folder has moved, and MLflow cannot change where an experiment keeps its files.
            number = _restored(client, found).experiment_id
            client.rename_experiment(number, f"{name} (elsewhere, {number})")
    elif name:
        found = _found_or_made(client, name, None)
        if found.lifecycle_stage == "deleted":
            raise CemapError(f"The MLflow experiment {name} is deleted. Restore it, or change tracking.experiment.")
        return found
    name = name or run.name
    second_name = f"{name} ({key_of(str(run))[:8]})"
    if not client.get_experiment_by_name(second_name):
        found = _found_or_made(client, name, artifacts)
        if found.artifact_location == _artifacts_in(run):
            return _restored(client, found)
        if not _is_another_folders(found, run) and _may_join(client, found):
            return found
    return _restored(client, _found_or_made(client, second_name, artifacts))


def missing_package(experiment: "Experiment") -> str | None:
    """The one that MLflow needs to write this experiment's files."""
    if not (driver := DRIVERS.get(urlparse(experiment.artifact_location).scheme)):
        return None
    try:
        import_module(driver[0])
    except ImportError:
        return driver[1]
    return None


def _found_or_made(client: "MlflowClient", name: str, artifacts: str | None) -> "Experiment":
    from mlflow.exceptions import MlflowException

    if not client.get_experiment_by_name(name):
        try:
            client.create_experiment(name, artifacts, MODEL_TRAINING)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":  # Another run may have made it just now.
                raise
    experiment = client.get_experiment_by_name(name)
    assert experiment
    return experiment


def _restored(client: "MlflowClient", experiment: "Experiment") -> "Experiment":
    if experiment.lifecycle_stage == "deleted":
        client.restore_experiment(experiment.experiment_id)
    return experiment


def _artifacts_in(run: Location) -> str:
    return Path("/", run.path, ARTIFACTS).as_uri()


def _is_another_folders(experiment: "Experiment", run: Location) -> bool:
    """Whether cemap made it to keep its files in another run folder."""
    location = experiment.artifact_location
    return location.startswith("file:") and location.endswith(f"/{ARTIFACTS}") and location != _artifacts_in(run)


def _may_join(client: "MlflowClient", experiment: "Experiment") -> bool:
    """Not if it holds only other people's runs, since then it has this name by chance."""
    any_run = partial(client.search_runs, [experiment.experiment_id], max_results=1)
    return experiment.lifecycle_stage != "deleted" and bool(any_run(f"tags.`{FOLDER}` LIKE '%'") or not any_run())
