"""The mappers stage: a trial for a group of concepts, for the paper's comparison, the bundle or one of its controls."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import TypeAdapter

from cemap.bundle.tensors import MAPPERS, read_mappers, write_mappers
from cemap.fitting.sequence import Fitting
from cemap.inputs.batches import batches
from cemap.mapping.balance import balanced_rows
from cemap.mapping.config import SearchConfig
from cemap.mapping.contest import View
from cemap.mapping.design import Candidate, design_mappers, select
from cemap.mapping.ensemble import LOCAL_ROLES, Role, views
from cemap.mapping.few.scarcity import are_few, has_gaps
from cemap.mapping.mapper import Mapper, MapperCard
from cemap.mapping.parts import Part
from cemap.mapping.tasks import Split, Splits
from cemap.networks.main_network import MainNetwork
from cemap.networks.taps import OUTPUT
from cemap.seeds import derive_seed
from cemap.stages import Stage, contents_key
from cemap.storage import Location
from cemap.study.results import RESULTS, results_table
from cemap.study.settings import Bundling, Study
from cemap.study.stages.extract import Extraction
from cemap.study.subjects import HELD_OUT, Subject, Title, slug
from cemap.study.tables import StoredInputs, float_labels, label_masks, read_activations, read_columns

Purpose = Literal["comparison"] | Role
Sources = dict[str, tuple[Extraction, ...]]  # by concept


@dataclass(frozen=True)
class SearchJob:
    stage: Stage
    title: Title
    purpose: Purpose
    view: View
    config: SearchConfig
    sources: Sources

    @property
    def steps(self) -> int:
        return self.config.steps

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        candidates, examples = self.design(device, on_step)
        chosen = select(candidates)
        (self.stage.folder / RESULTS).write_table(results_table(self.title, self.purpose, candidates))
        (self.stage.folder / "examples.parquet").write_table(pa.concat_tables(examples, promote_options="default"))
        with (self.stage.folder / MAPPERS).drafted() as file:
            write_mappers(file, chosen)
        self.stage.finish({"protocol": asdict(self.config), "mappers": [asdict(mapper.card) for mapper in chosen]})

    def design(self, device: torch.device, on_step: Callable[[], None]) -> tuple[list[Candidate], list[pa.Table]]:
        """The candidates, and the id, split and labels of the examples that they were made from."""
        raise NotImplementedError


@dataclass(frozen=True)
class ComparisonJob(SearchJob):
    sizes: dict[str, int]  # of each concept's balanced sets
    seed: int

    def design(self, device: torch.device, on_step: Callable[[], None]) -> tuple[list[Candidate], list[pa.Table]]:
        examples = self.examples()
        problems, settings = list(map(self.splits, examples)), (self.config, self.seed, device)
        return design_mappers(problems, self.view.taps, *settings, calibrated=False, on_step=on_step), examples

    def examples(self) -> list[pa.Table]:
        tables = []
        for concept, sources in self.sources.items():
            labels, sets = read_columns([source.dataset for source in sources], ["id", "split", concept]), []
            for part, size in self.sizes.items():
                table = labels.filter(_in_part(labels, part))
                seed = derive_seed(self.seed, concept, part)
                sets.append(table.take(balanced_rows(*label_masks(table, concept), size, seed)))
            tables.append(pa.concat_tables(sets))
        return tables

    def splits(self, examples: pa.Table) -> Splits:
        concept = examples.column_names[2]
        stages = [source.stage for source in self.sources[concept]]
        activations = read_activations(stages, examples["id"].to_pylist(), [tap.name for tap in self.view.taps])
        rows = {part: _in_part(examples, part).to_numpy() for part in HELD_OUT}
        labels = float_labels(examples[concept])
        return Splits(**{part: Split(activations.take(each), {concept: labels[each]}) for part, each in rows.items()})


@dataclass(frozen=True)
class BundleJob(SearchJob):
    """One role of the sequence that `cemap.fit` runs.

    Pooled activations come from their stage. Unpooled ones would fill the disk, so the trial reads those itself.
    """

    subject: Subject
    settings: Bundling

    def design(self, device: torch.device, on_step: Callable[[], None]) -> tuple[list[Candidate], list[pa.Table]]:
        assert self.purpose != "comparison"
        subject, settings, concepts, network = (
            self.subject,
            self.settings,
            list(self.sources),
            self.subject.network.load(),
        )
        network.module.to(device)
        tables = {name: read_columns([subject.splits[name]], ["id", "split", *subject.citable]) for name in HELD_OUT}
        sources = dict(zip(HELD_OUT, self.sources[concepts[0]], strict=False))
        parts = {name: self._part(network, table, sources[name]) for name, table in tables.items()}
        choices = settings.mappers, subject.seed, settings.layers, settings.few_labels
        fitting = Fitting(network, subject.layers, parts, subject.ontology, *choices)
        candidates = fitting.candidates(self.purpose, fitting.read([self.purpose], concepts), device, on_step)
        return candidates, [
            table.select(["id", "split", *concepts]).take(fitting.used[name]) for name, table in tables.items()
        ]

    def _part(self, network: MainNetwork, table: pa.Table, source: Extraction) -> Part:
        def stored(wanted: MainNetwork, rows: np.ndarray) -> dict[str, np.ndarray]:
            if wanted.fingerprint != source.fingerprint:
                return {}
            names = list(dict.fromkeys(tap.name for tap in (*self.view.taps, OUTPUT)))
            values = read_activations([source.stage], table["id"].take(rows).to_pylist(), names).values
            return {name: each.copy() for name, each in values.items()}  # Arrow's are read-only

        labels = {concept: float_labels(table[concept]) for concept in self.subject.citable}
        inputs = StoredInputs(source.dataset, len(table))
        return Part(partial(batches, inputs, network.input), np.arange(len(table)), labels, stored)


def _in_part(table: pa.Table, part: str) -> pa.ChunkedArray:
    return pc.equal(table["split"], HELD_OUT[part])


def search_jobs(study: Study, subject: Subject, run: Location) -> Iterator[SearchJob]:
    comparison, bundle = study.comparison, study.bundle

    def sources_of(concepts: Sequence[str], view: View, extras: bool) -> Sources:
        splits, network, taps = [subject.splits[part] for part in HELD_OUT], subject.network, subject.layers.all
        datasets = {
            name: [*splits, subject.extras[name]] if extras and name in subject.extras else splits for name in concepts
        }
        return {
            name: tuple(Extraction(network, view.untrained, each, taps, run) for each in datasets[name])
            for name in concepts
        }

    def stage_of(
        purpose: Purpose, view: View, config: SearchConfig, sources: Sources, sizes: object, *more: object
    ) -> Stage:
        inputs = [(each.stage.key, contents_key(each.dataset, [name])) for name in sources for each in sources[name]]
        name, seed = f"{subject.title.name}-{purpose}-{slug(next(iter(sources)))}", derive_seed(subject.seed, purpose)
        return Stage.within(
            run, "mappers", name, subject.title, list(sources), view, config, inputs, sizes, seed, *more
        )

    sizes, view = {part: getattr(comparison, part) for part in HELD_OUT}, View(subject.layers.head)
    for group in _groups(subject.compared, comparison.together):
        sources, seed = sources_of(group, view, extras=True), derive_seed(subject.seed, "comparison")
        stage = stage_of("comparison", view, comparison.mappers, sources, sizes)
        yield ComparisonJob(stage, subject.title, "comparison", view, comparison.mappers, sources, sizes, seed)
    few, constrained = _scarcity(subject) if bundle.few_labels else (False, False)
    for role, view in views(subject.layers, bundle.layers).items():
        local = role in LOCAL_ROLES and bool(bundle.mappers.local_epochs) and any(tap.grid == 1 for tap in view.taps)
        # A local head or a constraint joins the concepts. Narrow inputs take hardly longer for all than for one.
        joined = local or constrained or role not in LOCAL_ROLES
        more = ["few", subject.ontology.fingerprint if constrained else None] * few + ["local"] * local
        for group in _groups(subject.citable, len(subject.citable) if joined else bundle.together):
            sources = sources_of(group, view, extras=False)
            stage = stage_of(role, view, bundle.mappers, sources, None, *more)
            yield BundleJob(stage, subject.title, role, view, bundle.mappers, sources, subject, bundle)


def _scarcity(subject: Subject) -> tuple[bool, bool]:
    """Whether labels are few, and whether some training examples then lack them, so that the ontology stands in."""
    train, validation = (read_columns([subject.splits[part]], subject.citable) for part in ("train", "validation"))
    few = are_few(map(float_labels, pa.concat_tables([train, validation]).columns))
    return few, few and has_gaps(map(float_labels, train.columns))


def _groups(concepts: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return [tuple(concepts[start : start + size]) for start in range(0, len(concepts), size)]


def chosen_mappers(stage: Stage) -> tuple[Mapper, ...]:
    cards = TypeAdapter(list[MapperCard]).validate_python(stage.manifest["mappers"])
    with stage.folder.fetched([MAPPERS]) as folder:
        return read_mappers(folder / MAPPERS, cards)
