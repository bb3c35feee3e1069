"""MLflow: a nested run for each main network, mapper and audit, and a model for each bundle, logged from the driver."""

import json
import logging
import os
import re
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from cemap.errors import CemapError
from cemap.mapping.cells import parse_cell
from cemap.stages import Stage, key_of
from cemap.storage import Location
from cemap.study.report.pictures import draw_cell
from cemap.study.results import CURVES, SCORES, method_name, read_results
from cemap.study.stages.search import SearchJob
from cemap.study.stages.surrogates import SurrogateJob
from cemap.study.subjects import Title
from cemap.study.tracking.experiments import FOLDER, missing_package, open_experiment, tracking_uri

# Tags: what an MLflow run logs, whether that belongs to the study as it now stands, and whether its files are missing.
KEY, CURRENT, INCOMPLETE = "cemap.key", "cemap.current", "cemap.files_missing"
PAIR, MODEL, PARENT = "cemap.pair", "cemap.model", "mlflow.parentRunId"
RETRIES = "MLFLOW_HTTP_REQUEST_MAX_RETRIES"
SETTINGS = ("batch_size", "learning_rate", "patience")
SEARCH_SETTINGS = ("operations", "nodes", "topology", "search_widths", "search_epochs", "width")


class Tracker:
    """Refuses at the start an MLflow that it cannot reach. Later trouble with MLflow never stops the study."""

    def __init__(self, run: Location, run_id: str, experiment_name: str | None = None) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
        from mlflow import MlflowClient

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        self._folder, self._run_id = run, run_id
        self._current: set[str] = set()
        self._failure = ""
        with _opening():
            self._client = MlflowClient(tracking_uri(run))
            experiment = open_experiment(self._client, run, experiment_name)
            self._experiment = experiment.experiment_id
            self._earlier = self._earlier_runs()
            self._has_models = self._server_has_models()
        self._runs = {key: run.info.run_id for key, run in self._earlier.items()}
        self._takes_files = True
        if package := missing_package(experiment):
            self._do_without_files(f"To write to {experiment.artifact_location}, it needs: pip install {package}")
        if experiment.name != (experiment_name or run.name):
            warnings.warn(
                f"The MLflow experiment {experiment_name or run.name} belongs to other work, so this run is tracked "
                f"in {experiment.name}. To choose the experiment, set tracking.experiment in the study file.",
                stacklevel=1,
            )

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

    def log_bundle(self, key: str, folder: Location) -> None:
        """As a model from the audit's run, which must have been logged."""
        log = self._log_model if self._has_models else self._log_model_as_files
        self._try(lambda: self._try_files(lambda: log(key, folder)))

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
        settings = {name: getattr(job.config, name) for name in SETTINGS}
        space = {name: getattr(job.config, name) for name in SEARCH_SETTINGS}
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

    def finish(self) -> None:
        """Call once everything has been logged, and the results are written."""
        self._try(self._mark_superseded)
        if self._failure:
            raise CemapError(
                f"The results are complete in {self._folder}, but MLflow lacks some of them. "
                f"Run the command again to log the rest. {self._failure}"
            )

    def _mark_superseded(self) -> None:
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
        return self._runs.get(key, "")  # There is none once MLflow has failed.

    def _try(self, log: Callable[[], object]) -> None:
        if self._failure:
            return
        try:
            log()
        except Exception as error:  # MLflow passes on the errors of whatever database or store lies behind it.
            self._failure = _cause(error)
            warnings.warn(f"MLflow has failed, and the study goes on without it. {self._failure}", stacklevel=1)

    def _try_files(self, log: Callable[[], None]) -> bool:
        """Files go to another place than figures do, which may fail alone."""
        try:
            if self._takes_files:
                log()
        except Exception as error:
            self._do_without_files(_cause(error))
        return self._takes_files

    def _do_without_files(self, cause: str) -> None:
        self._takes_files = False
        warnings.warn(f"MLflow gets no pictures or models until a later run can store them. {cause}", stacklevel=1)

    def _server_has_models(self) -> bool:
        from mlflow.exceptions import MlflowException

        try:
            self._client.search_logged_models([self._experiment], max_results=1)
        except MlflowException as error:
            if error.error_code != "ENDPOINT_NOT_FOUND":
                raise
            warnings.warn(
                "This MLflow server has no logged models, which came in MLflow 3. "
                "Each bundle is stored as the artifact `model` of its audit's run instead.",
                stacklevel=1,
            )
            return False
        return True

    def _log_model(self, key: str, folder: Location) -> None:
        from mlflow.entities import LoggedModelOutput

        client, run, tags = self._client, self._runs[key], {FOLDER: self._run_id, KEY: key}
        query = " and ".join(f"tags.`{tag}` = '{value}'" for tag, value in tags.items())
        for earlier in client.search_logged_models([self._experiment], query):
            if earlier.status == "READY":
                return
            client.delete_logged_model(earlier.model_id)
        model = client.create_logged_model(self._experiment, folder.name, run, tags)
        with _saved_model(folder, run_id=run, model_id=model.model_id) as saved:
            client.log_model_artifacts(model.model_id, saved)
        client.log_outputs(run, [LoggedModelOutput(model.model_id, 0)])
        client.finalize_logged_model(model.model_id, "READY")

    def _log_model_as_files(self, key: str, folder: Location) -> None:
        run = self._runs[key]
        if MODEL not in self._client.get_run(run).data.tags:
            with _saved_model(folder, run_id=run, artifact_path="model") as saved:
                self._client.log_artifacts(run, saved, "model")
            self._client.set_tag(run, MODEL, f"runs:/{run}/model")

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

    def _log(
        self,
        key: str,
        name: str,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, Sequence[float]],
        files: Mapping[str, str],
        tags: Mapping[str, str],
    ) -> None:
        self._current.add(key)
        if key in self._earlier:
            self._try(lambda: self._update_run(key, files, tags))
        else:
            self._try(lambda: self._create_run(key, name, parameters, metrics, files, tags))

    def _update_run(self, key: str, files: Mapping[str, str], tags: Mapping[str, str]) -> None:
        from mlflow.entities import RunTag

        run, before = self._runs[key], self._earlier[key].data.tags
        if changes := [RunTag(*tag) for tag in tags.items() - before.items()]:
            self._client.log_batch(run, tags=changes)
        if INCOMPLETE in before and self._log_files(run, files):
            self._client.delete_tag(run, INCOMPLETE)

    def _create_run(
        self,
        key: str,
        name: str,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, Sequence[float]],
        files: Mapping[str, str],
        tags: Mapping[str, str],
    ) -> None:
        from mlflow.entities import Metric, Param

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
        if not self._log_files(run, files):
            self._client.set_tag(run, INCOMPLETE, "true")
        self._client.set_terminated(run)

    def _log_files(self, run: str, files: Mapping[str, str]) -> bool:
        return all(self._try_files(partial(self._client.log_text, run, text, file)) for file, text in files.items())


@contextmanager
def _saved_model(folder: Location, **identity: Any) -> Iterator[str]:
    from mlflow.models import Model

    from cemap.pyfunc import save_model

    with tempfile.TemporaryDirectory() as scratch, folder.fetched() as bundle:
        save_model(bundle, Path(scratch, "model"), mlflow_model=Model(**identity))
        yield str(Path(scratch, "model"))


@contextmanager
def _opening() -> Iterator[None]:
    """MLflow's own retries are meant for rate limits, and would wait four minutes for a mistyped address."""
    impatient = RETRIES not in os.environ
    os.environ.setdefault(RETRIES, "2")
    try:
        yield
    except CemapError:
        raise
    except Exception as error:
        raise CemapError(f"Cannot track in MLflow. Check MLFLOW_TRACKING_URI, or unset it. {_cause(error)}") from None
    finally:
        if impatient:
            del os.environ[RETRIES]


def _cause(error: Exception) -> str:
    if "disk is full" in str(error) or "disk I/O error" in str(error):
        return "The disk that holds its database is full or failing. Free some space."
    without_password = re.sub(r"(?<=://)[^/@\s]*@", "", " ".join(str(error).split()))
    return f"{type(error).__name__}: {without_password[:500]}"
