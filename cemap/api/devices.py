"""The `device` argument of `cemap.fit` and `cemap.load`."""

import copy
from itertools import chain
from typing import Any

import torch
from torch import nn

from cemap.errors import CemapError


def checked_device(device: Any) -> torch.device:
    try:
        probe = torch.zeros(1, device=device)
        probe.cpu()
    except (RuntimeError, AssertionError, TypeError, ImportError) as error:  # which depends on how torch was built
        raise CemapError(f'device {device!r} cannot be used: {str(error).splitlines()[0]}. Try "cpu".') from None
    return probe.device


def device_of(model: nn.Module) -> torch.device:
    """That of its first weight, which is where its inputs go."""
    return next((tensor.device for tensor in chain(model.parameters(), model.buffers())), torch.device("cpu"))


def placed(model: nn.Module, device: torch.device) -> nn.Module:
    """A copy if it lies elsewhere, so that the caller's model stays where it is."""
    if device_of(model) == device:
        return model
    try:
        return copy.deepcopy(model).to(device)
    except (RuntimeError, TypeError) as error:
        cause = str(error).splitlines()[0]
        raise CemapError(f"The model cannot be copied to {device}: {cause}. Move it there yourself.") from None
