"""A Stable-Baselines3 policy as its linear layers, read without that library and without running anything in the file.

A .zip holds `policy.pth` and `data`. That is JSON, in which each pickled value has a description beside it.
"""

import io
import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

import safetensors.torch
import torch

from cemap.errors import CemapError

MAX_BYTES = 2**30
USE_FACTORY = "For any other agent, set agent.factory to a function that returns a torch module."
MASKS = (
    "Its action depends on a mask that is not in its weights. Set agent.factory to a module that computes the mask "
    "from the state, and gives the masked actions a very low score."
)

_DQN = re.compile(r"(?:q_net\.)?q_net\.(\d+)\.weight")
_ACTOR = re.compile(r"mlp_extractor\.(shared|policy)_net\.(\d+)\.weight")
_UNUSED = re.compile(r"q_net_target\.|(mlp_extractor\.)?value_net\.|vf_features_extractor\.")
_PLAIN_EXTRACTORS = ("FlattenExtractor", "CombinedExtractor")


@dataclass(frozen=True)
class SavedPolicy:
    layers: list[tuple[torch.Tensor, torch.Tensor]]  # weights and biases
    values: Literal["q_values", "logits"]
    described: bool = False  # whether the file tells the rest; a bare state dict does not
    activation: str | None = None  # the class's name
    was_normalised: bool = False
    scales_images: bool = True
    counted_from_zero: bool = False  # whether the actions that it was trained with are known to have done so
    subclass: str | None = None  # the module of a policy class that is not the library's

    @property
    def default_activation(self) -> str:
        return "ReLU" if self.values == "q_values" else "Tanh"


def read_policy(path: Path) -> SavedPolicy:
    """From a model's .zip, the folder that it unpacks to, or a state dict."""
    weights, data = _open(path / "policy.pth" if path.is_dir() else path)
    if "log_std" in weights or any(key.startswith("actor.") for key in weights):
        raise CemapError(f"{path} is an agent with continuous actions. cemap explains a choice among discrete ones.")
    dqn = sorted((int(match[1]), key) for key in weights if (match := _DQN.fullmatch(key)))
    actor = sorted(((match[1] == "policy", int(match[2])), key) for key in weights if (match := _ACTOR.fullmatch(key)))
    keys = [key for _, key in dqn] or [*(key for _, key in actor), "action_net.weight"]
    pairs = [(key, key.removesuffix("weight") + "bias") for key in keys]
    expected = {key for pair in pairs for key in pair}
    others = [key for key in weights if key not in expected and not _UNUSED.match(key)]
    if others or not expected <= weights.keys():
        raise CemapError(
            f"{path} is not the MlpPolicy of a Stable-Baselines3 DQN, PPO or A2C: it "
            f"{f'holds {others[0]}' if others else f'lacks {min(expected - weights.keys())}'}. {USE_FACTORY}"
        )
    layers = [(weights[weight].float(), weights[bias].float()) for weight, bias in pairs]
    width = layers[0][0].shape[-1:]
    for (weight, bias), key in zip(layers, keys, strict=True):
        if bias.ndim != 1 or weight.shape != (*bias.shape, *width) or not weight.isfinite().all():
            raise CemapError(f"{path}: {key} is not a working linear layer after the one before it. {USE_FACTORY}")
        width = bias.shape
    saved = SavedPolicy(layers, "q_values" if dqn else "logits")
    if data is None:
        return saved
    options = _table(data, "policy_kwargs")
    if _class_of(options.get("features_extractor_class", _PLAIN_EXTRACTORS[0])) not in _PLAIN_EXTRACTORS:
        raise CemapError(f"{path} has a features extractor of its own. {USE_FACTORY}")
    subclass = _subclass(_table(data, "policy_class"), path)
    return replace(
        saved,
        described=True,
        activation=None if subclass else _class_of(options.get("activation_fn", saved.default_activation)),
        # PPO and A2C keep the last state before normalising only if there is a VecNormalize. DQN always does.
        was_normalised=not dqn and data.get("_last_original_obs") is not None,
        scales_images=bool(options.get("normalize_images", True)),
        counted_from_zero=str(_table(data, "action_space").get("start", 0)) == "0",
        subclass=subclass,
    )


def read_weights(path: Path) -> dict[str, torch.Tensor]:
    """A state dict, from `torch.save` or safetensors."""
    return _state_dict(_read(path), path)


def _open(path: Path) -> tuple[dict[str, torch.Tensor], Mapping[str, Any] | None]:
    content, beside = _read(path), path.with_name("data")
    data = _read(beside) if path.name == "policy.pth" and beside.is_file() else None
    try:
        if zipfile.is_zipfile(io.BytesIO(content)):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if inner := min((n for n in archive.namelist() if Path(n).name == "policy.pth"), key=len, default=None):
                names = inner, inner.removesuffix("policy.pth") + "data"
                if any(archive.getinfo(name).file_size > MAX_BYTES for name in names):
                    raise CemapError(f"{path} unpacks to more than the limit of 1 GiB for an agent.")
                content, data = map(archive.read, names)
            elif "parameters" in archive.namelist():
                raise CemapError(f"{path} is from the TensorFlow Stable-Baselines, not version 3. {USE_FACTORY}")
        described = None if data is None else dict(json.loads(data))
    except CemapError:
        raise
    except Exception as error:  # an archive can fail in many ways
        raise CemapError(f"{path} is damaged ({error}). Save or download it again.") from None
    return _state_dict(content, path), described


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CemapError(f"{path} is larger than the limit of 1 GiB for an agent.")
        return path.read_bytes()
    except OSError as error:
        raise CemapError(f"Cannot read {path}: {error.strerror}. Set agent.weights to your agent's file.") from None


def _state_dict(content: bytes, path: Path) -> dict[str, torch.Tensor]:
    try:
        if path.suffix == ".safetensors":
            return safetensors.torch.load(content)
        loaded = torch.load(io.BytesIO(content), map_location="cpu", weights_only=True)
    except Exception:
        loaded = None
    if isinstance(loaded, Mapping) and all(isinstance(k, str) and torch.is_tensor(v) for k, v in loaded.items()):
        return dict(loaded)
    raise CemapError(
        f"{path} is not a state dict or a Stable-Baselines3 .zip, and cemap runs no pickled code. Give what "
        "`model.save(...)` or `torch.save(module.state_dict(), ...)` writes, or load it yourself in agent.factory."
    )


def _table(data: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return data[key] if isinstance(data.get(key), dict) else {}


def _subclass(policy_class: Mapping[str, Any], path: Path) -> str | None:
    """The description of a class lists its module and the methods that it defines itself."""
    module = str(policy_class.get("__module__", "stable_baselines3"))
    if module.partition(".")[0] == "stable_baselines3":
        return None
    if module.startswith("sb3_contrib.common.maskable"):
        raise CemapError(f"{path} is a MaskablePPO. {MASKS}")
    methods = [name for name, value in policy_class.items() if str(value).startswith("<function")]
    if changed := [name for name in methods if name != "__init__"]:
        raise CemapError(
            f"{path} has a policy class from {module} with its own {changed[0]}, and cemap runs no code from the "
            f"file. {USE_FACTORY}"
        )
    return module


def _class_of(description: Any) -> str:
    """`<class 'torch.nn.modules.activation.ReLU'>` gives ReLU. Anything but torch's or SB3's own is left as it is."""
    match = re.fullmatch(r"<class '(?:torch|stable_baselines3)\.[\w.]*\.(\w+)'>", str(description))
    return match[1] if match else str(description)
