"""The module inside torch's wrappers, and the few kinds of model whose layers cannot be read."""

from typing import Any

import torch
from torch import nn

from cemap.errors import CemapError

PREFIXES = ("module.", "_orig_mod.")  # that the wrappers put before the names of layers and weights


def unwrapped(module: nn.Module) -> nn.Module:
    """Without DataParallel, whose replicas each see a part of a batch, and without torch.compile."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        return unwrapped(module.module)
    return unwrapped(module.get_submodule("_orig_mod")) if type(module).__name__ == "OptimizedModule" else module


def readable(model: Any) -> nn.Module:
    if not isinstance(model, nn.Module):
        found = f"the class {model.__name__}" if isinstance(model, type) else f"a value of type {type(model).__name__}"
        raise CemapError(f"The model must be a trained torch.nn.Module, not {found}.")
    model = unwrapped(model)
    if isinstance(model, torch.jit.ScriptModule):
        raise CemapError("TorchScript hides a model's layers. Give the module that was scripted or traced.")
    if any(type(each).__module__.startswith("torch.ao.nn.quantized.modules") for each in model.modules()):
        raise CemapError("The weights of a quantised model cannot be saved or replaced. Give the model in floats.")
    for name, tensor in model.named_parameters():
        if tensor.is_meta or nn.parameter.is_lazy(tensor):
            raise CemapError(f"The model's parameter {name} has no values yet. Load its trained weights first.")
    return model
