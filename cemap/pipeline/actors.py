"""Writing the Parquet parts of several stages with one pool of Ray Data actors."""

import logging
import warnings
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import ray
from ray import cloudpickle
from ray.util.annotations import RayDeprecationWarning

from cemap.errors import CemapError
from cemap.pipeline.cluster import Share
from cemap.pipeline.progress import Advance
from cemap.pipeline.stages import Stage

# Built once in each actor; then called with one part's description, to write that part and return its row count.
Writer = Callable[[Any], int]


@dataclass(frozen=True)
class PartedStage:
    stage: Stage
    parts: Sequence[Any]
    record: Mapping[str, Any]


class PartActor:
    """Writes its own files: a separate write step would wait for the CPUs that the pool is holding."""

    def __init__(self, writer: Callable[[], Writer]) -> None:
        self.write = writer()

    def __call__(self, row: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"stage": row["stage"], "rows": self.write(cloudpickle.loads(row["part"])), "mistake": ""}
        except CemapError as error:  # raised here, it would reach the user inside Ray's tracebacks
            return {"stage": row["stage"], "rows": 0, "mistake": str(error)}


def write_parts(stages: Sequence[PartedStage], writer: Callable[[], Writer], share: Share, advance: Advance) -> None:
    """Finishes each stage as soon as its last part is written."""
    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    items = [{"stage": n, "part": cloudpickle.dumps(part)} for n, each in enumerate(stages) for part in each.parts]
    with warnings.catch_warnings(action="ignore", category=RayDeprecationWarning):  # max_restarts has no successor yet
        written = ray.data.from_items(items, override_num_blocks=len(items)).map(
            PartActor,
            fn_constructor_args=(writer,),
            compute=ray.data.ActorPoolStrategy(size=share.workers, max_tasks_in_flight_per_actor=2),
            num_cpus=share.cpus,
            num_gpus=share.gpus,
            max_restarts=share.restarts,
        )
    arrived: Counter[int] = Counter()
    for batch in written.iter_batches(batch_size=None, prefetch_batches=0):
        for number, rows, mistake in zip(batch["stage"], batch["rows"], batch["mistake"], strict=True):
            if mistake:
                raise CemapError(mistake)
            advance(int(rows))
            arrived[number] += 1
            if arrived[number] == len(stages[number].parts):
                stages[number].stage.finish(stages[number].record)
