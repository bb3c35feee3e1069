"""The HTTP routes, in front of the three deployments."""

from asyncio import gather
from collections.abc import Mapping
from typing import Annotated, Any

from fastapi import FastAPI, HTTPException, Query, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from ray import serve
from ray.exceptions import RayTaskError
from ray.serve.handle import DeploymentHandle

from cemap import __version__
from cemap.errors import CemapError
from cemap.explain.explanation import Explanation
from cemap.explain.images import TooLargeError
from cemap.explain.inputs import prepare
from cemap.explain.options import Options
from cemap.networks.inputs import Input, stacked
from cemap.serving import bodies
from cemap.serving.deployments import LIGHT
from cemap.serving.loopback import keep_replica_on_loopback

api = FastAPI(title="cemap", version=__version__, redoc_url=None)


@api.exception_handler(CemapError)
def refuse(_: Request, error: CemapError) -> JSONResponse:
    return JSONResponse({"detail": str(error)}, 413 if isinstance(error, TooLargeError) else 400)


@serve.deployment(ray_actor_options=LIGHT)
@serve.ingress(api)
class Routes:
    def __init__(
        self,
        listings: Mapping[str, dict[str, Any]],
        specs: Mapping[str, Input],
        network: DeploymentHandle,
        mappers: DeploymentHandle,
        reasoner: DeploymentHandle,
    ) -> None:
        keep_replica_on_loopback()
        self.listings, self.specs = listings, specs
        self.network, self.mappers, self.reasoner = network, mappers, reasoner

    @api.post("/v1/bundles/{name}/explain", response_model=Explanation, openapi_extra={"requestBody": bodies.OPENAPI})
    async def explain(
        self,
        name: str,
        request: Request,
        output: str | None = None,
        why_not: str | None = None,
        legal: Annotated[list[str] | None, Query(description="The actions allowed, repeated or with commas")] = None,
        method: str = "ontology",
    ) -> JSONResponse:
        """Explain the network's output for one input."""
        if name not in self.listings:
            raise HTTPException(404, f"There is no bundle named {name}. These are served: {', '.join(self.listings)}.")
        options = Options(output=output, why_not=why_not, legal=",".join(legal) if legal else None, method=method)
        x = await run_in_threadpool(prepare, await bodies.read_input(request), self.specs[name])
        try:
            scores, activations = await self.network.remote(name, stacked([x]))
            readings = await self.mappers.remote(name, activations)
            (explanation,) = await self.reasoner.remote(name, scores, readings, options)
        except RayTaskError as error:
            raise error.cause if isinstance(error.cause, CemapError) else error from None
        return JSONResponse(explanation)

    @api.get("/v1/bundles")
    async def bundles(self) -> list[dict[str, Any]]:
        """List the bundles, with their inputs, outputs, concepts and held-out figures."""
        return list(self.listings.values())

    @api.get("/healthz")
    async def healthz(self) -> dict[str, str]:
        """Answer once all three deployments are ready."""
        await gather(*(handle.ready.remote() for handle in (self.network, self.mappers, self.reasoner)))
        return {"status": "ok"}
