"""Telling networks apart by their weights, and making up weights for the untrained control."""

import hashlib
import math

import numpy as np
import torch
from torch import Tensor, nn

from cemap.networks.borrowing import TURN
from cemap.seeds import derive_seed


def tensors_of(module: nn.Module) -> dict[str, Tensor]:
    """Without sparse buffers, which safetensors cannot hold."""
    with TURN:
        state = module.state_dict()
    return {name: each for name, each in state.items() if isinstance(each, Tensor) and each.layout == torch.strided}


def weights_fingerprint(module: nn.Module) -> str:
    digest = hashlib.sha256()
    for name, tensor in sorted(tensors_of(module).items()):
        digest.update(name.encode())
        digest.update(tensor.cpu().flatten().contiguous().view(torch.uint8).numpy().data)
    return digest.hexdigest()[:32]


def weight_sums(module: nn.Module) -> list[float]:
    """Much quicker than the fingerprint. By halves, since training a softmax layer keeps the sum of its weights."""
    halves = (half for tensor in tensors_of(module).values() for half in tensor.reshape(-1).chunk(2))
    return [(half.real if half.is_complex() else half).sum(dtype=torch.float32).item() for half in halves]


def random_weights(module: nn.Module) -> dict[str, Tensor]:
    """He's initialisation, with unit scales, zero biases and fresh batch-norm statistics.

    Bundles hold mappers for these weights but not the weights, so this must always give the same ones. They depend on
    names and shapes alone, and come from the one generator whose stream NumPy has frozen.
    """
    weights = {}
    for name, tensor in module.named_parameters():
        if tensor.ndim > 1:
            bound = math.sqrt(6 / max(1, tensor[0].numel()))
            drawn = np.random.RandomState(derive_seed(name) % 2**32).uniform(-bound, bound, tensor.shape)
            weights[name] = torch.from_numpy(drawn).to(tensor)
        else:
            weights[name] = torch.full_like(tensor, not any(word in name.split(".")[-1] for word in ("bias", "beta")))
    for name, buffer in module.named_buffers():
        if name.endswith(("running_mean", "running_var")):
            weights[name] = torch.full_like(buffer, name.endswith("var"))
    return weights
