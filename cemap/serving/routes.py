"""The HTTP routes, in front of the three deployments."""

from asyncio import gather
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, HTTPException, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from ray import serve
from ray.serve.handle import DeploymentHandle

from cemap import __version__
from cemap.errors import CemapError
from cemap.explain.explanation import Explanation
from cemap.explain.images import TooLargeError, to_pixels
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
        network: DeploymentHandle,
        mappers: DeploymentHandle,
        reasoner: DeploymentHandle,
    ) -> None:
        keep_replica_on_loopback()
        self.listings = listings
        self.network, self.mappers, self.reasoner = network, mappers, reasoner

    @api.post("/v1/bundles/{name}/explain", response_model=Explanation, openapi_extra={"requestBody": bodies.OPENAPI})
    async def explain(self, name: str, request: Request) -> JSONResponse:
        """Explain the network's output for one input."""
        if name not in self.listings:
            raise HTTPException(404, f"There is no bundle named {name}. These are served: {', '.join(self.listings)}.")
        size = self.listings[name]["inputs"][0]["size"]
        pixels = await run_in_threadpool(to_pixels, await bodies.read_input(request), size)
        scores, activations = await self.network.remote(name, pixels[None])
        readings = await self.mappers.remote(name, activations)
        (explanation,) = await self.reasoner.remote(name, scores, readings)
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
