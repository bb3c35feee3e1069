"""`cemap.load`: from a saved bundle to an explainer."""

from os import PathLike
from typing import Any

from cemap.api.explainer import Explainer
from cemap.bundle.bundle import open_bundle


def load(path: str | PathLike[str], model: Any = None) -> Explainer:
    """Opens a bundle, from a folder or a URL such as s3://BUCKET/FOLDER. No code from it is run.

    A bundle of your own architecture needs `model`: the trained module, or a factory for it, as a function or as
    "package.module:factory". A factory's module is given the bundle's weights.
    """
    return Explainer(open_bundle(path, model))
