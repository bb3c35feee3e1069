"""Each domain's own stages. Its module has the `Study` that its file is read as, and a `Domain`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from cemap.pipeline.cluster import Cluster
from cemap.pipeline.outline import Outline
from cemap.pipeline.progress import Progress
from cemap.pipeline.study import Study
from cemap.pipeline.subjects import Subject
from cemap.pipeline.tracking import Tracker
from cemap.storage import Location


@dataclass(frozen=True)
class Workplace:
    run: Location
    cluster: Cluster
    progress: Progress
    tracker: Tracker


class Domain(Protocol):
    def __init__(self, path: Path, study: Study) -> None:
        """Checks all that it can, before any work starts."""

    def prepare(self, place: Workplace) -> list[Subject]: ...

    def outline(self) -> Outline:
        """What `prepare` would do and give."""
