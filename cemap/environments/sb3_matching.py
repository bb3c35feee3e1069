"""What Stable-Baselines3 does between an environment and a policy's layers, matched here or else refused."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cemap.environments.environment import Environment
from cemap.environments.sb3 import MASKS, SavedPolicy
from cemap.errors import CemapError

_STATISTICS = ("vecnormalize.pkl", "vec_normalize.pkl", "obs_rms.pkl")  # as Stable-Baselines3's zoo and docs save them


def as_played(saved: SavedPolicy, environment: Environment, normalised: bool, path: Path) -> SavedPolicy:
    """The policy, with a first layer that takes a state as the environment gives it."""
    _require_fit(saved, environment, path)
    _require_counting_from_zero(saved, environment)
    if environment.has_masks and not saved.described:
        raise CemapError(
            f"{environment.name} has action masks, and {path} does not say whether it was trained with them. If not, "
            f"give the model's .zip. If so, it is a MaskablePPO. {MASKS}"
        )
    # VecNormalize turns an image into plain numbers, which the library leaves as they are.
    if normalised or not _is_image(environment.observation_space):
        return saved
    (weight, bias), shape = saved.layers[0], environment.shape
    if np.argmin(shape) != 0:  # the library takes the channels to be last, and moves them to the front
        weight = weight.unflatten(1, (shape[2], *shape[:2])).permute(0, 2, 3, 1).flatten(1)
    return replace(saved, layers=[(weight / 255 if saved.scales_images else weight, bias), *saved.layers[1:]])


def require_unnormalised(saved: SavedPolicy, path: Path) -> None:
    nearby = (folder / name for folder in (path.parent, path.with_suffix("")) for name in _STATISTICS)
    if found := next((file for file in nearby if file.is_file()), None):
        raise CemapError(
            f"{found} lies beside the agent, which may have been trained on normalised states. Set "
            'agent.normalization to that file, or to "none" if it belongs to another agent.'
        )
    if saved.was_normalised:
        raise CemapError(
            f"{path} was trained under VecNormalize, whose statistics are saved apart. Set agent.normalization to "
            'their file, usually vecnormalize.pkl, or to "none" if only the rewards were normalised.'
        )


def _require_fit(saved: SavedPolicy, environment: Environment, path: Path) -> None:
    sizes = saved.layers[0][0].shape[1], len(saved.layers[-1][0])
    needed = sum(environment.categories) or environment.size, environment.actions
    if sizes != needed:
        raise CemapError(
            f"{path} has {sizes[0]} inputs and {sizes[1]} actions, but {environment.name} has {needed[0]} and "
            f"{needed[1]}. Set data.environment to the one that it was trained in, with any wrappers."
        )


def _require_counting_from_zero(saved: SavedPolicy, environment: Environment) -> None:
    """An agent that was trained behind a wrapper that shifts the actions gets the same shift from cemap."""
    shifted_actions = environment.first_action and not saved.counted_from_zero
    if shifted_actions or any(map(np.any, _starts(environment.observation_space))):
        raise CemapError(
            f"The {'actions' if shifted_actions else 'states'} of {environment.name} do not count from 0, and "
            "Stable-Baselines3 ignores a space's start. Wrap the environment so that they do, and mean what they meant "
            "in training, and name its factory in data.environment."
        )


def _starts(space: Any) -> Iterator[Any]:
    parts = getattr(space, "spaces", ())
    for part in parts.values() if isinstance(parts, dict) else parts:
        yield from _starts(part)
    yield getattr(space, "start", 0)


def _is_image(space: Any) -> bool:
    from gymnasium.spaces import Box

    is_bytes = isinstance(space, Box) and len(space.shape) == 3 and space.dtype == np.uint8
    return bool(is_bytes and (space.low == 0).all() and (space.high == 255).all())
