"""A study of a user's own model: the steps of `cemap.fit` up to the split, and then the common stages."""

import textwrap
import warnings
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from cemap.bundle.tensors import describe_network
from cemap.domains.custom.checkpoints import code_fingerprint, preprocessing_fingerprint, trained_model
from cemap.domains.custom.copies import RESERVED, copy_splits
from cemap.domains.custom.settings import Data, Model
from cemap.domains.custom.sources import InputFiles, open_source
from cemap.errors import CemapError
from cemap.fitting.description import describe_input, sample_batch
from cemap.fitting.meaning import declared_outputs, output_classes
from cemap.fitting.problem import Problem, pose_problem
from cemap.fitting.splitting import split_rows
from cemap.inputs.batches import batches
from cemap.inputs.kinds import TableInput
from cemap.inputs.kinds.coded import Coded, named_code
from cemap.labels.usable import FEWEST
from cemap.logic import read_ontology
from cemap.networks.borrowing import seeded
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import choose_layers
from cemap.networks.wrappers import readable
from cemap.stages import Stage
from cemap.storage import Location
from cemap.study import settings as common
from cemap.study.domain import RunContext
from cemap.study.outline import Outline, PlannedStage, Sketch, measure
from cemap.study.stages.labels import ModelLabels
from cemap.study.subjects import SavedNetwork, Subject, Title, save_weights, slug


@dataclass(frozen=True, kw_only=True)
class Study(common.Study):
    data: Data
    model: Model
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


class Domain:
    def __init__(self, path: Path, study: Study) -> None:
        self.path, self.study, self.name, self.folder = path, study, slug(path.stem), path.parent
        data, model, paths = study.data, study.model, _existing(path, study)
        self.ontology = read_ontology(paths["data.ontology"]) if data.ontology else None
        is_named = isinstance(model.preprocess, str)
        self.source = open_source(paths["data.inputs"], paths["data.labels"], data.columns, raw=is_named)
        with seeded(study.seed):
            self.module = trained_model(model.factory, self.folder, paths.get("model.weights"))
            self.preprocess = named_code(model.preprocess, self.folder)
        self.model_labels: ModelLabels | None = None
        if paths["data.labels"].suffix.lower() == ".toml":
            self.model_labels = ModelLabels(self.source.rows, paths["data.labels"])
            self._bare_network()  # so that a model that cannot run is found before the labelling
        else:
            self._pose(self.source.labels)

    def _bare_network(self) -> MainNetwork:
        """As far as it is known without labels, which may settle what its outputs mean."""
        classes = output_classes(self.ontology, declared_outputs(self.module, self.study.model.outputs))
        with seeded(self.study.seed):
            spec = describe_input(module := readable(self.module), self.source.rows, self.preprocess)
        return MainNetwork(module, spec, Outputs("multilabel", classes))

    def _pose(self, labels: Any) -> None:
        study, model = self.study, self.study.model
        outputs = declared_outputs(self.module, model.outputs)
        given = self.source.rows, labels, self.ontology, outputs, model.layers, study.data.concepts
        options: dict[str, Any] = {"preprocess": self.preprocess, "task": model.task, "scores": model.scores}
        options |= {"learn_rules": study.data.learn_rules, "given": study.data.given}
        with seeded(study.seed):
            try:
                self.problem = pose_problem(self.module, *given, study.seed, **options)
            except CemapError as error:
                raise CemapError(str(error).replace("`concepts`", "[data.concepts]")) from None
        if taken := [name for name in self.problem.labels.columns if name in RESERVED]:
            raise CemapError(f"A run's tables have their own column called {taken[0]}. Rename that class.")
        self.files = InputFiles(self.source, self.problem.network.input)
        self.code = code_fingerprint(self.module, model.factory, self.folder)  # once it has run, which may import more
        if isinstance(self.files.spec, Coded):
            self.code += preprocessing_fingerprint(
                self.problem.network, self.source.rows, model.preprocess, self.folder
            )
        self.parts = _with_test_part(self.problem, study.seed)
        self.compared = self._compared(self.path)

    def prepare(self, context: RunContext) -> list[Subject]:
        if self.model_labels:
            self._pose(self.model_labels.table(context))
        labels, model = self.problem.labels, self.study.model
        code = _from_here(str(model.preprocess), self.folder) if isinstance(self.files.spec, Coded) else None
        concepts = ", ".join(self.problem.network.outputs.concepts)
        subject = Subject(
            title=Title(self.name, textwrap.shorten(concepts, 100, placeholder=" ...")),
            network=SavedNetwork(self._network_stage(context.run), *_from_here(model.factory, self.folder), code),
            layers=self.problem.layers,
            ontology=self.problem.ontology,
            splits=copy_splits(self.files, labels.columns, self.parts, context.run, context.progress, labels.labels_by),
            citable=tuple(self.problem.citable),
            seed=self.study.seed,
            origin={"domain": "custom", **labels.origin},
            attachments=self.problem.attachments,
            compared=self.compared,
        )
        return [subject]

    def outline(self) -> Outline:
        rows, steps = self.source.rows, []
        if self.model_labels:  # as if every cell will be filled
            network, parts = self._bare_network(), split_rows({"": np.ones(len(rows))}, self.study.seed)
            layers = choose_layers(network, sample_batch(rows, network.input), self.study.model.layers)
            citable = sum(len(question.descriptions) for question in self.model_labels.plan.questions)
            compared = len({name for listed in self.study.comparison.concepts.values() for name in listed})
            steps.append(self.model_labels.planned())
        else:
            network, parts, layers = self.problem.network, self.parts, self.problem.layers
            citable, compared = len(self.problem.citable), len(self.compared)
        first, files = parts["train"][:8], InputFiles(self.source, network.input)
        measured = measure(network, layers, next(batches(rows, network.input, first)))
        examples = {part: len(members) for part, members in parts.items()}
        count, size = sum(examples.values()), float(np.mean([len(files.content(row)) for row in first]))
        copying = PlannedStage("Copy inputs", count, "inputs", count * (2e-4 + size / 1e8), count * size)
        return Outline([*steps, copying], [Sketch(measured, examples, citable, compared)])

    def _network_stage(self, run: Location) -> Stage:
        network = self.problem.network
        card = describe_network(network)
        if isinstance(card.input, TableInput):  # earlier releases kept no column names, and their stages still count
            earlier = Stage.within(run, "network", self.name, replace(card, input=card.input.unnamed), self.code)
            if earlier.done:
                return earlier
        stage = Stage.within(run, "network", self.name, card, self.code)
        if not stage.done:
            stage.start()
            save_weights(stage, network.module)
            for name, content in network.input.files().items():
                (stage.folder / name).write_bytes(content)
            stage.finish({"network": asdict(card)})
        return stage

    def _compared(self, path: Path) -> tuple[str, ...]:
        comparison, labels, citable = self.study.comparison, self.problem.labels, self.problem.citable
        known = {name: name for name in citable} | dict(labels.resolution)
        names = [name for listed in comparison.concepts.values() for name in listed]
        for name in names:
            if known.get(name) not in citable:
                hint = common.did_you_mean(name, citable)
                raise CemapError(f"{path}: comparison.concepts names {name}, which is not a labelled concept. {hint}")
            for part, rows in self.parts.items():
                values = labels.columns[known[name]][rows]
                if (most := 2 * min((values == 0).sum(), (values == 1).sum())) < getattr(comparison, part):
                    raise CemapError(
                        f"{path}: the labels of {name} fill a balanced set of only {most}. "
                        f"Lower comparison.{part}, or label more inputs."
                    )
        return tuple(dict.fromkeys(known[name] for name in names))


