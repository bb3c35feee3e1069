"""Running jobs as Ray Tune trials."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeVar

import ray
import torch
from ray import tune
from ray.exceptions import RayError, RayTaskError

from cemap.errors import CemapError
from cemap.progress import Advance, Progress
from cemap.ray_runtime.cluster import Cluster, Share
from cemap.ray_runtime.devices import claim_device
from cemap.ray_runtime.retries import failure_in, outcome_of, with_retries
from cemap.stages import Stage


class Job(Protocol):
    @property
    def stage(self) -> Stage: ...

    @property
    def steps(self) -> int: ...

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        """Fills the stage's folder and finishes the stage."""


J = TypeVar("J", bound=Job)


def run_trials(
    jobs: Sequence[J],
    cluster: Cluster,
    progress: Progress,
    title: str,
    unit: str,
    on_done: Callable[[J], None],
    *,
    accelerated: bool = True,
) -> None:
    """One trial for each job whose stage is not finished. `on_done` is called on the driver for every job, in turn."""
    finished = [job.stage.done for job in jobs]
    pending = [job for job, done in zip(jobs, finished, strict=True) if not done]
    # In a thread, since a trial waits for the driver after each of its steps.
    aside = ThreadPoolExecutor(1, "cemap-aside")
    calls: list[Future[None]] = [aside.submit(on_done, job) for job, done in zip(jobs, finished, strict=True) if done]
    try:
        if pending:
            with progress.step(title, sum(job.steps for job in pending), unit) as advance:
                watcher = _Watcher(pending, advance, lambda job: calls.append(aside.submit(on_done, job)))
                # Sums round differently on another number of threads, so a resumed trial gets the CPUs it had before.
                with_retries(lambda: _attempt(watcher, cluster.share(len(jobs), accelerated=accelerated)))
        else:
            progress.skipped(title)
        for call in calls:
            call.result()
    finally:
        aside.shutdown(cancel_futures=True)


def _attempt(watcher: "_Watcher", share: Share) -> None:
    watcher.failures.clear()
    errors = _tune(dict(watcher.left), share, watcher) + watcher.failures
    if final := next((error for error in errors if isinstance(error, CemapError | RayTaskError)), None):
        raise final
    if watcher.left:
        raise watcher.failures[0] if watcher.failures else RayError(*errors[:1])


def _tune(jobs: Mapping[int, Job], share: Share, watcher: "_Watcher") -> list[Exception]:
    os.environ.setdefault("RAY_AIR_NEW_OUTPUT", "0")  # the other reporter prints even with verbose=0
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    os.environ.setdefault("TUNE_DISABLE_SIGINT_HANDLER", "1")
    os.environ.setdefault("TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S", "0")
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    trainable = tune.with_parameters(_trial, jobs=jobs, cpus=share.cpus)
    with tempfile.TemporaryDirectory(prefix="cemap-tune-") as scratch:  # trials make no checkpoints, so none is shared
        results = tune.Tuner(
            tune.with_resources(trainable, {"cpu": share.cpus, "gpu": share.gpus}),
            param_space={"job": tune.grid_search(list(jobs))},
            tune_config=tune.TuneConfig(
                reuse_actors=True, trial_name_creator=lambda trial: jobs[trial.config["job"]].stage.folder.name
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0, callbacks=[watcher]),
        ).fit()
        return results.errors


def _trial(config: dict[str, int], jobs: Mapping[int, Job], cpus: int) -> None:
    tune.report({"outcome": outcome_of(lambda: _run(jobs[config["job"]], cpus))})


def _run(job: Job, cpus: int) -> None:
    if job.stage.done:  # Its last attempt died between finishing and saying so.
        return
    start, start_cpu = time.perf_counter(), time.process_time()
    job.stage.start()
    job.run(claim_device(cpus), lambda: tune.report({"outcome": None}))
    times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - start_cpu}
    job.stage.note_work({"node": ray.get_runtime_context().get_node_id(), "gpus": ray.get_gpu_ids(), **times})


class _Watcher(tune.Callback):
    def __init__(self, jobs: Sequence[J], advance: Advance, on_done: Callable[[J], None]) -> None:
        self.left: dict[int, Any] = dict(enumerate(jobs))
        self.advance = advance
        self.on_done: Callable[[Any], None] = on_done
        self.failures: list[Exception] = []

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore that is never made, and a progress bar's stream may not pickle."""
        return {}

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        if result["outcome"] is None:
            self.advance(1)
        elif failure := failure_in(result["outcome"]):
            self.failures.append(failure)
        else:
            self.on_done(self.left.pop(trial.config["job"]))
