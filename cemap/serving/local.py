"""`cemap serve`: the service on a private Ray of its own."""

import logging
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import ray
from ray import serve

from cemap.errors import CemapError
from cemap.pipeline.cluster import start_private_ray
from cemap.serving.application import build, named_folders

QUIET = {"log_level": "ERROR", "enable_access_log": False}


@contextmanager
def serving(bundles: Sequence[Path], host: str, port: int, model: str | None = None) -> Iterator[list[str]]:
    """Yields the bundles' names once they answer."""
    paths = [str(bundle) for bundle in bundles]
    application = build({"bundles": paths, "model": model})
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise CemapError(
            f"Cannot listen on {host}:{port}: {error.strerror}. Choose another --host or --port."
        ) from None
    logging.getLogger("ray.serve").setLevel(logging.ERROR)
    try:
        start_private_ray()
        serve.start(http_options={"host": host, "port": port}, logging_config=QUIET)
        serve.run(application, name="cemap", logging_config=QUIET)
        yield list(named_folders(paths))
    finally:
        ray.shutdown()
