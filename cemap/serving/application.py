"""Composing the service."""

import os
from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

from ray.serve import Application

from cemap.errors import CemapError
from cemap.explain.bundle import Bundle, read_bundle
from cemap.explain.factories import build_model
from cemap.serving.deployments import MainNetwork, MapperEnsemble, Reasoner
from cemap.serving.routes import Routes


def build(args: Mapping[str, Any]) -> Application:
    """`args` has `bundles`, a list of folders, and perhaps `model`. All are checked before any replica starts."""
    given = args.get("bundles")
    if set(args) - {"bundles", "model"} or not given or not isinstance(given, str | list):
        raise CemapError(
            f"The application's args must be `bundles: [FOLDER, ...]` and perhaps `model`, not {dict(args)}."
        )
    folders = named_folders([given] if isinstance(given, str) else given)
    model = partial(build_model, str(args["model"]), Path.cwd()) if args.get("model") else None
    bundles = {name: read_bundle(folder, model) for name, folder in folders.items()}
    listings = {name: _listing(name, bundle) for name, bundle in bundles.items()}
    specs = {name: bundle.network.input for name, bundle in bundles.items()}
    steps = [step.bind(folders, model) for step in (MainNetwork, MapperEnsemble, Reasoner)]  # type: ignore[union-attr]
    return Routes.bind(listings, specs, *steps)  # type: ignore[attr-defined]


def named_folders(paths: list[str]) -> dict[str, Path]:
    folders: dict[str, Path] = {}
    for path in paths:
        folder = Path(os.path.abspath(path))  # noqa: PTH100 (a symbolic link keeps its own name)
        if folders.setdefault(folder.name, folder) != folder:
            raise CemapError(f"{folders[folder.name]} and {folder} would be served under one name. Rename one.")
    return folders


def _listing(name: str, bundle: Bundle) -> dict[str, Any]:
    return {
        "name": name,
        "inputs": [asdict(bundle.network.input)],
        "outputs": list(bundle.network.outputs.concepts),
        "concepts": [mapper.card.concept for mapper in bundle.mappers],
        "audit": dict(bundle.audit),
    }
