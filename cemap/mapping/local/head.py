"""One small network that scores every position for all the concepts. A soft maximum of the scores is a concept's logit.

The softmax of the same scores says where the concept was found, so maps need no gradient.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import interpolate
from torch.nn.utils.rnn import pad_sequence

HIDDEN = 64
TOGETHER = 64  # inputs


@dataclass(frozen=True)
class Positions:
    """A batch of local taps' readings."""

    layers: list[Tensor]  # (n, rows, columns, channels), the finest first
    real: Tensor | None  # (n, columns), false for padding; None where inputs all have one size

    @classmethod
    def of(cls, readings: Sequence[np.ndarray], device: torch.device | None = None) -> "Positions":
        if readings[0].dtype != object:
            return cls([torch.tensor(each, device=device) for each in readings], None)
        layers = [pad_sequence([torch.tensor(row[0]) for row in each], batch_first=True) for each in readings]
        lengths = torch.tensor([row.shape[1] for row in readings[0]])
        real = torch.arange(layers[0].shape[1]) < lengths[:, None]
        return cls([each[:, None].to(device) for each in layers], real.to(device))


class LocalHead(nn.Module):
    """The finest layer is read with its neighbours, and the others are enlarged to its size."""

    def __init__(self, channels: Sequence[int], size: Sequence[int], concepts: int) -> None:
        """`size` is the finest layer's rows and columns, or nothing for tokens, which already know their neighbours."""
        super().__init__()
        first = tuple(min(3, side | 1) for side in size) or (1, 1)
        kernels = [first, *[(1, 1)] * (len(channels) - 1)]
        self.layers = nn.ModuleList(map(_Layer, channels, kernels))
        self.places = nn.Parameter(torch.zeros(*size, HIDDEN))  # for concepts such as "a cross in the corner"
        self.output = nn.Linear(HIDDEN, concepts)

    @classmethod
    def from_tensors(cls, tensors: Mapping[str, Tensor]) -> "LocalHead":
        means = [tensors[f"layers.{number}.mean"] for number in range(sum(name.endswith("mean") for name in tensors))]
        with torch.random.fork_rng(devices=[]):
            head = cls(list(map(len, means)), tensors["places"].shape[:-1], len(tensors["output.bias"]))
        head.load_state_dict(tensors)
        return head

    @torch.inference_mode()
    def logits(self, readings: Sequence[np.ndarray]) -> Tensor:
        """(inputs, concepts), on the CPU."""
        parts = [torch.empty(0, self.output.out_features)]
        for start in range(0, len(readings[0]), TOGETHER):
            positions = Positions.of([each[start : start + TOGETHER] for each in readings], self.places.device)
            parts.append(soft_maximum(self.scores(positions)).cpu())
        return torch.cat(parts)

    def scores(self, positions: Positions) -> Tensor:
        """(n, rows, columns, concepts), which are minus infinity for padding."""
        return self.from_standardised([layer.standardised(x) for layer, x in self.paired(positions)], positions.real)

    def paired(self, positions: Positions) -> list[tuple["_Layer", Tensor]]:
        return list(zip(self.layers, positions.layers, strict=True))  # type: ignore[arg-type]

    def from_standardised(self, layers: Sequence[Tensor], real: Tensor | None) -> Tensor:
        hidden = self.places
        for layer, x in zip(self.layers, layers, strict=True):
            hidden = hidden + layer(x, layers[0].shape[1:3])
        scores = self.output(hidden.relu())
        return scores if real is None else scores.masked_fill(~real[:, None, :, None], -torch.inf)


class _Layer(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self, channels: int, kernel: tuple[int, ...]) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(channels))
        self.register_buffer("spread", torch.ones(channels))
        self.conv = nn.Conv2d(channels, HIDDEN, kernel, padding=[side // 2 for side in kernel])  # type: ignore[arg-type]

    def standardised(self, x: Tensor) -> Tensor:
        return (x - self.mean).div_(self.spread)

    def forward(self, x: Tensor, size: Sequence[int]) -> Tensor:
        if self.conv.kernel_size == (1, 1):  # a matrix product is quicker, and has no plan to make for each length
            x = nn.functional.linear(x, self.conv.weight.flatten(1), self.conv.bias).permute(0, 3, 1, 2)
        else:
            x = self.conv(x.permute(0, 3, 1, 2))
        return (x if x.shape[2:] == size else interpolate(x, size, mode="nearest-exact")).permute(0, 2, 3, 1)


def soft_maximum(scores: Tensor) -> Tensor:
    """Logits (n, concepts)."""
    return scores.flatten(1, 2).logsumexp(dim=1)
