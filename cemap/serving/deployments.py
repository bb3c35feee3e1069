"""The three steps of an explanation, each a deployment that scales by itself."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from ray import serve

from cemap.explain.bundle import read_bundle
from cemap.explain.explainer import justifier_for
from cemap.explain.options import Options
from cemap.mapping.mapper import probabilities, taps_of
from cemap.networks.inputs import Batch
from cemap.networks.taps import Activations
from cemap.pipeline.devices import claim_device
from cemap.serving.loopback import keep_replica_on_loopback

Folders = Mapping[str, Path]  # by the bundle's name

# Parts of a CPU, so that the whole service fits a machine with one. A Serve config file may change them.
LIGHT = {"num_cpus": 0.2}


class Step:
    def __init__(self) -> None:
        keep_replica_on_loopback()

    async def ready(self) -> None:
        """Returns once a replica has loaded its bundles."""


@serve.deployment(ray_actor_options=LIGHT)
class MainNetwork(Step):
    def __init__(self, folders: Folders, model: Any) -> None:
        super().__init__()
        device = claim_device(cpus=1)
        self.bundles = {name: read_bundle(folder, model) for name, folder in folders.items()}
        for bundle in self.bundles.values():
            bundle.network.module.to(device)

    async def __call__(self, name: str, batch: Batch) -> tuple[np.ndarray, Activations]:
        bundle = self.bundles[name]
        return bundle.network.run(batch, taps_of(bundle.mappers))


@serve.deployment(ray_actor_options=LIGHT)
class MapperEnsemble(Step):
    def __init__(self, folders: Folders, model: Any) -> None:
        super().__init__()
        claim_device(cpus=1)
        self.mappers = {name: read_bundle(folder, model).mappers for name, folder in folders.items()}

    async def __call__(self, name: str, activations: Activations) -> np.ndarray:
        return probabilities(self.mappers[name], activations)


@serve.deployment(ray_actor_options=LIGHT)
class Reasoner(Step):
    def __init__(self, folders: Folders, model: Any) -> None:
        super().__init__()
        self.justifiers = {name: justifier_for(read_bundle(folder, model)) for name, folder in folders.items()}

    async def __call__(
        self, name: str, scores: np.ndarray, readings: np.ndarray, options: Options
    ) -> list[dict[str, Any]]:
        return [self.justifiers[name].explain(*row, options).to_dict() for row in zip(scores, readings, strict=True)]
