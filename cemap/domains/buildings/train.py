"""The network stage: one main network, trained as a Tune trial."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

import torch

from cemap.bundle.tensors import describe_network
from cemap.domains.buildings.datasets import StudyData
from cemap.domains.buildings.plan import BuildingsStudy, Target
from cemap.inputs.kinds import ImageInput
from cemap.networks.cnn import CnnTemplate
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.training import LabelledImages, Training, train_cnn
from cemap.seeds import derive_seed
from cemap.stages import Stage, contents_key
from cemap.storage import Location
from cemap.study.subjects import Title, save_weights
from cemap.study.tables import decode_images, read_columns


@dataclass(frozen=True)
class NetworkJob:
    stage: Stage
    title: Title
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
        save_weights(self.stage, module)
        network = MainNetwork(
            module, ImageInput(train[0].shape[1]), Outputs("binary", (self.title.main_class,)), self.template
        )
        self.stage.finish({"network": asdict(describe_network(network)), "epochs": [asdict(each) for each in history]})

    def _examples(self, dataset: Stage) -> LabelledImages:
        table = read_columns([dataset], ["input", self.title.main_class]).drop_null()
        return decode_images(table), table[self.title.main_class].to_numpy().copy()


def network_job(study: BuildingsStudy, target: Target, data: StudyData, run: Location) -> NetworkJob:
    train, validation = (data.splits[target.complexity, f"network_{part}"].stage for part in ("train", "validation"))
    seed = derive_seed(study.seed, target.complexity, target.main_class)
    inputs = [contents_key(dataset, [target.main_class]) for dataset in (train, validation)]
    # Run folders of version 1 name no precision in their keys, and their networks stay valid.
    training = {name: value for name, value in asdict(target.training).items() if value != "float32"}
    stage = Stage.within(run, "network", target.title.name, target.network, training, inputs, seed)
    return NetworkJob(stage, target.title, target.network, target.training, train, validation, seed)
