"""`cemap.load`: from a saved bundle to an explainer."""

from collections.abc import Callable
from os import PathLike

import torch
from torch import nn

from cemap.api.devices import checked_device, placed
from cemap.api.explainer import Explainer
from cemap.bundle.bundle import open_bundle
from cemap.inputs.preprocessing import Preprocess


def load(
    path: str | PathLike[str],
    model: nn.Module | Callable[[], nn.Module] | str | None = None,
    preprocess: Preprocess | None = None,
    *,
    device: torch.device | str | None = None,
) -> Explainer:
    """Opens a bundle, from a folder or a URL such as s3://BUCKET/FOLDER. No code from it is run.

    model: for an architecture of your own, the trained module; or a factory for it, as a function or as
        "package.module:factory". A factory's module is given the bundle's weights
    preprocess: the same as for `fit`, if that was code. Settings and tokenisers are in the bundle
    device: where the network runs; by default where your model is, or else on the CPU. CUDA is untested
    """
    if device is None:
        return Explainer(open_bundle(path, model, preprocess))
    device = checked_device(device)
    bundle = open_bundle(path, placed(model, device) if isinstance(model, nn.Module) else model, preprocess)
    bundle.network.module.to(device)
    return Explainer(bundle)
