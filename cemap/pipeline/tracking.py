"""MLflow: a run for each main network and each mapper, logged from the driver out of finished stages."""

import logging
import os
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import quote

from cemap.errors import CemapError
from cemap.mapping.cells import parse_cell
from cemap.pipeline.pictures import draw_cell
from cemap.pipeline.results import CURVES, SCORES, method_name, read_results
from cemap.pipeline.search import SearchJob
from cemap.pipeline.stages import key_of
from cemap.pipeline.train import NetworkJob

DATABASE = "mlflow.db"
KEY = "cemap.key"  # the tag by which a second run knows what is already there


def tracking_uri(run: Path) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{quote(str(run / DATABASE))}"


class Tracker:
    def __init__(self, run: Path) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        from mlflow import MlflowClient
        from mlflow.exceptions import MlflowException

        logging.getLogger("mlflow").setLevel(logging.ERROR)
        served = tracking_uri(run).startswith("http")
        try:
            self._client = MlflowClient(tracking_uri(run))
            if experiment := self._client.get_experiment_by_name(run.name):
                self._experiment = experiment.experiment_id
                if experiment.lifecycle_stage == "deleted":
                    self._client.restore_experiment(self._experiment)
            else:
                artifacts = None if served else (run / "mlflow-artifacts").as_uri()
                self._experiment = self._client.create_experiment(run.name, artifacts)
        except MlflowException as error:
            raise CemapError(f"Cannot track in MLflow. Check MLFLOW_TRACKING_URI, or unset it. {error}") from None

    def log_network(self, job: NetworkJob) -> None:
        manifest = job.stage.manifest
        subject = {"complexity": job.subject.complexity, "main_class": job.subject.main_class, "purpose": "network"}
        curves = {f"epoch_{name}": [epoch[name] for epoch in manifest["epochs"]] for name in manifest["epochs"][0]}
        kept = min(manifest["epochs"], key=lambda epoch: epoch["val_loss"])
        scores = {name: [kept[name]] for name in ("val_loss", "val_accuracy")}
        settings = asdict(job.template) | asdict(job.training)
        self._log(key_of(manifest), job.subject.name, subject | settings, curves | scores, {})

    def log_mappers(self, job: SearchJob) -> None:
        settings = {name: getattr(job.protocol, name) for name in ("batch_size", "learning_rate", "patience")}
        space = {name: getattr(job.protocol, name) for name in ("operations", "nodes", "topology", "search_epochs")}
        for index, row in enumerate(read_results(job.stage).to_pylist()):
            # Curves have names of their own: MLflow shows a metric's last value, and the kept epoch is the best one.
            metrics = {f"epoch_{name.removesuffix('es')}": row.pop(name) for name in CURVES}
            metrics |= {name: [row.pop(name)] for name in SCORES}
            name = f"{job.subject.name} | {row['concept']} | {method_name(row)}, {row['architecture']}"
            pictures = {"cell.svg": draw_cell(parse_cell(row["cell"]))} if row["cell"] else {}
            self._log(f"{job.stage.key}-{index}", name, row | settings | (space if pictures else {}), metrics, pictures)

    @cached_property
    def _logged(self) -> set[str]:
        """The keys of whole runs. One that was cut short is deleted, to be logged again."""
        runs: list[Any] = []
        token = None
        while True:
            page = self._client.search_runs([self._experiment], f"tags.`{KEY}` LIKE '%'", page_token=token)
            runs += page
            if not (token := page.token):
                break
        for run in runs:
            if run.info.status != "FINISHED":
                self._client.delete_run(run.info.run_id)
        return {run.data.tags[KEY] for run in runs if run.info.status == "FINISHED"}

    def _log(
        self,
        key: str,
        name: str,
        parameters: Mapping[str, Any],
        metrics: Mapping[str, Sequence[float]],
        files: Mapping[str, str],
    ) -> None:
        from mlflow.entities import Metric, Param

        if key in self._logged:
            return
        now = int(time.time() * 1000)
        run = self._client.create_run(self._experiment, tags={KEY: key}, run_name=name).info.run_id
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
        self._logged.add(key)
