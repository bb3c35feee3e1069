"""Composing the service."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ray.serve import Application

from cemap.errors import CemapError
from cemap.explain.bundle import describe_network, read_bundle
from cemap.serving.deployments import MainNetwork, MapperEnsemble, Reasoner
from cemap.serving.routes import Routes


def build(args: Mapping[str, Any]) -> Application:
    """`args` is {"bundles": [folder, ...]}. Every bundle is checked here, before any replica starts."""
    given = args.get("bundles")
    if set(args) != {"bundles"} or not given or not isinstance(given, str | list):
        raise CemapError(f"The application's args must be `bundles: [FOLDER, ...]`, not {dict(args)}.")
    folders = named_folders([given] if isinstance(given, str) else given)
    listings = {name: _listing(name, folder) for name, folder in folders.items()}
    steps = [step.bind(folders) for step in (MainNetwork, MapperEnsemble, Reasoner)]  # type: ignore[union-attr]
    return Routes.bind(listings, *steps)  # type: ignore[attr-defined]


def named_folders(paths: list[str]) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    for path in paths:
        folder = Path(os.path.abspath(path))  # noqa: PTH100 (a symbolic link keeps its own name)
        if folders.setdefault(folder.name, folder) != folder:
            raise CemapError(f"{folders[folder.name]} and {folder} would be served under one name. Rename one.")
    return folders


def _listing(name: str, folder: Path) -> dict[str, Any]:
    bundle = read_bundle(folder)
    network = describe_network(bundle.network)
    return {
        "name": name,
        "inputs": [asdict(network.input)],
        "outputs": list(network.output.concepts),
        "concepts": [mapper.card.concept for mapper in bundle.mappers],
        "audit": dict(bundle.audit),
    }
