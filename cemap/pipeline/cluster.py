"""Joining the Ray cluster that a job was submitted to, or starting one that only this machine can reach."""

import logging
import os
import secrets
import signal
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import ray

from cemap.errors import CemapError

USAGE_CONFIG = "ray_bootstrap_config.yaml"


@dataclass(frozen=True)
class Share:
    """What each of several workers gets."""

    workers: int
    cpus: int
    gpus: float
    restarts: int = 0


class Cluster:
    """Ray starts when work first needs it, so a run with nothing left to do starts nothing."""

    def __init__(self, gpu_share: float = 0) -> None:
        self.gpu_share = gpu_share
        self._started = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._started:
            ray.shutdown()

    @property
    def is_shared(self) -> bool:
        """Whether this is a cluster that someone else started. `ray job submit` sets the variable."""
        return bool(os.environ.get("RAY_ADDRESS"))

    def connect(self) -> None:
        if ray.is_initialized():
            return
        self._started = True
        if self.is_shared:
            try:
                ray.init(logging_level=logging.ERROR, log_to_driver=False)
            except ConnectionError:
                raise CemapError("No Ray cluster answers at RAY_ADDRESS. Unset it to run on this machine.") from None
        else:
            start_private_ray()

    def share(self, tasks: int, *, accelerated: bool) -> Share:
        """One CPU for each worker, or more where there are fewer tasks than CPUs; and a part of a GPU, if any."""
        self.connect()
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        gpus = self.gpu_share if accelerated and any(node.get("GPU") for node in nodes) else 0
        usable = [node for node in nodes if node.get("CPU", 0) >= 1 and (node.get("GPU") or not gpus)]
        # Nodes come and go in a shared cluster. Elsewhere Ray would only print a warning for each restartable pool.
        restarts = 3 if self.is_shared else 0
        if not usable:  # an autoscaling cluster that has yet to add its workers
            return Share(1, 1, gpus, restarts)
        places = [min(int(node["CPU"]), int(node["GPU"]) * int(1 / gpus) if gpus else 2**31) for node in usable]
        workers = max(1, min(tasks, sum(places)))
        per_node = -(-workers // len(usable))
        cpus = max(1, min(int(node["CPU"]) for node in usable) // per_node) if accelerated and not gpus else 1
        return Share(workers, cpus, gpus, restarts)


def start_private_ray(metrics_port: int | None = None) -> None:
    """Ray on loopback only, behind a fresh token, contacting nothing.

    Even with usage statistics off, Ray asks the cloud providers' metadata addresses where it is running, unless it
    finds a cluster launcher's file in the home folder. So it starts with a scratch home that holds one.
    """
    from ray._private import ray_constants

    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    ray_constants.ENABLE_RAY_CLUSTER = False  # this process read the variable when it imported Ray
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_AUTH_MODE", "token")
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    home = str(Path.home())
    scratch = tempfile.TemporaryDirectory(prefix="cemap-ray-")
    _SCRATCH_HOMES.append(scratch)
    (Path(scratch.name) / USAGE_CONFIG).write_text("{}")
    os.environ["HOME"] = scratch.name
    try:
        ray.init(
            address="local",
            include_dashboard=False,
            logging_level=logging.ERROR,
            log_to_driver=False,
            object_store_memory=512 * 2**20,  # workers exchange files, so little passes through it
            runtime_env={"env_vars": {"HOME": home}},
            _metrics_export_port=metrics_port,
        )
    finally:
        os.environ["HOME"] = home
    # Ray's own handler exits at once, with a stack dump, before Ray's processes have been ended.
    signal.signal(signal.SIGTERM, signal.default_int_handler)


# Ray reads the file some time after `ray.init` returns, so the folders last until this process ends.
_SCRATCH_HOMES: list[tempfile.TemporaryDirectory[str]] = []
