"""Writing the Parquet parts of several stages with one pool of Ray Data actors."""

import logging
import time
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray import cloudpickle
from ray.util.annotations import RayDeprecationWarning

from cemap.progress import Advance
from cemap.ray_runtime.cluster import Cluster, Share
from cemap.ray_runtime.retries import failure_in, outcome_of, with_retries
from cemap.stages import Stage, is_whole
from cemap.storage import Location

# Built once in each actor; then called with one part's file and its description, to write that file.
Writer = Callable[[Location, Any], None]


@dataclass(frozen=True)
class Part:
    rows: int
    description: Any


@dataclass(frozen=True)
class PartedStage:
    stage: Stage
    parts: Mapping[int, Part]  # by number: those that are still to be written
    record: Mapping[str, Any]

    @classmethod
    def resumed(cls, stage: Stage, parts: Sequence[Part], record: Mapping[str, Any]) -> "PartedStage":
        """Without the parts that an earlier attempt finished."""
        present = stage.folder.sizes()
        whole = {n for n in range(len(parts)) if stage.part(n).name in present and is_whole(stage.part(n))}
        return cls(stage, {n: part for n, part in enumerate(parts) if n not in whole}, record)


def rows_left(stages: Sequence[PartedStage]) -> int:
    return sum(part.rows for each in stages for part in each.parts.values())


class PartActor:
    """Writes its own files: a separate write step would wait for the CPUs that the pool is holding."""

    def __init__(self, writer: Callable[[int], Writer], cpus: int) -> None:
        self.write = writer(cpus)

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        start = time.process_time()
        outcome = outcome_of(lambda: self.write(*cloudpickle.loads(row.pop("work"))))
        return row | outcome | {"seconds": time.process_time() - start}


def write_parts(
    stages: Sequence[PartedStage],
    writer: Callable[[int], Writer],
    cluster: Cluster,
    advance: Advance,
    *,
    accelerated: bool,
) -> None:
    """`writer` is given its CPUs. Finishes each stage as soon as its last part is written."""
    left = {n: dict(each.parts) for n, each in enumerate(stages)}
    seconds: Counter[int] = Counter()
    handed_out: list[tuple[int, int]] = []

    def settle(number: int) -> None:
        if not left[number]:
            stages[number].stage.note_work({"cpu_seconds": seconds[number]})
            stages[number].stage.finish(stages[number].record)

    def note_written(number: int, part: int) -> None:
        advance(left[number].pop(part).rows)
        settle(number)

    def attempt() -> None:
        for number, part in handed_out:  # An actor may have died between writing a part and saying so.
            if part in left[number] and is_whole(stages[number].stage.part(part)):
                note_written(number, part)
        handed_out[:] = [(number, part) for number, parts in left.items() for part in parts]
        items = [
            {"stage": n, "part": k, "work": cloudpickle.dumps((stages[n].stage.part(k), left[n][k].description))}
            for n, k in handed_out
        ]
        for row in _written(items, writer, cluster.share(len(items), accelerated=accelerated)) if items else ():
            if failure := failure_in(row):
                raise failure
            seconds[row["stage"]] += row["seconds"]
            note_written(row["stage"], row["part"])

    for number in left:
        settle(number)
    with_retries(attempt)


def _written(items: list[dict[str, Any]], writer: Callable[[int], Writer], share: Share) -> Iterator[dict[str, Any]]:
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.CRITICAL)
    with warnings.catch_warnings(action="ignore", category=RayDeprecationWarning):  # max_restarts has no successor yet
        written = ray.data.from_items(items, override_num_blocks=len(items)).map(
            PartActor,
            fn_constructor_args=(writer, share.cpus),
            compute=ray.data.ActorPoolStrategy(size=share.workers, max_tasks_in_flight_per_actor=2),
            num_cpus=share.cpus,
            num_gpus=share.gpus,
            max_restarts=0,  # an actor whose node is gone would wait for it to come back
        )
    for batch in written.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        yield from batch.to_pylist()  # type: ignore[union-attr]
