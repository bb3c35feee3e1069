"""MLflow: a nested run for each main network, mapper and audit, and a model for each bundle, logged from the driver."""

import json
import logging
import os
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cemap.errors import CemapError
from cemap.mapping.cells import parse_cell
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study.report.pictures import draw_cell
from cemap.study.results import CURVES, SCORES, method_name, read_results
from cemap.study.stages.search import SearchJob
from cemap.study.stages.surrogates import SurrogateJob
from cemap.study.subjects import Title

DATABASE = "mlflow.db"
# Tags: the run folder that an MLflow run is from, what it logs, and whether that belongs to the study as it now stands.
FOLDER, KEY, CURRENT = "cemap.run", "cemap.key", "cemap.current"
PAIR, PARENT = "cemap.pair", "mlflow.parentRunId"
MODEL_TRAINING = {"mlflow.experimentKind": "custom_model_development"}  # else the UI opens on its pages for LLMs
SETTINGS = ("batch_size", "learning_rate", "patience")
SEARCH_SETTINGS = ("operations", "nodes", "topology", "search_widths", "search_epochs", "width")


def tracking_uri(run: Location) -> str:
    uri = os.environ.get("MLFLOW_TRACKING_URI", "")
    if run.store and not uri:
        raise CemapError(f"{run} cannot hold MLflow's database. Set MLFLOW_TRACKING_URI to a tracking server.")
    return uri or f"sqlite:///{quote(str(run / DATABASE))}"


@contextmanager
def _tracking() -> Iterator[None]:
    from mlflow.exceptions import MlflowException
    from sqlalchemy.exc import SQLAlchemyError

    try:
        yield
    except (MlflowException, SQLAlchemyError) as error:
        if "disk is full" in str(error) or "disk I/O error" in str(error):
            raise CemapError("Cannot write MLflow's database: its disk is full or failing. Free some space.") from None
        raise CemapError(f"Cannot track in MLflow. Check MLFLOW_TRACKING_URI, or unset it. {error}") from None


