"""Running jobs as Ray Tune trials."""

import logging
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Protocol, TypeVar

import torch
from ray import tune

from cemap.errors import CemapError
from cemap.pipeline.cluster import Cluster
from cemap.pipeline.devices import claim_device
from cemap.pipeline.progress import Advance, Progress
from cemap.pipeline.stages import Stage


class Job(Protocol):
    @property
    def stage(self) -> Stage: ...

    @property
    def steps(self) -> int: ...

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        """Fills the stage's folder and finishes the stage."""


J = TypeVar("J", bound=Job)


def run_trials(
    jobs: Sequence[J], cluster: Cluster, progress: Progress, title: str, unit: str, on_done: Callable[[J], None]
) -> None:
    """One trial for each job whose stage is not finished. `on_done` is called on the driver for every job."""
    pending = []
    for job in jobs:
        if job.stage.done:
            on_done(job)
        else:
            pending.append(job)
    if not pending:
        progress.skipped(title)
        return
    os.environ.setdefault("RAY_AIR_NEW_OUTPUT", "0")  # the other reporter prints even with verbose=0
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    os.environ.setdefault("TUNE_DISABLE_SIGINT_HANDLER", "1")
    os.environ.setdefault("TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S", "0")
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    with progress.step(title, sum(job.steps for job in pending), unit) as advance:
        share = cluster.share(len(pending), accelerated=True)
        trainable = tune.with_parameters(_trial, jobs=pending, cpus=share.cpus)
        watcher = _Watcher(advance, lambda index: on_done(pending[index]))
        with tempfile.TemporaryDirectory(dir=_stages_folder(pending[0]), prefix=".tune-") as storage:
            results = tune.Tuner(
                tune.with_resources(trainable, {"cpu": share.cpus, "gpu": share.gpus}),
                param_space={"job": tune.grid_search(list(range(len(pending))))},
                tune_config=tune.TuneConfig(
                    reuse_actors=True, trial_name_creator=lambda trial: pending[trial.config["job"]].stage.folder.name
                ),
                run_config=tune.RunConfig(
                    storage_path=storage,
                    verbose=0,
                    callbacks=[watcher],
                    failure_config=tune.FailureConfig(max_failures=1),
                ),
            ).fit()
            for error in [*results.errors, *watcher.errors]:
                cause = getattr(error, "cause", None)  # Ray wraps what a trial raised
                raise cause if isinstance(cause, CemapError | OSError) else error


def _stages_folder(job: Job) -> Path:
    folder = job.stage.folder.parent
    folder.mkdir(parents=True, exist_ok=True)
    return folder


def _trial(config: dict[str, int], jobs: Sequence[Job], cpus: int) -> None:
    job = jobs[config["job"]]
    job.stage.start()
    job.run(claim_device(cpus), lambda: tune.report({"steps": 1}))


class _Watcher(tune.Callback):
    def __init__(self, advance: Advance, on_done: Callable[[int], None]) -> None:
        self.advance = advance
        self.on_done = on_done
        self.errors: list[CemapError] = []

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore that is never made, and a progress bar's stream may not pickle."""
        return {}

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        self.advance(1)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        try:
            self.on_done(trial.config["job"])
        except CemapError as error:  # raising it here would end the other trials
            self.errors.append(error)
