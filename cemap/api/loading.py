"""`cemap.load`: from a saved bundle to an explainer."""

from collections.abc import Callable
from os import PathLike

from torch import nn

from cemap.api.explainer import Explainer
from cemap.bundle.bundle import open_bundle
from cemap.inputs.preprocessing import Preprocess


def load(
    path: str | PathLike[str],
    model: nn.Module | Callable[[], nn.Module] | str | None = None,
    preprocess: Preprocess | None = None,
) -> Explainer:
    """Opens a bundle, from a folder or a URL such as s3://BUCKET/FOLDER. No code from it is run.

    model: for an architecture of your own, the trained module; or a factory for it, as a function or as
        "package.module:factory". A factory's module is given the bundle's weights
    preprocess: the same as for `fit`, if that was code. Settings and tokenisers are in the bundle
    """
    return Explainer(open_bundle(path, model, preprocess))
