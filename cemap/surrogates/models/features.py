"""The numbers that a surrogate reads of an input, and their names."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from cemap.errors import CemapError
from cemap.inputs.kinds import ArrayInput, DictInput, ImageInput
from cemap.networks.inputs import Batch, Input

MOST_SIDE, MOST_VALUES = 32, 16_384
CONCEPTS = 'use reads="concepts" with an explainer from cemap.fit'
COLOURS = ("red", "green", "blue")


@dataclass(frozen=True)
class Features:
    source: str  # "concepts", an image's "pixels", or other "inputs"
    names: tuple[str, ...] = ()
    grid: tuple[int, ...] = ()  # channels, rows and columns, in place of names

    def of(self, batch: Batch, probabilities: np.ndarray) -> np.ndarray:
        """(inputs, features). `probabilities` are the mappers'."""
        if self.source == "concepts":
            return probabilities.astype(np.float32)
        values = self._values(batch)
        if len(gaps := np.flatnonzero(~np.isfinite(values).all(axis=0))):
            raise CemapError(
                f"A surrogate cannot read a missing or infinite {self.name(gaps[0])}. Fill it in, or {CONCEPTS}."
            )
        return values

    def _values(self, batch: Batch) -> np.ndarray:
        if isinstance(batch, dict):
            return np.hstack([values.reshape(len(values), -1) for values in batch.values()], dtype=np.float32)
        if not self.grid:
            return batch.reshape(len(batch), -1).astype(np.float32)
        values = torch.tensor(batch, dtype=torch.float32)
        if self.source == "pixels":
            values = values.permute(0, 3, 1, 2) / 255
        return adaptive_avg_pool2d(values.reshape(len(batch), -1, *values.shape[-2:]), self.grid[1:]).flatten(1).numpy()  # type: ignore[arg-type]

    def name(self, number: int) -> str:
        if not self.grid:
            return self.names[number]
        channel, row, column = np.unravel_index(number, self.grid)
        plane = COLOURS[channel] if self.source == "pixels" else f"channel {channel}"
        return f"{plane if self.grid[0] > 1 else 'the value'} at row {row}, column {column}"


def input_features(spec: Input, names: Sequence[str] = ()) -> Features:
    """An image, or an array of two or three axes with its channels first, is averaged down to a small grid."""
    if isinstance(spec, DictInput):
        numbered = (f"{key}[{n}]" for key, each in spec.fields.items() for n in range(math.prod(each.shape)))
        features = Features("inputs", tuple(numbered))
    elif isinstance(spec, ImageInput):
        features = Features("pixels", grid=(spec.channels, *_shrunk(spec.shape)))
    elif not isinstance(spec, ArrayInput):
        raise CemapError(f"A surrogate cannot read a text, or inputs that your own code prepares. Instead, {CONCEPTS}.")
    elif len(spec.shape) in (2, 3) and not names:
        features = Features("inputs", grid=(math.prod(spec.shape[:-2]), *_shrunk(spec.shape[-2:])))
    else:
        features = Features("inputs", tuple(names) or spec.names or _numbered(spec))
    if (count := len(features.names) or math.prod(features.grid)) > MOST_VALUES:
        raise CemapError(f'An input has {count:,} values, and a surrogate reads {MOST_VALUES:,}. Use reads="concepts".')
    return features


def _shrunk(sides: Sequence[int]) -> list[int]:
    return [min(side, MOST_SIDE) for side in sides]


def _numbered(spec: ArrayInput) -> tuple[str, ...]:
    return tuple(f"value {number}" for number in range(math.prod(spec.shape)))
