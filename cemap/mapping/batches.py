"""The examples of a population's members, and their loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


@dataclass(frozen=True)
class Batch:
    inputs: Tensor  # (members, n, width)
    labels: Tensor  # (members, n), 0 or 1

    def losses(self, logits: Tensor) -> Tensor:
        """Each member's binary cross-entropy."""
        return binary_cross_entropy_with_logits(logits, self.labels, reduction="none").mean(dim=1)

    def shuffled(self, size: int, generators: Sequence[torch.Generator]) -> Iterator["Batch"]:
        """One epoch, which each member goes through in an order of its own."""
        members, n = self.labels.shape
        orders = torch.stack([torch.randperm(n, generator=generator) for generator in generators])
        rows = (orders + n * torch.arange(members)[:, None]).to(self.labels.device)
        inputs, labels = self.inputs.flatten(0, 1), self.labels.flatten()
        for part in rows.split(size, dim=1):
            if part.shape[1] > 1:  # batch norm cannot train on one example
                yield Batch(inputs.index_select(0, part.flatten()).view(*part.shape, -1), labels[part])
