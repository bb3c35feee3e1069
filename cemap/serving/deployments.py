"""The three steps of an explanation, each a deployment that scales by itself and works on whole batches."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from ray import serve

from cemap.api.steps import Answerer, Reader, Readings
from cemap.errors import CemapError
from cemap.explain.consequences import Consequences, consequences
from cemap.explain.explanation import Explanation
from cemap.explain.heat import Maps, cited, scaled_maps
from cemap.explain.options import Options
from cemap.networks.inputs import Batch
from cemap.networks.taps import Activations
from cemap.ray_runtime.devices import claim_device
from cemap.ray_runtime.loopback import keep_replica_on_loopback
from cemap.ray_runtime.proxy import ONE_LOOP
from cemap.serving.sources import BundleSource
from cemap.surrogates.explaining.explanation import SurrogateExplanation

Sources = Mapping[str, BundleSource]  # by the bundle's name

# Parts of a CPU, so that the whole service fits a machine with one. A Serve config file may change them.
LIGHT = {"num_cpus": 0.2, "runtime_env": {"env_vars": ONE_LOOP}}


@dataclass(frozen=True)
class Answer:
    """An explanation, already written out, so that the routes have only to pass it on."""

    json: str
    verdict: str | None  # a surrogate gives none
    cited: dict[str, float]


class Deployment:
    def __init__(self) -> None:
        keep_replica_on_loopback()

    async def ready(self) -> None:
        """Returns once a replica has loaded its bundles."""


@serve.deployment(ray_actor_options=LIGHT)
class MainNetwork(Deployment):
    def __init__(self, sources: Sources) -> None:
        super().__init__()
        device = claim_device(cpus=1)
        # Heat maps come from the mappers and the network together.
        self.bundles = {name: source.read("weights", "preprocessing", "mappers") for name, source in sources.items()}
        self.taps = {name: Reader(bundle).taps for name, bundle in self.bundles.items()}
        for bundle in self.bundles.values():
            bundle.network.module.to(device)

    async def __call__(self, name: str, batch: Batch) -> tuple[np.ndarray, Activations] | CemapError:
        try:
            return self.bundles[name].network.run(batch, self.taps[name])
        except CemapError as error:
            return error

    async def heat_maps(self, name: str, batch: Batch, wanted: Sequence[dict[str, float]]) -> list[Maps] | CemapError:
        try:
            return scaled_maps(self.bundles[name].network, self.bundles[name].mappers, batch, wanted)
        except CemapError as error:
            return error


@serve.deployment(ray_actor_options=LIGHT)
class MapperEnsemble(Deployment):
    def __init__(self, sources: Sources) -> None:
        super().__init__()
        claim_device(cpus=1)
        self.readers = {name: Reader(source.read("mappers")) for name, source in sources.items()}

    async def __call__(self, name: str, activations: Activations) -> Readings:
        return self.readers[name].read(activations)


@serve.deployment(ray_actor_options=LIGHT)
class Reasoner(Deployment):
    def __init__(self, sources: Sources) -> None:
        super().__init__()
        self.answerers = {name: Answerer(source.read("ontology", "surrogates")) for name, source in sources.items()}

    async def __call__(
        self,
        name: str,
        inputs: Sequence[Batch | None],
        scores: np.ndarray,
        readings: Readings,
        options: Sequence[Options],
    ) -> list[Answer | CemapError]:
        return list(map(_written, self.answerers[name].answers(scores, readings, inputs, options)))

    async def what_if(
        self, name: str, scores: np.ndarray, readings: Readings, changes: Mapping[str, Any]
    ) -> np.ndarray | CemapError:
        try:
            return self.answerers[name].what_if(scores, readings, self.answerers[name].changes([changes]))
        except CemapError as error:
            return error

    async def consequences(self, name: str, given: Mapping[str, float]) -> Consequences | CemapError:
        try:
            return consequences(self.answerers[name].methods.justifier, given)
        except CemapError as error:
            return error


def _written(answer: Callable[[str | None], Explanation | SurrogateExplanation]) -> Answer | CemapError:
    try:
        explanation = answer(None)
    except CemapError as error:
        return error
    if isinstance(explanation, Explanation):
        return Answer(explanation.to_json(), explanation.verdict, cited(explanation))
    return Answer(explanation.to_json(), None, {})
