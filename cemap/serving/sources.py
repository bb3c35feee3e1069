"""Where replicas find the bundles. A replica that starts later must get the very same ones."""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cemap.bundle.bundle import Bundle, Part, fetched_bundle, read_bundle
from cemap.bundle.manifest import MANIFEST, checksum, copy_bundle, current_copy
from cemap.errors import CemapError
from cemap.explain.options import PLAIN
from cemap.inputs.kinds.coded import named_code
from cemap.networks.factories import build_model
from cemap.serving.settings import Settings
from cemap.storage import URL, Location
from cemap.study.tracking.registry import download
from cemap.surrogates.methods import chosen_method

URI = re.compile(r"(models|runs):/")


@dataclass(frozen=True)
class BundleSource:
    location: str  # an absolute path, a store's URL, or the URI of one MLflow model, which no alias can move
    digest: str  # of the manifest
    methods: list[str]
    model: partial | None
    run: Path | None = None  # the run folder whose samples are shown
    preprocess: partial | None = None  # imports the code that prepares inputs

    def read(self, *parts: Part) -> Bundle:
        """The user's code is imported only for the part that needs it."""
        preprocess = self.preprocess() if self.preprocess and "preprocessing" in parts else None
        with _found(self.location) as (_, folder, _):
            bundle = read_bundle(folder, self.model, preprocess, parts)
            if checksum(current_copy(folder) / MANIFEST) != self.digest:
                raise CemapError(f"{self.location} has changed since the service started. Deploy the service again.")
        return bundle


def find_sources(settings: Settings, copies: Path | None = None) -> dict[str, BundleSource]:
    """By name, each of them checked. Replicas read from `copies`, if they can all reach such a folder."""
    model = partial(build_model, settings.model, Path.cwd()) if settings.model else None
    preprocess = partial(named_code, settings.preprocess, Path.cwd()) if settings.preprocess else None
    sources: dict[str, BundleSource] = {}
    locations: dict[str, str] = {}
    for given in settings.bundles:
        with _found(given) as (name, folder, location):
            run = folder.resolve().parent.parent if location == str(folder) else None
            if locations.setdefault(name, location) != location:
                raise CemapError(f"{locations[name]} and {location} would both be served as {name}. Rename one.")
            chosen_method(methods := read_bundle(folder, model, preprocess and preprocess()).methods, PLAIN)
            digest = checksum(current_copy(folder) / MANIFEST)
            source = BundleSource(location, digest, methods, model, run if settings.samples else None, preprocess)
            if copies:
                source = replace(source, location=str(copy_bundle(folder, copies / name)))
            sources[name] = source
    return sources


@contextmanager
def _found(given: str) -> Iterator[tuple[str, Path, str]]:
    """A bundle's name, a folder on this machine that holds it, and a location that gives the same one again."""
    if URI.match(given):
        with tempfile.TemporaryDirectory() as scratch:
            found = download(given, Path(scratch))
            yield found.name, found.folder, found.uri
    elif URL.match(given):
        with fetched_bundle(Location.of(given)) as folder:
            yield folder.name, folder, given
    else:
        folder = Path(os.path.abspath(Path(given).expanduser()))  # noqa: PTH100 (a link keeps its own name)
        yield folder.name, folder, str(folder)
