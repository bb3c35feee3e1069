"""The surrogates stage: a Tune trial for each method that the study asks for."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch

from cemap.bundle.bundle import Bundle
from cemap.explain.justifier import MIN_BELIEF
from cemap.seeds import derive_seed
from cemap.stages import Stage, contents_key
from cemap.storage import Location
from cemap.study.settings import Study
from cemap.study.stages.search import SearchJob, chosen_mappers
from cemap.study.subjects import Subject
from cemap.study.tables import StoredInputs, float_labels, read_columns
from cemap.surrogates.fitting.training import MOST_EXAMPLES, Material, fitted_unit, train_surrogate
from cemap.surrogates.models.grey_box import UNLABELLED
from cemap.surrogates.models.stored import Surrogate, read_surrogate, write_surrogate

ARRAYS = "surrogate.safetensors"


@dataclass(frozen=True)
class SurrogateJob:
    stage: Stage
    subject: Subject
    method: str
    settings: Any
    mappers: tuple[Stage, ...]
    seed: int
    steps: int = 1

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        subject = self.subject
        mappers = tuple(mapper for stage in self.mappers for mapper in chosen_mappers(stage))
        bundle = Bundle(subject.network.load(), mappers, subject.ontology, MIN_BELIEF, {}, subject.origin)
        inputs = stored_inputs(subject.splits["train"])
        material = Material(inputs, self._labels(bundle, len(inputs)), subject.arena)
        surrogate = train_surrogate(bundle, self.settings, material, self.seed)
        with (self.stage.folder / ARRAYS).drafted() as file:
            card = write_surrogate(file, surrogate)
        self.stage.finish({"surrogate": card})
        on_step()

    def load(self) -> Surrogate:
        with self.stage.folder.fetched() as folder:
            return read_surrogate(folder / ARRAYS, self.stage.manifest["surrogate"])

    def _labels(self, bundle: Bundle, count: int) -> np.ndarray | None:
        """An agent's states have no one true class."""
        outputs, dataset = bundle.network.outputs, self.subject.splits["train"]
        if outputs.kind == "action" or self.method == "action_influence":
            return None
        unit = fitted_unit(outputs, self.settings.output)
        known = [name for name in outputs.concepts if name in dataset.manifest["concepts"]]
        table, labels = read_columns([dataset], ["id", *known], count), np.full(count, UNLABELLED)
        for name in known:
            column, number = float_labels(table[name]), outputs.concepts.index(name)
            if unit is None:
                labels[column == 1] = number
                labels[(column == 0) & (len(outputs.concepts) == 2)] = 1 - number
            elif number == unit:
                labels = np.nan_to_num(column, nan=UNLABELLED).astype(int)
        if self.method == "grey_box":
            given = np.random.default_rng(self.seed).permutation(np.flatnonzero(labels != UNLABELLED))
            labels[given[self.settings.labels :]] = UNLABELLED
        return labels


def stored_inputs(dataset: Stage) -> StoredInputs:
    return StoredInputs(dataset, min(dataset.manifest["examples"], MOST_EXAMPLES))


def surrogate_jobs(
    study: Study, subject: Subject, searches: Sequence[SearchJob], run: Location
) -> Iterator[SurrogateJob]:
    card, train = subject.network.card, subject.splits["train"]
    own = tuple(job.stage for job in searches if (job.title, job.purpose) == (subject.title, "bundle"))
    labelled = [name for name in card.output.concepts if name in train.manifest["concepts"]]
    for method, settings in study.surrogates.wanted.items():
        # An agent's mappers say which of its actions are legal.
        mappers = own if getattr(settings, "reads", None) == "concepts" or card.output.kind == "action" else ()
        rules = [stage.key for stage in mappers], bool(mappers) and subject.ontology.fingerprint
        data = subject.network.stage.key, contents_key(train, labelled), subject.arena and subject.arena.names
        seed = derive_seed(subject.seed, method)
        stage = Stage.within(run, "surrogate", f"{subject.title.name}-{method}", card, settings, data, rules, seed)
        yield SurrogateJob(stage, subject, method, settings, mappers, seed)
