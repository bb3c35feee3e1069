"""What a main network takes, with its preprocessing as plain data, so that a bundle can hold it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

Batch = np.ndarray | dict[str, np.ndarray]  # or one input, without the first axis


@dataclass(frozen=True)
class ImageInput:
    """A batch is uint8 (n, height, width, channels). The network gets (pixel / 255 - mean) / std, channels first."""

    size: int | tuple[int, int]  # a side, or height and width
    channels: Literal[1, 3] = 3
    mean: tuple[float, ...] = (0.5,)  # for all channels, or for each
    std: tuple[float, ...] = (0.5,)
    resize: int | None = None  # the shorter side is scaled to this, and the centre cropped; else all is scaled to size
    interpolation: Literal["nearest", "bilinear", "bicubic", "lanczos"] = "lanczos"
    kind: Literal["image"] = "image"

    @property
    def shape(self) -> tuple[int, int]:
        return (self.size, self.size) if isinstance(self.size, int) else self.size

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> Tensor:
        images = torch.tensor(batch, device=device).float()
        mean, std = images.new_tensor(self.mean), images.new_tensor(self.std)
        return images.div_(255 * std).sub_(mean / std).permute(0, 3, 1, 2).to(dtype)


@dataclass(frozen=True)
class ArrayInput:
    """The network gets (value - mean) / std, held within ±clip; or, by default, the values as they are."""

    shape: tuple[int, ...]
    dtype: Literal["float32", "float64", "int64", "uint8", "bool"] = "float32"
    mean: tuple[float, ...] | None = None  # one for each value, flattened
    std: tuple[float, ...] | None = None
    clip: float | None = None
    kind: Literal["array"] = "array"

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> Tensor:
        values = torch.tensor(batch, device=device)
        if self.mean is not None:
            values = values - torch.tensor(self.mean, device=device).view(self.shape)
        if self.std is not None:
            values = values / torch.tensor(self.std, device=device).view(self.shape)
        if self.clip is not None:
            values = values.clamp(-self.clip, self.clip)
        return values.to(dtype) if values.is_floating_point() else values


@dataclass(frozen=True)
class DictInput:
    fields: dict[str, ArrayInput]
    keywords: bool = True  # model(**batch), and not model(batch)
    kind: Literal["dict"] = "dict"

    def tensors(self, batch: Any, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
        return {name: field.tensors(batch[name], device, dtype) for name, field in self.fields.items()}


Input = ImageInput | ArrayInput | DictInput


def count(batch: Batch) -> int:
    return len(next(iter(batch.values())) if isinstance(batch, dict) else batch)


def take(batch: Batch, rows: Any) -> Batch:
    return {name: values[rows] for name, values in batch.items()} if isinstance(batch, dict) else batch[rows]


def stacked(inputs: Sequence[Any]) -> Batch:
    if isinstance(inputs[0], dict):
        return {name: np.stack([each[name] for each in inputs]) for name in inputs[0]}
    return np.stack(inputs)
