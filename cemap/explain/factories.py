"""Importing the code that someone names as `package.module:factory`. A bundle never names it for them."""

import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import torch
from torch import nn

from cemap.errors import CemapError


def imported(name: str, folder: Path | None = None) -> Any:
    """The module may be installed, or lie in `folder`, which is the working folder by default."""
    module, _, attribute = name.rpartition(":")
    if not module or not attribute:
        raise CemapError(f"Name the code as package.module:factory, not {name}.")
    folder = folder or Path()
    if module.endswith(".py"):
        folder, module = (folder / module).parent, Path(module).stem
    if str(folder.resolve()) not in sys.path:
        sys.path.insert(0, str(folder.resolve()))
    try:
        return getattr(import_module(module), attribute)
    except (ImportError, AttributeError) as error:
        raise CemapError(f"Cannot import {name}: {error}. Install it, or run cemap in its folder.") from None


def build_model(factory: Any, folder: Path | None = None) -> nn.Module:
    """`factory` takes no arguments and returns a module. It may be given by name."""
    function = imported(factory, folder) if isinstance(factory, str) else factory
    try:
        with torch.random.fork_rng(devices=[]):
            module = function if isinstance(function, nn.Module) else function()
    except TypeError as error:
        raise CemapError(f"{factory} must be a function that takes no arguments and returns a model: {error}") from None
    if not isinstance(module, nn.Module):
        raise CemapError(f"{factory} returned a {type(module).__name__}, where a torch.nn.Module is needed.")
    return module