class Tracker:
    def __init__(self, run: Location, run_id: str) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        self._run_id = run_id
        self._current: set[str] = set()
        with _tracking():
            self._client = MlflowClient(tracking_uri(run))
            self._experiment = self._open_experiment(run)
            self._earlier = self._earlier_runs()
        self._runs = {key: run.info.run_id for key, run in self._earlier.items()}

    def log_network(self, stage: Stage, title: Title, settings: Mapping[str, Any]) -> None:
        manifest = stage.manifest
        curves = {f"epoch_{name}": [epoch[name] for epoch in manifest["epochs"]] for name in manifest["epochs"][0]}
        kept = min(manifest["epochs"], key=lambda epoch: epoch["val_loss"])
        scores = {name: [kept[name]] for name in ("val_loss", "val_accuracy")}
        self.log(key_of(manifest), title, "network", settings, curves | scores)

    def log_surrogate(self, job: SurrogateJob) -> None:
        figures = job.stage.manifest["surrogate"]["figures"]
        metrics = {name: [value] for name, value in figures.items() if isinstance(value, int | float)}
        metrics |= {"round_reward": figures["rewards"]} if "rewards" in figures else {}
        settings = {name: value for name, value in asdict(job.settings).items() if name != "edges"}
        self.log(job.stage.key, job.subject.title, job.method, settings, metrics)

    def log_audit(
        self, key: str, title: Title, audit: Mapping[str, Any], comparison: Sequence[Mapping[str, Any]]
    ) -> None:
        figures = {**audit, **{f"correct_{name}": value for name, value in audit["controls"].items()}}
        figures |= {f"{row['method']}_{name}": value for row in comparison for name, value in row.items()}
        metrics = {name: [value] for name, value in figures.items() if isinstance(value, int | float)}
        self.log(key, title, "audit", {}, metrics, {"audit.json": json.dumps(audit, indent=2)})

    @_tracking()
    def log_bundle(self, key: str, folder: Location) -> None:
        """As a model from the audit's run, which must have been logged."""
        from mlflow.entities import LoggedModelOutput
        from mlflow.models import Model

        from cemap.pyfunc import save_model

        client, run, tags = self._client, self._runs[key], {FOLDER: self._run_id, KEY: key}
        query = " and ".join(f"tags.`{tag}` = '{value}'" for tag, value in tags.items())
        for earlier in client.search_logged_models([self._experiment], query):
            if earlier.status == "READY":
                return
            client.delete_logged_model(earlier.model_id)
        model = client.create_logged_model(self._experiment, folder.name, run, tags)
        with tempfile.TemporaryDirectory() as scratch, folder.fetched() as bundle:
            save_model(bundle, Path(scratch, "model"), mlflow_model=Model(run_id=run, model_id=model.model_id))
            client.log_model_artifacts(model.model_id, str(Path(scratch, "model")))
        client.log_outputs(run, [LoggedModelOutput(model.model_id, 0)])
        client.finalize_logged_model(model.model_id, "READY")

    def log(
        self,
        key: str,
        title: Title,
        purpose: str,
        settings: Mapping[str, Any],
        metrics: Mapping[str, Sequence[float]],
        files: Mapping[str, str] | None = None,
    ) -> None:
        """One run about a main network as a whole."""
        about = {"complexity": title.complexity, "main_class": title.main_class, "purpose": purpose}
        name = title.name if purpose == "network" else f"{purpose.capitalize()} | {title.name}"
        self._log(key, name, {**about, **settings}, metrics, files or {}, {PARENT: self._group(title)})

    def log_mappers(self, job: SearchJob) -> None:
        if job.purpose not in ("comparison", "bundle"):  # the audit's run has what the controls scored
            return
        settings = {name: getattr(job.protocol, name) for name in SETTINGS}
        space = {name: getattr(job.protocol, name) for name in SEARCH_SETTINGS}
        for index, row in enumerate(read_results(job.stage).to_pylist()):
            # Curves have names of their own: MLflow shows a metric's last value, and the kept epoch is the best one.
            metrics = {f"epoch_{name.removesuffix('es')}": row.pop(name) for name in CURVES}
            metrics |= {name: [row.pop(name)] for name in SCORES if row[name] is not None}
            name = f"{method_name(row)}, {row['architecture']} | {row['concept']} | {job.title.name}"
            pictures = {"cell.svg": draw_cell(parse_cell(row["cell"]))} if row["cell"] else {}
            if job.purpose == "comparison":
                tags = {PARENT: self._group(job.title, row["concept"]), PAIR: f"{job.title.name}/{row['concept']}"}
            else:
                tags = {PARENT: self._group(job.title, "The bundle's mappers")}
            parameters = row | settings | (space if pictures else {})
            self._log(f"{job.stage.key}-{index}", name, parameters, metrics, pictures, tags)

    @_tracking()
    def mark_superseded(self) -> None:
        """Call once everything has been logged."""
        for key, run in self._earlier.items():
            current = "true" if key in self._current else "false"
            if run.data.tags.get(CURRENT) != current:
                self._client.set_tag(run.info.run_id, CURRENT, current)
            if key not in self._current and PAIR in run.data.tags:
                self._client.delete_tag(run.info.run_id, PAIR)

    def _group(self, title: Title, member: str | None = None) -> str:
        """The run that a main network's runs nest under, or one within it."""
        if (key := key_of("group", title, member)) not in self._current:
            level = f", complexity {title.complexity}" if title.complexity else ""
            tags = {PARENT: self._group(title)} if member else {}
            self._log(key, member or title.main_class + level, {"purpose": "group"}, {}, {}, tags)
        return self._runs[key]

    def _open_experiment(self, run: Location) -> str:
        elsewhere = run.store or tracking_uri(run).startswith("http")
        artifacts = None if elsewhere else Path(run.path, "mlflow-artifacts").as_uri()
        if experiment := self._client.get_experiment_by_name(run.name):
            if experiment.lifecycle_stage == "deleted":
                self._client.restore_experiment(experiment.experiment_id)
            if artifacts in (None, experiment.artifact_location):
                return experiment.experiment_id
            # Its pictures would go to where the folder used to be, and MLflow cannot change that.
            self._client.rename_experiment(
                experiment.experiment_id, f"{run.name} (elsewhere, {experiment.experiment_id})"
            )
        return self._client.create_experiment(run.name, artifacts, MODEL_TRAINING)

    def _earlier_runs(self) -> dict[str, Any]:
        """The whole ones, by key. One that was cut short is deleted, to be logged again."""
        runs: list[Any] = []
        token = None
        while True:
            page = self._client.search_runs([self._experiment], f"tags.`{FOLDER}` = '{self._run_id}'", page_token=token)
            runs += page
            if not (token := page.token):
                break
        for run in runs:
            if run.info.status != "FINISHED":
                self._client.delete_run(run.info.run_id)
        return {run.data.tags[KEY]: run for run in runs if run.info.status == "FINISHED"}

    @_tracking()
    def _log(
        self,
        key: str,
        name: str,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, Sequence[float]],
        files: Mapping[str, str],
        tags: Mapping[str, str],
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        self._current.add(key)
        if key in self._earlier:
            if changes := [RunTag(*tag) for tag in tags.items() - self._earlier[key].data.tags.items()]:
                self._client.log_batch(self._runs[key], tags=changes)
            return
        now = int(time.time() * 1000)
        tags = {FOLDER: self._run_id, KEY: key, CURRENT: "true", **tags}
        run = self._runs[key] = self._client.create_run(self._experiment, tags=tags, run_name=name).info.run_id
        self._client.log_batch(
            run,
            [
                Metric(metric, value, now, step)
                for metric, values in metrics.items()
                for step, value in enumerate(values)
            ],
            [Param(parameter, str(value)) for parameter, value in parameters.items() if value is not None],
        )
        for file, text in files.items():
            self._client.log_text(run, text, file)
        self._client.set_terminated(run)
