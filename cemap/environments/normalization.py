"""The statistics in a saved `VecNormalize`, read without running anything that the pickle names."""

import io
import pickle
from pathlib import Path
from typing import Any

import numpy as np

from cemap.environments.settings import Normalization
from cemap.errors import CemapError

MAX_BYTES = 64 * 2**20
EPSILON, CLIP = 1e-8, 10.0  # Stable-Baselines3's defaults, for a file that holds the running statistics alone


class _Record:
    """Stands for every class and function in a pickle, and keeps what it was given."""

    arguments: tuple[Any, ...] = ()
    state: Any = None

    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments

    def __setstate__(self, state: Any) -> None:
        self.state = state

    def __call__(self, *arguments: Any) -> "_Record":
        return _Record(*arguments)

    def __setitem__(self, key: Any, value: Any) -> None:
        pass

    def extend(self, items: Any) -> None:
        pass


class _Reader(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> type:
        return type("Record", (_Record,), {})


def read_normalization(path: Path) -> Normalization | None:
    """None if only the rewards were normalised."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise CemapError(f"{path} is larger than the limit of 64 MiB for agent.normalization.")
        content = path.read_bytes()
    except OSError as error:
        raise CemapError(f"Cannot read {path}: {error.strerror}. Check agent.normalization.") from None
    try:
        saved = _Reader(io.BytesIO(content)).load().state
        if not saved.get("norm_obs", True):
            return None
        running = saved["obs_rms"].state if "obs_rms" in saved else saved
        std = np.sqrt(_numbers(running["var"]) + _numbers(saved.get("epsilon", EPSILON)))
        clip = float(_numbers(saved.get("clip_obs", CLIP))[0])
        return Normalization(tuple(_numbers(running["mean"]).tolist()), tuple(std.tolist()), clip)
    except Exception:  # a pickle can fail in any way
        raise CemapError(
            f"{path} does not hold the statistics of an array observation, as `VecNormalize.save` writes them. Give "
            "that file, or the numbers: normalization = { mean = [...], std = [...], clip = 10.0 }."
        ) from None


def _numbers(saved: Any) -> np.ndarray:
    """A number, or a NumPy scalar or array as any pickle protocol from 3 spells it, as a flat array."""
    match saved:
        case _Record(state=(_, shape, dtype, fortran, data)):
            order = "F" if fortran else "C"
        case _Record(arguments=(data, dtype, shape, order)):
            pass
        case _Record(arguments=(dtype, data)):
            shape, order = (), "C"
        case _:
            return np.array([float(saved)])
    kind = dtype.state[1] + {"f4": "f4", "f8": "f8"}[dtype.arguments[0]]
    return np.frombuffer(data, kind).reshape(shape, order=order).astype(float).ravel()  # type: ignore[call-overload]
