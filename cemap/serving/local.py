"""`cemap serve`: the service on a private Ray of its own."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from cemap.ray_runtime.private_serve import deploy, private_serve
from cemap.serving.application import application
from cemap.serving.settings import Settings
from cemap.serving.sources import find_sources


@contextmanager
def serving(settings: Settings, host: str, port: int, metrics_port: int | None = None) -> Iterator[list[str]]:
    """Yields the bundles' names once they answer. They are copied, so that their run may be repeated meanwhile."""
    with tempfile.TemporaryDirectory(prefix="cemap-bundles-") as copies:
        sources = find_sources(settings, Path(copies))
        app = application(settings, sources)
        with private_serve(host, port, metrics_port):
            deploy(app)
            yield list(sources)
