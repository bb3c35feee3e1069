"""Composing the service."""

from fastapi import FastAPI
from ray import serve
from ray.serve.handle import DeploymentHandle

from cemap.ray_runtime.loopback import keep_replica_on_loopback
from cemap.serving.api import create_api
from cemap.serving.batcher import Batcher
from cemap.serving.catalogue import served_bundle
from cemap.serving.deployments import LIGHT, MainNetwork, MapperEnsemble, Reasoner, Sources
from cemap.serving.guards import Queue, digest_of
from cemap.serving.service import Service
from cemap.serving.settings import Settings
from cemap.serving.sources import find_sources


# Serve lets every request in, because its own refusals are not JSON and take no account of a request's size.
@serve.deployment(ray_actor_options=LIGHT, max_ongoing_requests=2**16)
@serve.ingress()
class Routes:
    def __init__(self, sources: Sources, settings: Settings, token: bytes | None, *steps: DeploymentHandle) -> None:
        keep_replica_on_loopback()
        bundles = {name: served_bundle(name, source) for name, source in sources.items()}
        self.service = Service(bundles, Batcher(settings, *steps), Queue(settings.queue_length), token)

    def __serve_build_asgi_app__(self) -> FastAPI:
        return create_api(self.service)


def application(settings: Settings, sources: Sources | None = None) -> serve.Application:
    token, sources = settings.token(), sources or find_sources(settings)
    steps = [step.bind(sources) for step in (MainNetwork, MapperEnsemble, Reasoner)]  # type: ignore[union-attr]
    return Routes.bind(sources, settings, token and digest_of(token), *steps)  # type: ignore[attr-defined]
