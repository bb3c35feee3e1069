"""From a request's body to its answer: the queue, decoding, and the deployments."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import HTTPException, Request

from cemap.errors import CemapError
from cemap.explain.heat import unmapped
from cemap.explain.options import Options
from cemap.networks.inputs import Batch, Input, stacked
from cemap.serving import bodies
from cemap.serving.batcher import Batcher, Question, ask
from cemap.serving.catalogue import ServedBundle
from cemap.serving.guards import Queue, UnavailableError, status_of
from cemap.serving.metrics import Metrics
from cemap.surrogates.methods import chosen_method

T = TypeVar("T")

DECODERS = 2  # threads; an image at the limit of size takes about 1 GB
CHUNK = 32  # inputs of a batch that go on their way while the next are decoded


@dataclass(frozen=True)
class Service:
    bundles: Mapping[str, ServedBundle]
    batcher: Batcher
    queue: Queue
    token: bytes | None  # its digest
    metrics: Metrics = field(default_factory=Metrics)
    decoders: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(DECODERS))

    def bundle(self, name: str) -> ServedBundle:
        if name not in self.bundles:
            raise HTTPException(404, f"There is no bundle named {name}. These are served: {', '.join(self.bundles)}.")
        return self.bundles[name]

    @asynccontextmanager
    async def admitted(self, request: Request) -> AsyncIterator[bytes]:
        """The body, which has its places in the queue before it is read."""
        with self.queue.places(bodies.mebibytes(request)):
            yield await bodies.read_body(request)

    async def decoded(self, work: Callable[..., T], *arguments: Any) -> T:
        return await to_thread.run_sync(work, *arguments, limiter=self.decoders)

    async def explain(self, name: str, x: Batch, options: Options) -> str:
        """An explanation's JSON."""
        options = replace(options, method=chosen_method(self.bundles[name].listing.methods, options))
        answer = await self.batcher.explain(Question(name, x, options))
        spec, added = self.bundles[name].input, {}
        warnings = [note] if (note := spec.note(x)) else []
        if answer.verdict is not None:
            self.metrics.verdict(name, answer.verdict)
            if options.heat_maps:
                (maps,) = await ask(self.batcher.network.heat_maps, name, stacked([x]), [answer.cited])
                added["highlights" if spec.form == "text" else "heat_maps"] = maps
                warnings += unmapped(self.bundles[name].ontology, answer.cited, maps)
        if not (added or warnings):
            return answer.json
        found = json.loads(answer.json)
        return json.dumps(found | added | {"warnings": [*found.get("warnings", ()), *warnings]})

    async def explain_each(self, name: str, inputs: list[Any], options: Options) -> list[str]:
        """For each input, the JSON of its explanation or of its error."""

        async def one(x: Batch | CemapError) -> str:
            try:
                return _failure(x) if isinstance(x, CemapError) else await self.explain(name, x, options)
            except UnavailableError:
                raise
            except CemapError as error:
                return _failure(error)

        tasks: list[asyncio.Task[str]] = []
        try:
            for start in range(0, len(inputs), CHUNK):
                prepared = await self.decoded(_prepared, inputs[start : start + CHUNK], self.bundles[name].input)
                tasks += [asyncio.create_task(one(x)) for x in prepared]
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:  # the client has gone, or the service is failing
                task.cancel()


def _prepared(inputs: list[Any], spec: Input) -> list[Batch | CemapError]:
    def attempt(x: Any) -> Batch | CemapError:
        try:
            return bodies.prepared(x, spec)
        except CemapError as error:
            return error

    return list(map(attempt, inputs))


def _failure(error: CemapError) -> str:
    return json.dumps({"status": status_of(error), "detail": str(error)})
