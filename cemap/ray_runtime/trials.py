"""Running jobs as Ray Tune trials."""

import logging
import os
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import Any, Protocol, TypeVar

import ray
import torch
from ray import tune
from ray.exceptions import RayTaskError

from cemap.errors import CemapError
from cemap.progress import Advance, Progress
from cemap.ray_runtime.cluster import RETRIES, Cluster, Share, lost_workers
from cemap.ray_runtime.devices import claim_device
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
                # Sums round differently on another number of threads, so a resumed trial gets the CPUs it had before.
                share = partial(cluster.share, len(jobs), accelerated=accelerated)
                _retried(pending, share, advance, lambda job: calls.append(aside.submit(on_done, job)))
        else:
            progress.skipped(title)
        for call in calls:
            call.result()
    finally:
        aside.shutdown(cancel_futures=True)


def _retried(jobs: Sequence[J], share: Callable[[], Share], advance: Advance, on_done: Callable[[J], None]) -> None:
    """Tune's own retries pass over a trial whose actor dies while it is starting."""
    for _ in range(RETRIES + 1):
        watcher = _Watcher(jobs, advance, on_done)
        errors = _tune(jobs, share(), watcher)
        if watcher.mistakes:
            raise CemapError(watcher.mistakes[0])
        if fault := next((error for error in errors if isinstance(error, RayTaskError)), None):
            raise fault
        if not (jobs := list(watcher.left.values())):
            return
    raise lost_workers(errors[0])


def _tune(jobs: Sequence[Job], share: Share, watcher: "_Watcher") -> list[Exception]:
    os.environ.setdefault("RAY_AIR_NEW_OUTPUT", "0")  # the other reporter prints even with verbose=0
    os.environ.setdefault("TUNE_DISABLE_AUTO_CALLBACK_LOGGERS", "1")
    os.environ.setdefault("TUNE_DISABLE_SIGINT_HANDLER", "1")
    os.environ.setdefault("TUNE_WARN_EXCESSIVE_EXPERIMENT_CHECKPOINT_SYNC_THRESHOLD_S", "0")
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)
    trainable = tune.with_parameters(_trial, jobs=jobs, cpus=share.cpus)
    with tempfile.TemporaryDirectory(prefix="cemap-tune-") as scratch:  # trials make no checkpoints, so none is shared
        results = tune.Tuner(
            tune.with_resources(trainable, {"cpu": share.cpus, "gpu": share.gpus}),
            param_space={"job": tune.grid_search(list(range(len(jobs))))},
            tune_config=tune.TuneConfig(
                reuse_actors=True, trial_name_creator=lambda trial: jobs[trial.config["job"]].stage.folder.name
            ),
            run_config=tune.RunConfig(storage_path=scratch, verbose=0, callbacks=[watcher]),
        ).fit()
        return results.errors


def _trial(config: dict[str, int], jobs: Sequence[Job], cpus: int) -> None:
    job, start, start_cpu = jobs[config["job"]], time.perf_counter(), time.process_time()
    try:
        if job.stage.done:  # its last attempt died between finishing and saying so
            return
        job.stage.start()
        job.run(claim_device(cpus), lambda: tune.report({"mistake": ""}))
        times = {"seconds": time.perf_counter() - start, "cpu_seconds": time.process_time() - start_cpu}
        job.stage.note_work({"node": ray.get_runtime_context().get_node_id(), "gpus": ray.get_gpu_ids(), **times})
    except (CemapError, OSError) as error:  # raised here, it would reach the user inside Ray's tracebacks
        tune.report({"mistake": str(error)})


class _Watcher(tune.Callback):
    def __init__(self, jobs: Sequence[J], advance: Advance, on_done: Callable[[J], None]) -> None:
        self.left: dict[int, Any] = dict(enumerate(jobs))
        self.advance = advance
        self.on_done: Callable[[Any], None] = on_done
        self.mistakes: list[str] = []

    def __getstate__(self) -> dict[str, Any]:
        """Tune pickles its callbacks for a restore that is never made, and a progress bar's stream may not pickle."""
        return {}

    def on_trial_result(self, iteration: int, trials: Any, trial: Any, result: Any, **info: Any) -> None:
        if result.get("mistake"):
            self.mistakes.append(result["mistake"])
        else:
            self.advance(1)

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **info: Any) -> None:
        if not trial.last_result.get("mistake"):
            self.on_done(self.left.pop(trial.config["job"]))
