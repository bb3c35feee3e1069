"""The bundle stage: a network with its chosen mappers, their controls and the ontology, audited on the test split."""

import dataclasses
import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cemap.domains.surrogates.comparison import compare
from cemap.explain.bundle import Bundle, write_bundle
from cemap.explain.manifest import open_manifest, whole_manifest
from cemap.pipeline.audits import audit_dataset
from cemap.pipeline.search import SearchJob, chosen_mappers
from cemap.pipeline.stages import RECIPES, key_of
from cemap.pipeline.subjects import Subject
from cemap.pipeline.surrogates import SurrogateJob, stored_inputs
from cemap.seeds import derive_seed


@dataclasses.dataclass(frozen=True)
class Assembly:
    subject: Subject
    searches: Sequence[SearchJob]
    surrogates: Sequence[SurrogateJob]
    min_belief: float
    run_folder: Path

    @property
    def folder(self) -> Path:
        return self.run_folder / "bundles" / self.subject.title.name

    @property
    def origin(self) -> dict[str, Any]:
        edits = {"edits": self.subject.edits.key} if self.subject.edits else {}
        return {**self.subject.origin, "test": self.subject.splits["test"].key, **edits}

    @property
    def key(self) -> str:
        mappers = [job.stage.manifest for job in self.searches if job.purpose != "comparison"]
        attached = {name: hashlib.sha256(content).hexdigest() for name, content in self.subject.attachments.items()}
        parts = mappers, attached, [job.stage.manifest for job in self.surrogates]
        return key_of(RECIPES["bundle"], parts, self.subject.ontology.fingerprint, self.min_belief, self.origin)

    @property
    def done(self) -> bool:
        manifest = whole_manifest(self.folder)
        return manifest is not None and manifest.origin.get("key") == self.key

    @property
    def audit(self) -> dict[str, Any]:
        return open_manifest(self.folder).audit

    @property
    def comparison(self) -> tuple[dict[str, Any], ...]:
        return open_manifest(self.folder).comparison

    def run(self) -> None:
        subject = self.subject
        mappers: dict[Any, Any] = {}
        for job in self.searches:
            if job.purpose != "comparison":
                mappers[job.purpose] = mappers.get(job.purpose, ()) + chosen_mappers(job.stage)
        bundle = Bundle(
            network=subject.network.load(),
            mappers=mappers.pop("bundle"),
            ontology=subject.ontology,
            min_belief=self.min_belief,
            audit={},
            origin={"key": self.key, **self.origin},
            controls=mappers,
            attachments=subject.attachments,
            surrogates={job.method: job.load() for job in self.surrogates},
        )
        if bundle.surrogates.keys() - {"action_influence"}:
            train, test = (stored_inputs(subject.splits[part]) for part in ("train", "test"))
            rows = compare(bundle, train, test, subject.arena, derive_seed(subject.seed, "comparison"))
            bundle = dataclasses.replace(bundle, comparison=tuple(rows))
        figures = audit_dataset(bundle, subject.splits["test"], subject.edits).to_dict()
        write_bundle(dataclasses.replace(bundle, audit=figures), self.folder)
