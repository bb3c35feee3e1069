"""The bundle stage: a network with its chosen mappers and the ontology, scored on the test split."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cemap.explain.audit import audit
from cemap.explain.bundle import Bundle, write_bundle
from cemap.explain.explainer import Explainer
from cemap.explain.manifest import open_manifest, whole_manifest
from cemap.pipeline.plan import Plan
from cemap.pipeline.search import SearchJob, chosen_mappers
from cemap.pipeline.stages import RECIPES, Stage, key_of
from cemap.pipeline.tables import read_columns
from cemap.pipeline.train import NetworkJob, trained_network


@dataclasses.dataclass(frozen=True)
class Assembly:
    plan: Plan
    network: NetworkJob
    searches: Sequence[SearchJob]
    test: Stage
    folder: Path

    @property
    def key(self) -> str:
        mappers = [job.stage.manifest for job in self.searches]
        return key_of(
            RECIPES["bundle"], mappers, self.plan.ontology.fingerprint, self.plan.study.bundle.min_belief, self.test.key
        )

    @property
    def done(self) -> bool:
        manifest = whole_manifest(self.folder)
        return manifest is not None and manifest.origin.get("key") == self.key

    @property
    def audit(self) -> dict[str, Any]:
        return open_manifest(self.folder).audit

    def run(self) -> None:
        subject = self.network.subject
        mappers = tuple(mapper for job in self.searches for mapper in chosen_mappers(job.stage))
        origin = {"key": self.key, "domain": "buildings", "complexity": subject.complexity, "test": self.test.key}
        network = trained_network(self.network.stage)
        bundle = Bundle(network, mappers, self.plan.ontology, self.plan.study.bundle.min_belief, {}, origin)
        test = read_columns([self.test], ["input", subject.main_class, *self.plan.citable]).to_pylist()
        figures = audit(Explainer(bundle).explain_batch(row["input"] for row in test), test)
        write_bundle(dataclasses.replace(bundle, audit=figures), self.folder)
