"""The mappers stage: searches and fits for a group of concepts, either compared or bundled."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import torch
from pydantic import TypeAdapter

from cemap.explain.bundle import MAPPERS, read_mappers, write_mappers
from cemap.mapping.balance import balanced_rows
from cemap.mapping.design import design_mappers, select
from cemap.mapping.mapper import Mapper, MapperCard
from cemap.mapping.protocol import Protocol
from cemap.mapping.tasks import Split, Splits
from cemap.networks.taps import Tap
from cemap.pipeline.datasets import HELD_OUT, StudyData
from cemap.pipeline.extract import Extraction
from cemap.pipeline.plan import Plan, Subject, slug
from cemap.pipeline.render import contents_key
from cemap.pipeline.results import RESULTS, results_table
from cemap.pipeline.stages import Stage
from cemap.pipeline.tables import label_masks, read_activations, read_columns
from cemap.pipeline.train import NetworkJob
from cemap.seeds import derive_seed


@dataclass(frozen=True)
class SearchJob:
    stage: Stage
    subject: Subject
    purpose: Literal["comparison", "bundle"]
    concepts: tuple[str, ...]
    taps: tuple[Tap, ...]
    protocol: Protocol
    sources: dict[str, tuple[Extraction, ...]]  # by concept
    balanced: dict[str, int] | None  # the size of each set; without it, every example is used as it was drawn
    seed: int

    @property
    def steps(self) -> int:
        return self.protocol.steps

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        examples = self.examples()
        problems = [self.splits(table) for table in examples]
        candidates = design_mappers(
            problems, self.taps, self.protocol, self.seed, device, calibrated=not self.balanced, on_step=on_step
        )
        chosen = select(candidates)
        pq.write_table(results_table(self.subject, self.purpose, candidates), self.stage.folder / RESULTS)
        pq.write_table(pa.concat_tables(examples, promote_options="default"), self.stage.folder / "examples.parquet")
        write_mappers(self.stage.folder / MAPPERS, chosen)
        self.stage.finish({"protocol": asdict(self.protocol), "mappers": [asdict(mapper.card) for mapper in chosen]})

    def examples(self) -> list[pa.Table]:
        """Id, split and labels: one table for all the concepts, or a balanced one for each."""
        if not self.balanced:
            return [_labels(self.sources[self.concepts[0]], self.concepts)]
        tables = []
        for concept in self.concepts:
            labels, sets = _labels(self.sources[concept], [concept]), []
            for part, size in self.balanced.items():
                table = labels.filter(_in_part(labels, part))
                seed = derive_seed(self.seed, concept, part)
                sets.append(table.take(balanced_rows(*label_masks(table, concept), size, seed)))
            tables.append(pa.concat_tables(sets))
        return tables

    def splits(self, examples: pa.Table) -> Splits:
        concepts = examples.column_names[2:]
        stages = [source.stage for source in self.sources[concepts[0]]]
        activations = read_activations(stages, examples["id"], [tap.name for tap in self.taps])

        def split(part: str) -> Split:
            rows = _in_part(examples, part).to_numpy()
            values = {name: vectors[rows] for name, vectors in activations.values.items()}
            labels = {concept: examples[concept].to_numpy()[rows] for concept in concepts}
            return Split(replace(activations, values=values), labels)

        return Splits(**{part: split(part) for part in HELD_OUT})


def _labels(sources: Sequence[Extraction], concepts: Sequence[str]) -> pa.Table:
    return read_columns([source.dataset for source in sources], ["id", "split", *concepts])


def _in_part(table: pa.Table, part: str) -> pa.ChunkedArray:
    return pc.equal(table["split"], HELD_OUT[part])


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
        sources = {name: extractions(network, data, run, *([name] if balanced else [])) for name in concepts}
        seed = derive_seed(network.seed, purpose)
        name = f"{subject.name}-{purpose}-{slug(concepts[0])}"
        inputs = [(each.stage.key, contents_key(each.dataset, [name])) for name in concepts for each in sources[name]]
        stage = Stage.within(run, "mappers", name, concepts, taps, protocol, inputs, balanced, seed)
        return SearchJob(stage, subject, purpose, concepts, taps, protocol, sources, balanced, seed)

    sizes = {part: getattr(comparison, part) for part in HELD_OUT}
    for group in _groups(subject.compared, comparison.together):
        yield job("comparison", group, dense, comparison.mappers, sizes)
    taps = dense if bundle.layers == "dense" else network.template.all_taps()
    for group in _groups(plan.citable, bundle.together):
        yield job("bundle", group, taps, bundle.mappers, None)


def _groups(concepts: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return [tuple(concepts[start : start + size]) for start in range(0, len(concepts), size)]


def chosen_mappers(stage: Stage) -> tuple[Mapper, ...]:
    cards = TypeAdapter(list[MapperCard]).validate_python(stage.manifest["mappers"])
    return read_mappers(stage.folder / MAPPERS, cards)
