"""The real application on loopback, with its deployments in this process and no Ray."""

import socket
import threading
from contextlib import contextmanager
from functools import partial
from types import SimpleNamespace
from unittest.mock import patch

import uvicorn

from cemap.serving.api import create_api
from cemap.serving.batcher import Batcher
from cemap.serving.catalogue import served_bundle
from cemap.serving.deployments import MainNetwork, MapperEnsemble, Reasoner
from cemap.serving.guards import Queue
from cemap.serving.service import Service
from cemap.serving.settings import Settings
from cemap.serving.sources import find_sources


class Handle:
    """Calls a deployment as a Serve handle would."""

    def __init__(self, replica):
        self.remote = replica

    def __getattr__(self, method):
        return SimpleNamespace(remote=getattr(self.remote, method))


def one_at_a_time(**_):
    """Stands in for `serve.batch`, which works only within a replica."""

    def decorate(function):
        async def call(question):
            return (await function([question]))[0]

        return call

    return decorate


def service_of(bundles):
    """`bundles` gives each folder's settings, such as its model."""
    sources = {}
    for folder, options in bundles.items():
        settings = Settings((str(folder),), samples=True, **options)
        sources |= find_sources(settings)
    served = {name: served_bundle(name, source) for name, source in sources.items()}
    handles = [Handle(step.func_or_class(sources)) for step in (MainNetwork, MapperEnsemble, Reasoner)]
    with patch("ray.serve.batch", one_at_a_time):
        return Service(served, Batcher(settings, *handles), Queue(100), None)


@contextmanager
def listening(service, port=0):
    """Yields the URL."""
    server = uvicorn.Server(uvicorn.Config(create_api(service), log_level="error"))
    with socket.create_server(("127.0.0.1", port)) as listener:
        thread = threading.Thread(target=partial(server.run, [listener]))
        thread.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            thread.join()
