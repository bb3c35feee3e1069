"""Dropout masks without random draws in the training loop.

Drawing two masks costs more than all the rest of a mixed operation's forward pass. So each member draws a table of
masks once, from its own seed, and every use takes a window of consecutive rows from a place that changes with the step
and the site. Batches are shuffled, so an example keeps meeting new masks. Repeating a step number repeats its masks.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from cemap.mapping.operations import DROPOUT, GAUSSIAN_SPREAD
from cemap.seeds import derive_seed

ROWS = 1024


class Noise:
    def __init__(self, seeds: Sequence[int]) -> None:
        self.seeds = list(seeds)
        self.tables: dict[tuple[str, int], Tensor] = {}

    def masks(self, kind: str, like: Tensor, step: int, slot: int) -> Tensor:
        """Factors with a mean of 1 for values (n, members, width)."""
        n, _, width = like.shape
        table = self.tables.get((kind, width))
        if table is None or len(table) < ROWS + n:
            rows = torch.stack([_table(kind, width, seed) for seed in self.seeds], dim=1)
            table = self.tables[kind, width] = rows[torch.arange(ROWS + n) % ROWS].to(like)
        start = hash((step, slot, len(kind))) % ROWS  # unlike a string's, the hash of integers is the same in every run
        return table[start : start + n]

    def keep(self, rows: list[int]) -> None:
        self.seeds = [self.seeds[row] for row in rows]
        self.tables = {key: table[:, rows] for key, table in self.tables.items()}


def _table(kind: str, width: int, seed: int) -> Tensor:
    random = torch.Generator().manual_seed(derive_seed(seed, kind, width))
    if kind == "dropout":
        kept = torch.rand(ROWS, width, generator=random).ge_(DROPOUT)
        return kept / kept.mean(dim=0)
    normal = torch.randn(ROWS, width, generator=random)
    return 1 + GAUSSIAN_SPREAD * (normal - normal.mean(dim=0))
