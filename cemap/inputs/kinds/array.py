"""An array of numbers, of one shape."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

import numpy as np
import torch
from torch import Tensor, nn

from cemap.errors import CemapError
from cemap.inputs.files import encoded_values, from_values
from cemap.inputs.images import eight_bits
from cemap.inputs.preprocessing import Preprocessing, read_preprocessing
from cemap.networks.inputs import Batch, Input, Preview

SHOWN = 256  # values of an input that its preview holds in full


@dataclass(frozen=True)
class ArrayInput(Input):
    """The network gets (value - mean) / std, held within ±clip; or, by default, the values as they are."""

    shape: tuple[int, ...]
    dtype: Literal["float32", "float64", "int64", "uint8", "bool"] = "float32"
    mean: tuple[float, ...] | None = None  # one for each value, flattened
    std: tuple[float, ...] | None = None
    clip: float | None = None
    missing: bool = field(default=False, metadata={"added": True})  # whether the model handles NaN
    kind: Literal["array"] = "array"

    @property
    def canvas(self) -> Sequence[int]:
        return self.shape[-2:] if len(self.shape) == 3 else ()

    @property
    def axes(self) -> int:
        return len(self.shape) + 1

    def __str__(self) -> str:
        return (
            f"{self.dtype} inputs of the shape {self.shape}. Give inputs as the model takes them, or say in preprocess "
            "how to prepare them. For several arguments, give a tuple, or a dictionary by their names."
        )

    def prepare(self, x: Any) -> np.ndarray:
        return from_values(x, self.checked)

    def checked(self, values: Any, name: str = "The input") -> np.ndarray:
        array = as_array(values, name)
        if array.shape not in (self.shape, (1, *self.shape)) and not (array.shape == () and self.shape == (1,)):
            raise CemapError(f"{name} must have the shape {self.shape}, not {array.shape}.")
        if array.dtype.kind not in "fiub":
            raise CemapError(f"{name} must hold numbers only.")
        with np.errstate(all="ignore"):
            converted = array.astype(self.dtype).reshape(self.shape)
        if converted.dtype.kind != "f":
            wrong = converted != array.reshape(self.shape)
        else:
            wrong = np.isinf(converted) if self.missing else ~np.isfinite(converted)
        if wrong.any():
            place = int(wrong.argmax())
            raise CemapError(
                f"{name} must hold finite values of the type {self.dtype}, but "
                f"{self.names[place] if self.names else f'value {place}'} is {array.flat[place]}."
                + " The model does not handle missing values."
                * bool(np.isnan(array.flat[place]))
            )
        return converted

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> Tensor:
        values = torch.tensor(batch, device=device)
        if self.mean is not None:
            values = values - torch.tensor(self.mean, device=device).view(self.shape)
        if self.std is not None:
            values = values / torch.tensor(self.std, device=device).view(self.shape)
        if self.clip is not None:
            values = values.clamp(-self.clip, self.clip)
        return values.to(dtype) if values.is_floating_point() else values

    def picture(self, prepared: np.ndarray) -> np.ndarray | None:
        return array_picture(prepared)

    def preview(self, prepared: np.ndarray, most: int = 448) -> Preview:
        return array_preview(prepared)

    def stored(self, x: Any) -> tuple[bytes, str]:
        return encoded_values(as_array(x, "The input"))

    def adapted(self, sample: Sequence[Any], run: Callable[[Input, Batch], Tensor]) -> Self:
        """NaN is let through if the model still gives numbers with it in some place."""
        if not (self.missing and self.dtype.startswith("float")):
            return replace(self, missing=False)
        size = math.prod(self.shape)
        places = np.unique(np.linspace(0, size - 1, 64 if size <= 4096 else 2).astype(int))
        probes = np.tile(np.nan_to_num(sample[0]).ravel(), (len(places), 1))
        probes[np.arange(len(places)), places] = np.nan
        batch = np.stack([*probes.reshape(-1, *self.shape), *(each for each in sample if np.isnan(each).any())])
        try:
            return replace(self, missing=bool(run(self, batch).isfinite().all(dim=1).any()))
        except Exception:  # the user's code, which may raise anything
            return replace(self, missing=False)


def proposals(model: nn.Module, sample: Sequence[Any], preprocess: Any) -> list[ArrayInput]:
    first = from_values(sample[0], lambda values: as_array(values, "The input"))
    if first.dtype.kind not in "fiub":
        raise CemapError("The inputs must be images, texts or numbers. For any others, give a function in preprocess.")
    exact = _normalised(array_like(first), read_preprocessing(preprocess))
    return list(dict.fromkeys([exact, replace(exact, dtype="float32")]))


def array_like(values: np.ndarray) -> ArrayInput:
    """It takes NaN until `adapted` shows whether the model does."""
    kept: Any = values.dtype.name if values.dtype.name in ("float64", "uint8", "bool") else None
    return ArrayInput(values.shape, kept or ("float32" if values.dtype.kind == "f" else "int64"), missing=True)


def as_array(values: Any, name: str) -> np.ndarray:
    """None stands for NaN, which JSON lacks."""
    if isinstance(values, Tensor):  # which may be of a type that NumPy lacks
        values = (values.float() if values.is_floating_point() and values.itemsize < 4 else values).detach().cpu()
    try:
        array = np.asarray(values)
        if array.dtype == object and all(isinstance(each, int | float | np.number | None) for each in array.flat):
            return array.astype(float)
    except (ValueError, RuntimeError):
        raise CemapError(f"{name} has rows of different lengths, or is nested too deeply.") from None
    except OverflowError:
        raise CemapError(f"{name} holds a number that is too large.") from None
    return array


def array_preview(values: np.ndarray) -> Preview:
    line = np.array2string(values.ravel(), precision=3, threshold=12, separator=", ", suppress_small=True)
    if values.size > SHOWN:
        return Preview(None, line)
    return Preview(None, line, np.where(np.isfinite(values), values.astype(object), np.array(None)).tolist())


def array_picture(values: np.ndarray) -> np.ndarray | None:
    """The channels, which come first, are averaged."""
    if values.ndim < 2:
        return None
    return eight_bits(np.nan_to_num(values).reshape(-1, *values.shape[-2:]).mean(axis=0))[..., None]


def _normalised(spec: ArrayInput, settings: Preprocessing) -> ArrayInput:
    def for_each_value(name: str, given: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if given is None:
            return None
        channels, size = spec.shape[:1] if len(spec.shape) == 3 else spec.shape[-1:], int(np.prod(spec.shape))
        if len(given) not in (1, size, *channels):
            raise CemapError(f"In preprocess, {name} has {len(given)} values, for inputs of the shape {spec.shape}.")
        spread = np.repeat if len(spec.shape) == 3 else np.tile
        return tuple(spread(given, size // len(given)).tolist())

    return replace(spec, mean=for_each_value("mean", settings.mean), std=for_each_value("std", settings.std))
