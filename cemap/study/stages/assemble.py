"""The bundle stage: a network with its chosen mappers, their controls and the ontology, audited on the test split."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import torch

from cemap.api.comparison import MethodFigures, compare
from cemap.bundle.bundle import Bundle, write_bundle
from cemap.bundle.manifest import Manifest, open_manifest, whole_manifest
from cemap.explain.reliance import FILES
from cemap.fitting.sequence import bundled
from cemap.progress import Progress
from cemap.ray_runtime.cluster import Cluster
from cemap.ray_runtime.trials import run_trials
from cemap.seeds import derive_seed
from cemap.stages import RECIPES, Stage, key_of
from cemap.storage import Location
from cemap.study.stages.audits import audit_dataset, with_reliance_from
from cemap.study.stages.search import SearchJob, chosen_mappers
from cemap.study.stages.surrogates import SurrogateJob, stored_inputs
from cemap.study.subjects import Subject

TITLE, UNIT = "Bundle and audit", "bundles"


@dataclass(frozen=True)
class Assembly:
    """As a job it fits the network's response, and audits. `write` then makes the bundle."""

    subject: Subject
    searches: Sequence[SearchJob]
    surrogates: Sequence[SurrogateJob]
    min_belief: float
    run_folder: Location
    steps: int = 1

    @property
    def folder(self) -> Location:
        return self.run_folder / "bundles" / self.subject.title.name

    @property
    def origin(self) -> dict[str, Any]:
        edits = {"edits": self.subject.edits.key} if self.subject.edits else {}
        return {**self.subject.origin, "test": self.subject.splits["test"].key, **edits}

    @cached_property
    def key(self) -> str:
        mappers = [job.stage.manifest for job in self.searches]
        attached = {name: hashlib.sha256(content).hexdigest() for name, content in self.subject.attachments.items()}
        parts = mappers, attached, [job.stage.manifest for job in self.surrogates]
        return key_of(RECIPES["bundle"], parts, self.subject.ontology.fingerprint, self.min_belief, self.origin)

    @cached_property
    def stage(self) -> Stage:
        return Stage.within(self.run_folder, "audit", self.subject.title.name, self.key)

    @property
    def done(self) -> bool:
        with self.folder.fetched() as folder:
            manifest = whole_manifest(folder)
        return manifest is not None and manifest.origin.get("key") == self.key

    @cached_property
    def manifest(self) -> Manifest:
        """Of the written bundle."""
        with self.folder.fetched() as folder:
            return open_manifest(folder)

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        subject = self.subject
        bundle = with_reliance_from(self._bundle(), [subject.splits["train"], subject.splits["validation"]])
        for name in bundle.attachments.keys() & FILES:
            (self.stage.folder / name).write_bytes(bundle.attachments[name])
        rows: Sequence[MethodFigures] = ()
        if bundle.surrogates.keys() - {"action_influence"}:
            train, test = (stored_inputs(subject.splits[part]) for part in ("train", "test"))
            rows = compare(bundle, train, test, subject.arena, derive_seed(subject.seed, "comparison"))
        figures = audit_dataset(bundle, subject.splits["test"], subject.edits).to_dict()
        self.stage.finish({"audit": figures, "comparison": rows})
        on_step()

    def write(self) -> None:
        found, bundle = self.stage.manifest, self._bundle()
        fitted = {name: (self.stage.folder / name).read_bytes() for name in found["files"].keys() & FILES}
        bundle = replace(bundle, attachments={**bundle.attachments, **fitted})
        write_bundle(replace(bundle, audit=found["audit"], comparison=tuple(found["comparison"])), self.folder)

    def _bundle(self) -> Bundle:
        mappers: dict[Any, Any] = {}
        for job in self.searches:
            mappers[job.purpose] = mappers.get(job.purpose, ()) + chosen_mappers(job.stage)
        subject, origin = self.subject, {"key": self.key, **self.origin}
        bundle = bundled(
            subject.network.load(), mappers, subject.ontology, self.min_belief, origin, subject.attachments
        )
        return replace(bundle, surrogates={job.method: job.load() for job in self.surrogates})


def assemble(assemblies: Sequence[Assembly], cluster: Cluster, progress: Progress) -> None:
    """One bundle is not worth starting a worker for."""
    pending = [assembly for assembly in assemblies if not assembly.done]
    if len(pending) != 1:
        run_trials(pending, cluster, progress, TITLE, UNIT, Assembly.write, accelerated=False)
        return
    with progress.step(TITLE, 1, UNIT) as advance:
        if not pending[0].stage.done:
            pending[0].run(torch.device("cpu"), lambda: None)
        pending[0].write()
        advance(1)
