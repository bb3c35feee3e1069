"""The comparison's test losses, arranged so that like is compared with like.

A **family** is what one trial offers to choose from: the stacks of one search's cell, or the manual mappers. Before
choosing, a family scores the mean of its members; after, the loss of the member that did best on validation. The two
orders of DARTS-CM are two families, since the best of eight would beat the best of four by number alone.
"""

from dataclasses import dataclass
from functools import cached_property

import pandas as pd
import pyarrow as pa

from cemap.study.results import method_name

NETWORK = ["complexity", "main_class"]
PAIR = [*NETWORK, "concept"]
MANUAL, DARTS = "Manual", "DARTS-CM"
MOMENTS = ("before", "after")  # choosing on validation


@dataclass(frozen=True)
class Losses:
    rows: pd.DataFrame  # a row for each mapper. Complexity is 0 in a domain that has none

    @classmethod
    def of(cls, results: pa.Table) -> "Losses | None":
        """None unless the comparison has both searched and manual mappers."""
        rows = [
            row | {"family": method_name(row), "complexity": row["complexity"] or 0}
            for row in results.to_pylist()
            if row["purpose"] == "comparison"
        ]
        families = {row["family"] for row in rows}
        return cls(pd.DataFrame(rows)) if MANUAL in families and len(families) > 1 else None

    @cached_property
    def searched(self) -> list[str]:
        return sorted(set(self.rows["family"]) - {MANUAL})

    @cached_property
    def contenders(self) -> dict[str, list[str]]:
        """Each with the families that it is the mean of. The first is the one that the claims are about."""
        orders = [name for name in self.searched if name.startswith(DARTS)]
        return ({DARTS: orders} if len(orders) > 1 else {}) | {name: [name] for name in self.searched}

    @property
    def leading(self) -> str:
        return next(iter(self.contenders))

    def designs(self, moment: str) -> pd.DataFrame:
        """Means over the trials, as the paper shows them: of each architecture, or of each family's choice."""
        rows = self.rows if moment == "before" else self._chosen.assign(architecture="chosen")
        return rows.groupby([*PAIR, "family", "architecture"], as_index=False)["test_loss"].mean()

    def trials(self, moment: str) -> pd.DataFrame:
        """By pair and trial, with a column for each contender and for the manual mappers."""
        rows = self.rows if moment == "before" else self._chosen
        table = rows.pivot_table("test_loss", [*PAIR, "trial"], "family")
        return table.assign(**{name: table[each].mean(axis=1) for name, each in self.contenders.items()})

    @cached_property
    def _chosen(self) -> pd.DataFrame:
        return self.rows.sort_values("val_loss", kind="stable").drop_duplicates([*PAIR, "family", "trial"])
