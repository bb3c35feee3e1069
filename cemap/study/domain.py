"""Each domain's own stages. Its module has the `Study` that its file is read as, and a `Domain`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cemap.progress import Progress
from cemap.ray_runtime.cluster import Cluster
from cemap.storage import Location
from cemap.study.outline import Outline
from cemap.study.settings import Study
from cemap.study.subjects import Subject
from cemap.study.tracking.tracker import Tracker


@dataclass(frozen=True)
class RunContext:
    run: Location
    cluster: Cluster
    progress: Progress
    tracker: Tracker


class Domain(Protocol):
    def __init__(self, path: Path, study: Study) -> None:
        """Checks all that it can, before any work starts."""

    def prepare(self, place: RunContext) -> list[Subject]: ...

    def outline(self) -> Outline:
        """What `prepare` would do and give."""
