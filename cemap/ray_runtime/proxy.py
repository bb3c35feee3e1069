"""Serve's undocumented settings, and what its proxy answers when the replica that held a request has died."""

from starlette.middleware import Middleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

VARIABLE = "RAY_SERVE_HTTP_PROXY_CALLBACK_IMPORT_PATH"
# For a replica. Serve's extra threads would add handovers to each request. One that blocks for minutes counts as dead.
ONE_LOOP = {"RAY_SERVE_RUN_USER_CODE_IN_SEPARATE_THREAD": "0", "RAY_SERVE_RUN_ROUTER_IN_SEPARATE_LOOP": "0"}
RETRY = {"Retry-After": "1"}


def proxy_middleware() -> list[Middleware]:
    """Turns the proxy's bare 500 into a 503 that clients retry."""
    return [Middleware(_answering)]


def _answering(app: ASGIApp) -> ASGIApp:
    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        answered = False

        async def watched(message: Message) -> None:
            nonlocal answered
            answered = True
            await send(message)

        await app(scope, receive, watched)
        if scope["type"] == "http" and not answered:
            await JSONResponse({"detail": "A replica was lost. Try again."}, 503, RETRY)(scope, receive, send)

    return call
