"""Dynamic batching: the inputs that are waiting go through the three deployments together.

A call between deployments costs more than explaining an input does, so a batch is formed once, at the front. Nothing
waits for a batch to fill: it takes whatever came while the earlier ones were under way.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ray import serve
from ray.exceptions import RayActorError
from ray.serve.exceptions import BackPressureError, DeploymentUnavailableError
from ray.serve.handle import DeploymentHandle

from cemap.errors import CemapError
from cemap.explain.options import Options
from cemap.networks.inputs import Batch, stacked
from cemap.serving.deployments import Answer
from cemap.serving.guards import UnavailableError
from cemap.serving.settings import Settings

PATIENCE = 30  # seconds for one call to a deployment, which is time for a lost replica to be replaced
ATTEMPTS = 3


@dataclass(frozen=True)
class Question:
    bundle: str
    input: Batch
    options: Options


class Batcher:
    def __init__(
        self, settings: Settings, network: DeploymentHandle, mappers: DeploymentHandle, reasoner: DeploymentHandle
    ) -> None:
        self.network, self.mappers, self.reasoner = network, mappers, reasoner

        @serve.batch(
            max_batch_size=settings.batch_size,
            max_concurrent_batches=settings.concurrent_batches,
            batch_wait_timeout_s=0,
        )
        async def explain(questions: list[Question]) -> list[Answer | CemapError]:
            names = list(dict.fromkeys(each.bundle for each in questions))
            groups = [self._together([each for each in questions if each.bundle == name]) for name in names]
            answers = dict(zip(names, map(iter, await asyncio.gather(*groups)), strict=True))
            return [next(answers[each.bundle]) for each in questions]

        self._explain: Any = explain

    async def explain(self, question: Question) -> Answer:
        if isinstance(answer := await self._explain(question), CemapError):
            raise answer
        return answer

    async def what_if(self, name: str, x: Batch, changes: Mapping[str, Any]) -> tuple[list[float], list[float]]:
        """The network's own scores, and those expected after the changes."""
        scores, activations = await ask(self.network, name, stacked([x]))
        readings = await ask(self.mappers, name, activations)
        return scores[0].tolist(), (await ask(self.reasoner.what_if, name, scores, readings, changes))[0].tolist()

    async def _together(self, questions: Sequence[Question]) -> list[Answer | CemapError]:
        name = questions[0].bundle
        try:
            scores, activations = await ask(self.network, name, stacked([each.input for each in questions]))
        except UnavailableError:
            raise
        except CemapError as error:
            if not (half := len(questions) // 2):
                return [error]
            # The model fails on some input, and halving finds which.
            return await self._together(questions[:half]) + await self._together(questions[half:])
        readings = await ask(self.mappers, name, activations)
        # Only surrogates read the inputs themselves.
        inputs = [None if each.options.method == "ontology" else each.input for each in questions]
        return await ask(self.reasoner, name, inputs, scores, readings, [each.options for each in questions])


async def ask(deployment: DeploymentHandle, *arguments: Any, patience: float = PATIENCE) -> Any:
    """No step has effects, so one whose replica died is simply asked again. A step returns the user's mistakes."""
    for _ in range(ATTEMPTS):
        response = deployment.remote(*arguments)
        try:
            async with asyncio.timeout(patience):
                result = await response
        except RayActorError:
            continue
        except (TimeoutError, BackPressureError, DeploymentUnavailableError):
            response.cancel()
            break
        if isinstance(result, CemapError):
            raise result
        return result
    raise UnavailableError(f"No replica of {deployment.deployment_name} is answering. Try again.")
