"""`cemap serve`: the service on a private Ray of its own."""

import logging
import os
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import ray
from ray import serve

from cemap.errors import CemapError
from cemap.ray_runtime import proxy
from cemap.ray_runtime.cluster import start_private_ray
from cemap.serving.application import application
from cemap.serving.settings import Settings
from cemap.serving.sources import find_sources

QUIET = {"log_level": "ERROR", "enable_access_log": False}


@contextmanager
def serving(settings: Settings, host: str, port: int, metrics_port: int | None = None) -> Iterator[list[str]]:
    """Yields the bundles' names once they answer. They are copied, so that their run may be repeated meanwhile."""
    with tempfile.TemporaryDirectory(prefix="cemap-bundles-") as copies:
        sources = find_sources(settings, Path(copies))
        app = application(settings, sources)
        with _reserved(host, port, "--host or --port"), _reserved("127.0.0.1", metrics_port or 0, "--metrics-port"):
            pass
        with private_serve(host, port, metrics_port):
            serve.run(app, name="cemap", logging_config=QUIET)
            yield list(sources)


@contextmanager
def private_serve(host: str, port: int, metrics_port: int | None = None) -> Iterator[None]:
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    os.environ.setdefault(proxy.VARIABLE, "cemap.serving.proxy_middleware")
    if metrics_port:  # else Prometheus would need the private Ray's own token
        os.environ.setdefault("RAY_AUTH_SKIP_METRICS", "1")
    try:
        start_private_ray(metrics_port)
        serve.start(http_options={"host": host, "port": port}, logging_config=QUIET)
        yield
    finally:
        ray.shutdown()


def _reserved(host: str, port: int, flags: str) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise CemapError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {flags}.") from None
