"""The network stage: one main network, trained as a Tune trial."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from pydantic import TypeAdapter

from cemap.explain.bundle import NETWORK, describe_network, read_network, write_weights
from cemap.explain.manifest import NetworkCard
from cemap.networks.cnn import CnnTemplate
from cemap.networks.main_network import MainNetwork
from cemap.networks.training import LabelledImages, Training, train_cnn
from cemap.pipeline.datasets import StudyData
from cemap.pipeline.plan import Subject
from cemap.pipeline.render import contents_key
from cemap.pipeline.stages import Stage
from cemap.pipeline.study import Study
from cemap.pipeline.tables import decode_images, read_columns
from cemap.seeds import derive_seed


@dataclass(frozen=True)
class NetworkJob:
    stage: Stage
    subject: Subject
    template: CnnTemplate
    training: Training
    train: Stage
    validation: Stage
    seed: int

    @property
    def steps(self) -> int:
        return self.training.epochs

    def run(self, device: torch.device, on_step: Callable[[], None]) -> None:
        train, validation = self._examples(self.train), self._examples(self.validation)
        module, history = train_cnn(self.template, self.training, train, validation, self.seed, device, on_step)
        write_weights(self.stage.folder / NETWORK, module)
        network = MainNetwork(module, self.template, train[0].shape[1], self.subject.main_class)
        self.stage.finish({"network": asdict(describe_network(network)), "epochs": [asdict(each) for each in history]})

    def _examples(self, dataset: Stage) -> LabelledImages:
        table = read_columns([dataset], ["input", self.subject.main_class]).drop_null()
        return decode_images(table), table[self.subject.main_class].to_numpy().copy()


def network_job(study: Study, subject: Subject, data: StudyData, run: Path) -> NetworkJob:
    train, validation = (data.splits[subject.complexity, f"network_{part}"].stage for part in ("train", "validation"))
    seed = derive_seed(study.seed, subject.complexity, subject.main_class)
    inputs = [contents_key(dataset, [subject.main_class]) for dataset in (train, validation)]
    stage = Stage.within(run, "network", subject.name, study.network, study.training, inputs, seed)
    return NetworkJob(stage, subject, study.network, study.training, train, validation, seed)


def trained_network(stage: Stage) -> MainNetwork:
    return read_network(stage.folder / NETWORK, TypeAdapter(NetworkCard).validate_python(stage.manifest["network"]))
