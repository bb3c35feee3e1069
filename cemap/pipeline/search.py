"""The mappers stage: searches and fits for one compared concept, or for a group of a bundle's features."""

from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from pydantic import TypeAdapter

from cemap.explain.bundle import MAPPERS, read_mappers, write_mappers
from cemap.mapping.balance import balanced_rows
from cemap.mapping.design import Split, Splits, design_mappers, select
from cemap.mapping.mapper import Mapper, MapperCard
from cemap.mapping.protocol import Protocol
from cemap.networks.taps import Tap
from cemap.pipeline.datasets import HELD_OUT, StudyData
from cemap.pipeline.extract import Extraction
from cemap.pipeline.plan import Plan, Subject, slug
from cemap.pipeline.results import RESULTS, results_table
from cemap.pipeline.stages import Stage
from cemap.pipeline.tables import label_masks, read_activations, read_columns
from cemap.pipeline.train import NetworkJob
from cemap.seeds import derive_seed

GROUP = 4  # features that train together; fixed, so that results do not depend on the cluster


@dataclass(frozen=True)
class SearchJob:
    stage: Stage
    subject: Subject
    purpose: Literal["comparison", "bundle"]
    concepts: tuple[str, ...]
    taps: tuple[Tap, ...]
    protocol: Protocol
    sources: tuple[Extraction, ...]
    balanced: dict[str, int] | None  # the size of each set; without it, every example is used as it was drawn
    seed: int

    @property
    def steps(self) -> int:
        return self.protocol.steps

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        labels = read_columns([source.dataset for source in self.sources], ["id", "split", *self.concepts])
        examples = {part: self._examples(labels, part) for part in HELD_OUT}
        splits = Splits(**{part: self._split(table) for part, table in examples.items()})
        candidates = design_mappers(
            splits, self.taps, self.protocol, self.seed, device, calibrated=not self.balanced, on_step=on_step
        )
        chosen = select(candidates)
        pq.write_table(results_table(self.subject, self.purpose, candidates), self.stage.folder / RESULTS)
        pq.write_table(pa.concat_tables(examples.values()), self.stage.folder / "examples.parquet")
        write_mappers(self.stage.folder / MAPPERS, chosen)
        self.stage.finish({"protocol": asdict(self.protocol), "mappers": [asdict(mapper.card) for mapper in chosen]})

    def _examples(self, labels: pa.Table, part: str) -> pa.Table:
        table = labels.filter(pc.equal(labels["split"], HELD_OUT[part]))
        if not self.balanced:
            return table
        (concept,) = self.concepts
        seed = derive_seed(self.seed, concept, part)
        return table.take(balanced_rows(*label_masks(table, concept), self.balanced[part], seed))

    def _split(self, table: pa.Table) -> Split:
        stages = [source.stage for source in self.sources]
        activations = read_activations(stages, table["id"], [tap.name for tap in self.taps])
        return Split(activations, {concept: table[concept].to_numpy() for concept in self.concepts})


def extractions(network: NetworkJob, data: StudyData, run: Path, *concepts: str) -> tuple[Extraction, ...]:
    datasets = data.held_out(network.subject, *concepts)
    return tuple(Extraction(network.stage, dataset.stage, network.template.all_taps(), run) for dataset in datasets)


def search_jobs(plan: Plan, network: NetworkJob, data: StudyData, run: Path) -> Iterator[SearchJob]:
    subject, comparison, bundle = network.subject, plan.study.comparison, plan.study.bundle
    dense = network.template.dense_taps()

    def job(
        purpose: Literal["comparison", "bundle"],
        concepts: tuple[str, ...],
        taps: tuple[Tap, ...],
        protocol: Protocol,
        balanced: dict[str, int] | None,
    ) -> SearchJob:
        sources = extractions(network, data, run, *(concepts if balanced else ()))
        seed = derive_seed(network.seed, purpose)
        name = f"{subject.name}-{purpose}-{slug(concepts[0])}"
        inputs = [source.stage.key for source in sources]
        stage = Stage.within(run, "mappers", name, concepts, taps, protocol, inputs, balanced, seed)
        return SearchJob(stage, subject, purpose, concepts, taps, protocol, sources, balanced, seed)

    sizes = {part: getattr(comparison, part) for part in HELD_OUT}
    for concept in subject.compared:
        yield job("comparison", (concept,), dense, comparison.mappers, sizes)
    taps = dense if bundle.layers == "dense" else network.template.all_taps()
    for start in range(0, len(plan.citable), GROUP):
        yield job("bundle", tuple(plan.citable[start : start + GROUP]), taps, bundle.mappers, None)


def chosen_mappers(stage: Stage) -> tuple[Mapper, ...]:
    cards = TypeAdapter(list[MapperCard]).validate_python(stage.manifest["mappers"])
    return read_mappers(stage.folder / MAPPERS, cards)
