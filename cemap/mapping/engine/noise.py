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

MaskNumber = int | Tensor  # a step's. A captured step reads it from a tensor (1,), so that the host chooses nothing

KINDS = ("dropout", "gaussian_dropout")
ROWS = 1024  # a power of two, for fused.c
PERIOD, STRIDE = 8191, 613  # a prime number of starts, and how far a step moves among them
# Twice over, so that the starts of all of a step's sites are consecutive.
_STARTS = torch.randint(ROWS, (PERIOD,), generator=torch.Generator().manual_seed(0), device="cpu").repeat(2)


def site_of(kind: str, slot: int) -> int:
    return 2 * slot + KINDS.index(kind)


def starts_at(step: MaskNumber, sites: int) -> Tensor:
    """Where each site's window starts."""
    return _STARTS.narrow(0, int(step) * STRIDE % PERIOD, sites)


class Noise:
    def __init__(self, seeds: Sequence[int]) -> None:
        self.seeds = list(seeds)
        self.tables: dict[tuple[str, int], Tensor] = {}
        self._starts = _STARTS

    def table(self, kind: str, width: int, like: Tensor) -> Tensor:
        """(ROWS, members, width)"""
        if (kind, width) not in self.tables:
            self.tables[kind, width] = torch.stack([_table(kind, width, seed) for seed in self.seeds], dim=1).to(like)
        return self.tables[kind, width]

    def masks(self, kind: str, like: Tensor, step: MaskNumber, slot: int) -> Tensor:
        """Factors with a mean of 1 for values (n, members, width)."""
        n, _, width = like.shape
        table, place = self.table(kind, width, like), (step * STRIDE + site_of(kind, slot)) % PERIOD
        if isinstance(place, Tensor):
            self._starts = self._starts.to(like.device)
            start: MaskNumber = self._starts.index_select(0, place)
        elif (start := int(_STARTS[place])) + n <= ROWS:
            return table[start : start + n]
        return table.index_select(0, (start + torch.arange(n, device=like.device)) % ROWS)

    def keep(self, rows: list[int]) -> None:
        self.seeds = [self.seeds[row] for row in rows]
        self.tables = {key: table[:, rows].contiguous() for key, table in self.tables.items()}


def _table(kind: str, width: int, seed: int) -> Tensor:
    random = torch.Generator().manual_seed(derive_seed(seed, kind, width))
    if kind == "dropout":
        kept = torch.rand(ROWS, width, generator=random).ge_(DROPOUT)
        return kept / kept.mean(dim=0)
    normal = torch.randn(ROWS, width, generator=random)
    return 1 + GAUSSIAN_SPREAD * (normal - normal.mean(dim=0))
