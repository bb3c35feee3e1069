"""The examples of a population's members, and their loss."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits


class Batch(NamedTuple):
    inputs: Tensor  # (members, n, width)
    labels: Tensor  # (members, n), 0 or 1


def losses(logits: Tensor, labels: Tensor) -> Tensor:
    """Each member's binary cross-entropy."""
    return binary_cross_entropy_with_logits(logits, labels, reduction="none").mean(dim=1)


@dataclass(frozen=True)
class MemberExamples:
    """Members point into one table of inputs, so those that share examples do not hold a copy each."""

    table: Tensor  # (examples, width)
    rows: Tensor  # (members, n)
    labels: Tensor  # (members, n)

    def subset(self, members: list[int]) -> "MemberExamples":
        return MemberExamples(self.table, self.rows[members], self.labels[members])

    def shuffled(self, generators: Sequence[torch.Generator]) -> "MemberExamples":
        """In an order of its own for each member."""
        orders = [torch.randperm(self.rows.shape[1], generator=generator) for generator in generators]
        order = torch.stack(orders).to(self.rows.device)
        return MemberExamples(self.table, self.rows.gather(1, order), self.labels.gather(1, order))

    def batches(self, size: int, smallest: int = 1) -> Iterator[Batch]:
        for rows, labels in zip(self.rows.split(size, dim=1), self.labels.split(size, dim=1), strict=True):
            if rows.shape[1] >= smallest:
                yield Batch(self.table.index_select(0, rows.flatten()).unflatten(0, rows.shape), labels)
