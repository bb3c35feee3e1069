"""Joining the Ray cluster that a job was submitted to, or starting one that only this machine can reach."""

import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Self

import ray
from ray.exceptions import RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from cemap.errors import CemapError
from cemap.ray_runtime.loopback import start_private_ray
from cemap.storage import Location

APPLE_CHIP = re.compile(r"accelerator_type:M\d(-Pro|-Max|-Ultra)?")  # the name of such a node's resource


@dataclass(frozen=True)
class Share:
    """What each of several workers gets."""

    workers: int
    cpus: int
    gpus: float


class Cluster:
    """Ray starts when work first needs it, so a run with nothing left to do starts nothing."""

    def __init__(self, gpu_share: float = 0, cpus: int | None = None, shared_file: Location | None = None) -> None:
        """Every node must be able to see the `shared_file`."""
        self.gpu_share, self.cpus, self._shared_file = gpu_share, cpus, shared_file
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
            if self._shared_file:
                self.check_workers(partial(_require_visible, self._shared_file))
        else:
            start_private_ray()

    def check_workers(self, check: Callable[[], None]) -> None:
        """Calls it on every node that may be given work."""
        if not self.is_shared:
            check()
            return
        self.connect()
        task = ray.remote(num_cpus=0)(lambda: check())  # Ray takes only a plain function
        calls = {
            node["NodeManagerHostname"] + f" ({node['NodeID'][:8]})": task.options(
                scheduling_strategy=NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
            ).remote()
            for node in ray.nodes()
            if node["Alive"] and node["Resources"].get("CPU")
        }
        for node, call in calls.items():
            try:
                ray.get(call)
            except RayTaskError as error:
                raise CemapError(f"On the cluster's node {node}: {error.cause}") from None
            except RayError:  # the node has gone, and so will get no work
                continue

    def share(self, tasks: int, *, accelerated: bool) -> Share:
        """One CPU for each worker, or more where there are fewer tasks than CPUs; and a part of a GPU, if any."""
        self.connect()
        nodes = [_without_apple_gpu(node["Resources"]) for node in ray.nodes() if node["Alive"]]
        on_gpus = accelerated and self.gpu_share and any(node.get("GPU") for node in nodes)
        usable = [node for node in nodes if node.get("CPU", 0) >= 1 and (node.get("GPU") or not on_gpus)]
        cpus = self.cpus if accelerated and self.cpus else 1
        if not usable:  # an autoscaling cluster that has yet to add its workers
            return Share(1, cpus, self.gpu_share if on_gpus else 0)
        if not (slots := [int(node["CPU"]) // cpus for node in usable if node["CPU"] >= cpus]):
            raise CemapError(f"No node has the {cpus} CPUs that resources.cpus asks for. Lower it.")
        workers = max(1, min(tasks, sum(slots)))
        if on_gpus:
            # Ray fills one GPU before it starts on the next. So a share grows until the workers need them all.
            cards, most = sum(int(node["GPU"]) for node in usable), int(1 / self.gpu_share)
            each = next((n for n in range(most, 1, -1) if _spread(usable, n, cpus, workers)), 1)
            return Share(min(workers, cards * each), cpus, self.gpu_share if each == most else 10_000 // each / 10_000)
        if accelerated and not self.cpus:
            cpus = max(1, min(int(node["CPU"]) for node in usable) // -(-workers // len(usable)))
        return Share(workers, cpus, 0)


def _spread(nodes: list[dict[str, float]], each: int, cpus: int, workers: int) -> bool:
    """Whether no GPU can stay idle, with so many workers to each."""
    counts = [(workers, sum(node["GPU"] for node in nodes)), *((node["CPU"] // cpus, node["GPU"]) for node in nodes)]
    return all(count > (cards - 1) * each for count, cards in counts)


def _without_apple_gpu(resources: dict[str, float]) -> dict[str, float]:
    """Ray counts a Mac's GPU, but cemap computes only on CUDA."""
    return resources | {"GPU": 0} if any(map(APPLE_CHIP.fullmatch, resources)) else resources


def _require_visible(file: Location) -> None:
    if not file.exists():
        raise CemapError(
            f"{file.parent} is not there. Mount it at the same path on every node, or use a URL such as s3://BUCKET/FOLDER."
        )
