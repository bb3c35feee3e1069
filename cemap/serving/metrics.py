"""Counts and times, which Ray exports to Prometheus with `ray_` before their names."""

import time
from collections.abc import Container

from ray.serve.metrics import Counter, Histogram
from starlette.types import ASGIApp, Message, Receive, Scope, Send

SECONDS = [0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30]


class Metrics:
    def __init__(self) -> None:
        tags = ("endpoint", "bundle")
        self._requests = Counter("cemap_requests", "Requests answered.", (*tags, "status"))  # type: ignore[arg-type]
        self._seconds = Histogram("cemap_request_seconds", "Time to answer a request.", SECONDS, tags)  # type: ignore[arg-type]
        self._verdicts = Counter("cemap_verdicts", "Explanations given.", ("bundle", "verdict"))  # type: ignore[arg-type]

    def verdict(self, bundle: str, verdict: str) -> None:
        self._verdicts.inc(tags={"bundle": bundle, "verdict": verdict})

    def middleware(self, app: ASGIApp, names: Container[str]) -> ASGIApp:
        """Only served `names` become labels, so that clients cannot make new series."""

        async def call(scope: Scope, receive: Receive, send: Send) -> None:
            start, status = time.perf_counter(), 500

            async def watched(message: Message) -> None:
                nonlocal status
                status = message.get("status", status)
                await send(message)

            try:
                await app(scope, receive, watched)
            except BaseException as error:
                status = status if isinstance(error, Exception) else 499  # cancelled, as the client has gone
                raise
            finally:
                if scope["type"] == "http":
                    name = scope.get("path_params", {}).get("name")
                    endpoint = getattr(scope.get("endpoint"), "__name__", "other")
                    tags = {"endpoint": endpoint, "bundle": name if name in names else ""}
                    self._requests.inc(tags={**tags, "status": str(status)})
                    self._seconds.observe(time.perf_counter() - start, tags)

        return call
