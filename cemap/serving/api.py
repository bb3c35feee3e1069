"""The HTTP application: the routes, the page, and how errors are worded."""

import asyncio
from pathlib import Path
from typing import Annotated

from fastapi import Depends, FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from fastapi.staticfiles import StaticFiles

from cemap import __version__
from cemap.errors import CemapError
from cemap.ray_runtime.proxy import RETRY
from cemap.serving.batcher import ask
from cemap.serving.guards import require_token, status_of
from cemap.serving.routes import router
from cemap.serving.schemas import errors, narrow
from cemap.serving.service import Service

PAGE = Path(__file__).with_name("page")
POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
HEALTH_PATIENCE = 5  # seconds


def create_api(service: Service) -> FastAPI:
    api = FastAPI(title="cemap", version=__version__, redoc_url=None, generate_unique_id_function=lambda r: r.name)
    api.state.service = service
    api.add_middleware(service.metrics.middleware, names=service.bundles)
    api.exception_handler(CemapError)(_refusal)
    api.exception_handler(RequestValidationError)(_bad_parameter)
    if service.token:
        api.include_router(router, dependencies=[Depends(_authenticate)], responses=errors(401))
    else:
        api.include_router(router)
    api.mount("/page", StaticFiles(directory=PAGE))

    @api.get("/", response_class=HTMLResponse)
    async def page() -> HTMLResponse:
        """The web page."""
        return HTMLResponse((PAGE / "index.html").read_bytes(), headers={"Content-Security-Policy": POLICY})

    @api.get("/healthz", responses=errors(503))
    async def healthz() -> dict[str, str]:
        """Answer once all three deployments are ready."""
        steps = (service.batcher.network, service.batcher.mappers, service.batcher.reasoner)
        await asyncio.gather(*(ask(step.ready, patience=HEALTH_PATIENCE) for step in steps))
        return {"status": "ok"}

    if not service.token:  # the description is open to all
        narrow(api.openapi(), [each.listing for each in service.bundles.values()])
    return api


async def _authenticate(
    request: Request, given: Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]
) -> None:
    require_token(given.credentials if given else None, request.app.state.service.token)


async def _refusal(_: Request, error: CemapError) -> JSONResponse:
    status, detail = status_of(error), str(error).encode(errors="replace").decode()
    return JSONResponse({"detail": detail}, status, RETRY if status == 503 else None)


async def _bad_parameter(_: Request, error: RequestValidationError) -> JSONResponse:
    return JSONResponse({"detail": " ".join(f"{each['loc'][-1]}: {each['msg']}." for each in error.errors())}, 422)