def _existing(path: Path, study: Study) -> dict[str, Path]:
    names = {
        f"data.{key}": getattr(study.data, key) for key in ("inputs", "labels", "ontology") if getattr(study.data, key)
    }
    names |= {"model.weights": study.model.weights} if study.model.weights else {}
    paths = {key: path.parent / Path(name).expanduser() for key, name in names.items()}
    if missing := [f"{key}: {each}" for key, each in paths.items() if not each.exists()]:
        raise CemapError("\n  ".join([f"{path} names files that do not exist. Paths are relative to it.", *missing]))
    return paths


def _with_test_part(problem: Problem, seed: int) -> dict[str, np.ndarray]:
    """Unlike `cemap.fit`, a study is audited however few its labels are."""
    parts = problem.parts
    if len(parts["test"]):
        return parts
    table = np.column_stack([problem.labels.columns[concept] for concept in problem.citable])
    marks = np.concatenate([table == 1, table == 0], axis=1)
    spare, wanted = marks.sum(axis=0) - FEWEST, marks.any(axis=1).sum() // 5
    test: list[int] = []
    for row in np.random.default_rng(seed).permutation(parts["train"]):
        if len(test) < wanted and marks[row].any() and (spare >= marks[row]).all():
            spare -= marks[row]
            test.append(row)
    if not test:
        raise CemapError("The labels are too few to hold any out for the audit. Label more inputs, or use cemap.fit.")
    warnings.warn(f"The audit will rest on {len(test)} held-out inputs, so its figures are rough.", stacklevel=2)
    return parts | {"train": np.setdiff1d(parts["train"], test), "test": np.sort(test)}


def _from_here(factory: str, folder: Path) -> tuple[str, Path]:
    """The factory as `--model` would take it in the working folder, if that is possible, and where to look for it."""
    module, _, attribute = factory.rpartition(":")
    file = folder / (Path(module).expanduser() if module.endswith(".py") else f"{module.replace('.', '/')}.py")
    is_whole = module.endswith(".py") or "." not in module or (file.parent / "__init__.py").exists()
    if folder.resolve() != Path.cwd().resolve() and file.is_file() and is_whole:
        return f"{file}:{attribute}", Path.cwd()
    return factory, folder.resolve()
