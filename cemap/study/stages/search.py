"""The mappers stage: searches and fits for a group of concepts, for the comparison, the bundle or a control."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from pydantic import TypeAdapter

from cemap.bundle.tensors import MAPPERS, read_mappers, write_mappers
from cemap.fitting.constraints import constraint_for
from cemap.logic import Ontology
from cemap.mapping.balance import balanced_rows
from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers, select
from cemap.mapping.ensemble import Role, View, design_ensemble, views, within_memory
from cemap.mapping.few.constraint import Constraint
from cemap.mapping.few.scarcity import are_few, has_gaps
from cemap.mapping.mapper import Mapper, MapperCard
from cemap.mapping.tasks import Split, Splits
from cemap.networks.taps import OUTPUT
from cemap.seeds import derive_seed
from cemap.stages import Stage, contents_key
from cemap.storage import Location
from cemap.study.results import RESULTS, results_table
from cemap.study.settings import Study
from cemap.study.stages.extract import Extraction
from cemap.study.subjects import HELD_OUT, Subject, Title, slug
from cemap.study.tables import activations_width, float_labels, label_masks, read_activations, read_columns

Purpose = Literal["comparison"] | Role


@dataclass(frozen=True)
class Evidence:
    """What the semi-supervised mappers need. Their controls get the trained network's answers too."""

    ontology: Ontology
    answers: Extraction

    def constraint(self, examples: pa.Table) -> Constraint:
        ids = examples.filter(_in_part(examples, "train"))["id"].to_pylist()
        logits = read_activations([self.answers.stage], ids, [OUTPUT.name]).joined([OUTPUT])
        return constraint_for(self.ontology, self.answers.network.card.output, examples.column_names[2:], logits)


@dataclass(frozen=True)
class SearchJob:
    stage: Stage
    title: Title
    purpose: Purpose
    concepts: tuple[str, ...]
    view: View
    protocol: SearchConfig
    sources: dict[str, tuple[Extraction, ...]]  # by concept
    balanced: dict[str, int] | None  # the size of each set; without it, examples are used as they were drawn
    seed: int
    few: bool = False
    evidence: Evidence | None = None

    @property
    def steps(self) -> int:
        return self.protocol.steps

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        examples = self.examples()
        problems = [self.splits(table) for table in examples]
        settings = self.protocol, self.seed, device
        if self.balanced:
            candidates = design_mappers(problems, self.view.taps, *settings, calibrated=False, on_step=on_step)
        else:
            constraint = self.evidence.constraint(examples[0]) if self.evidence else None
            candidates = design_ensemble(
                problems[0], self.view, *settings, on_step, few=self.few, constraint=constraint
            )
        chosen = select(candidates)
        (self.stage.folder / RESULTS).write_table(results_table(self.title, self.purpose, candidates))
        (self.stage.folder / "examples.parquet").write_table(pa.concat_tables(examples, promote_options="default"))
        with (self.stage.folder / MAPPERS).drafted() as file:
            write_mappers(file, chosen)
        self.stage.finish({"protocol": asdict(self.protocol), "mappers": [asdict(mapper.card) for mapper in chosen]})

    def examples(self) -> list[pa.Table]:
        """Id, split and labels: one table for all the concepts, or a balanced one for each."""
        if not self.balanced:
            sources = self.sources[self.concepts[0]]
            labels = _labels(sources, self.concepts)
            parts = {part: labels.filter(_in_part(labels, part)) for part in HELD_OUT}
            known = {
                part: np.any([table[name].is_valid().to_numpy() for name in self.concepts], axis=0)
                for part, table in parts.items()
            }
            width = activations_width(sources[0].stage, [tap.name for tap in self.view.taps])
            used = within_memory(known, width, self.few)
            return [pa.concat_tables(table.take(used[part]) for part, table in parts.items())]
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
        activations = read_activations(stages, examples["id"].to_pylist(), [tap.name for tap in self.view.taps])

        def split(part: str) -> Split:
            rows = _in_part(examples, part).to_numpy()
            return Split(activations.take(rows), {name: float_labels(examples[name])[rows] for name in concepts})

        return Splits(**{part: split(part) for part in HELD_OUT})


def _labels(sources: Sequence[Extraction], concepts: Sequence[str]) -> pa.Table:
    return read_columns([source.dataset for source in sources], ["id", "split", *concepts])


def _in_part(table: pa.Table, part: str) -> pa.ChunkedArray:
    return pc.equal(table["split"], HELD_OUT[part])


def search_jobs(study: Study, subject: Subject, run: Location) -> Iterator[SearchJob]:
    comparison, bundle = study.comparison, study.bundle
    few, evidence = _scarcity(subject, run) if bundle.few_labels else (False, None)

    def job(
        purpose: Purpose, concepts: tuple[str, ...], view: View, protocol: SearchConfig, balanced: dict[str, int] | None
    ) -> SearchJob:
        def extractions(concept: str) -> tuple[Extraction, ...]:
            extras = [subject.extras[concept]] if balanced and concept in subject.extras else []
            datasets = [*(subject.splits[part] for part in HELD_OUT), *extras]
            return tuple(
                Extraction(subject.network, view.untrained, each, subject.layers.all, run) for each in datasets
            )

        sources = {name: extractions(name) for name in concepts}
        seed = derive_seed(subject.seed, purpose)
        name = f"{subject.title.name}-{purpose}-{slug(concepts[0])}"
        inputs = [(each.stage.key, contents_key(each.dataset, [name])) for name in concepts for each in sources[name]]
        ingredients = [subject.title, concepts, view, protocol, inputs, balanced, seed]
        if few and not balanced:
            ingredients += ["few", evidence and evidence.ontology.fingerprint]
        stage = Stage.within(run, "mappers", name, *ingredients)
        plain = SearchJob(stage, subject.title, purpose, concepts, view, protocol, sources, balanced, seed)
        return plain if balanced else replace(plain, few=few, evidence=evidence)

    sizes = {part: getattr(comparison, part) for part in HELD_OUT}
    for group in _groups(subject.compared, comparison.together):
        yield job("comparison", group, View(subject.layers.head), comparison.mappers, sizes)
    for role, view in views(subject.layers, bundle.layers).items():
        # The narrow inputs of these two take hardly longer for all the concepts than for one. A constraint joins them.
        together = len(subject.citable) if evidence or role in ("literal", "output_only") else bundle.together
        for group in _groups(subject.citable, together):
            yield job(role, group, view, bundle.mappers, None)


def _scarcity(subject: Subject, run: Location) -> tuple[bool, Evidence | None]:
    """Whether labels are few, and if some training examples also lack them, what can stand in."""
    train, validation = (read_columns([subject.splits[part]], subject.citable) for part in ("train", "validation"))
    if not are_few(map(float_labels, pa.concat_tables([train, validation]).columns)):
        return False, None
    answers = Extraction(subject.network, False, subject.splits["train"], subject.layers.all, run)
    return True, Evidence(subject.ontology, answers) if has_gaps(map(float_labels, train.columns)) else None


def _groups(concepts: Sequence[str], size: int) -> list[tuple[str, ...]]:
    return [tuple(concepts[start : start + size]) for start in range(0, len(concepts), size)]


def chosen_mappers(stage: Stage) -> tuple[Mapper, ...]:
    cards = TypeAdapter(list[MapperCard]).validate_python(stage.manifest["mappers"])
    with stage.folder.fetched([MAPPERS]) as folder:
        return read_mappers(folder / MAPPERS, cards)
