"""A user's trained model, from its factory and a file of weights."""

import hashlib
import os
import re
import site
import sys
import sysconfig
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.fitting.description import sample_batch
from cemap.networks.factories import build_model, module_of
from cemap.networks.main_network import MainNetwork
from cemap.networks.weights import tensors_of, weights_fingerprint
from cemap.networks.wrappers import PREFIXES, readable, unwrapped
from cemap.stages import key_of

_INSIDE = ("state_dict", "model_state_dict", "model")  # where training loops keep the weights in a checkpoint
_WRAPPERS = (*PREFIXES, "model.")  # and Lightning's


def trained_model(factory: str, folder: Path, weights: Path | None) -> nn.Module:
    """Without `weights`, the factory must load its own."""
    if weights is not None:
        return readable(_with_weights(unwrapped(build_model(factory, folder)), weights))
    fingerprints = set()
    for seed in range(2):
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            fingerprints.add(weights_fingerprint(model := readable(build_model(factory, folder))))
    if len(fingerprints) > 1:
        raise CemapError(f"{factory} returns a model with random weights. Name the trained ones in model.weights.")
    return model


def code_fingerprint(model: nn.Module, factory: str, folder: Path) -> str:
    """Of what may change a model under the same weights.

    That is its printed layers and unsaved buffers, which show most settings read from elsewhere; the factory's package
    as far as it has been imported; and the modules imported from `folder` or from beside the factory.
    """
    module = module_of(factory, folder)
    package = module.__name__.partition(".")[0]
    libraries = sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages()
    installed = [Path(path).resolve() for path in libraries]
    homes = f"{folder.resolve()}{os.sep}", f"{Path(module.__file__ or folder / '_').parent}{os.sep}"
    saved, constants = model.state_dict(), nn.Module()
    for number, (name, buffer) in enumerate(model.named_buffers()):
        constants.register_buffer(str(number), None if name in saved else buffer)
    digests = {re.sub(r"0x[0-9a-f]+", "", repr(model)), weights_fingerprint(constants)}
    for name, each in list(sys.modules.items()):
        file = getattr(each, "__dict__", {}).get("__file__")
        if not isinstance(file, str) or name.partition(".")[0] in ("cemap", "__main__", "__mp_main__"):
            continue
        is_local = file.startswith(homes) and not any(map(Path(file).resolve().is_relative_to, installed))
        if (is_local or name.partition(".")[0] == package) and Path(file).is_file():
            digests.add(hashlib.sha256(Path(file).read_bytes()).hexdigest())
    return hashlib.sha256("".join(sorted(digests)).encode()).hexdigest()[:32]


def preprocessing_fingerprint(network: MainNetwork, rows: Sequence[Any], name: Any, folder: Path) -> str:
    """Of its module, and of the outputs for some inputs, which show a change in what it loads from elsewhere."""
    scores = network.run(sample_batch(rows, network.input))[0]
    return key_of(code_fingerprint(nn.Module(), name, folder), scores.astype(float).round(3).tolist())


def _with_weights(model: nn.Module, path: Path) -> nn.Module:
    given, expected = _read_weights(path), tensors_of(model)
    while given.keys() - expected.keys() and (
        prefix := next((prefix for prefix in _WRAPPERS if all(name.startswith(prefix) for name in given)), None)
    ):
        given = {name.removeprefix(prefix): tensor for name, tensor in given.items()}
    advice = "Name the factory of the architecture that was trained."
    try:
        missing, unexpected = model.load_state_dict(given, strict=False)
    except RuntimeError as error:
        raise CemapError(f"{path} does not fit the model: {str(error).splitlines()[1].strip()} {advice}") from None
    loaded = {expected[name].data_ptr() for name in given if name in expected}  # safetensors keeps tied weights once
    if missing := [name for name in missing if name in expected and expected[name].data_ptr() not in loaded]:
        instead = f" It has {unexpected[0]}, which the model lacks." if unexpected else ""
        raise CemapError(f"{path} has no weights for the model's {missing[0]}.{instead} {advice}")
    if unexpected:
        raise CemapError(f"{path} has weights for {unexpected[0]}, which the model lacks. {advice}")
    return model


def _read_weights(path: Path) -> dict[str, Tensor]:
    advice = "Save the weights alone, with torch.save(model.state_dict(), FILE) or as safetensors."
    try:
        with path.open("rb") as file:
            is_safetensors = file.read(9).endswith(b"{")
    except OSError as error:
        raise CemapError(f"Cannot read the weights {path}: {error.strerror}.") from None
    try:
        content: Any = load_file(path) if is_safetensors else torch.load(path, map_location="cpu", weights_only=True)
    except SafetensorError as error:
        raise CemapError(f"{path} is damaged: {error}. {advice}") from None
    except Exception:  # the unpickler raises many kinds, and its advice is to run the file's code
        raise CemapError(f"{path} is damaged, or holds Python objects, which cemap never loads. {advice}") from None
    if isinstance(content, Mapping):
        content = next((content[key] for key in _INSIDE if isinstance(content.get(key), Mapping)), content)
    if not isinstance(content, Mapping) or not any(isinstance(each, Tensor) for each in content.values()):
        raise CemapError(f"{path} holds no state dict. {advice}")
    return {str(name): each for name, each in content.items()}
