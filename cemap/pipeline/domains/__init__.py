"""Each domain's own stages. Its module has the `Study` that its file is read as, and a `Domain`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cemap.pipeline.cluster import Cluster
from cemap.pipeline.progress import Progress
from cemap.pipeline.study import Study
from cemap.pipeline.subjects import Subject
from cemap.pipeline.tracking import Tracker


@dataclass(frozen=True)
class Workplace:
    run: Path
    cluster: Cluster
    progress: Progress
    tracker: Tracker


class Domain(Protocol):
    def __init__(self, path: Path, study: Study) -> None:
        """Checks all that it can, before any work starts."""

    def prepare(self, place: Workplace) -> list[Subject]: ...
