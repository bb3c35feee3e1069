"""Which mappers are tried for a concept, and how they are trained. The defaults are the paper's."""

from dataclasses import dataclass, field

from cemap.errors import require_at_least
from cemap.mapping.blueprints import BASELINES, Baseline


@dataclass(frozen=True)
class Protocol:
    trials: int = 5
    orders: tuple[int, ...] = (1, 2)  # a search for each: first-order, second-order
    cells: tuple[int, ...] = (1, 2, 3, 4)  # a stack of the learned cell for each
    baselines: dict[str, Baseline] = field(default_factory=lambda: dict(BASELINES))
    width: int = 32  # of every cell in a stack
    search_widths: tuple[int, ...] = (32, 32)  # a cell of each width makes up the searched network
    search_epochs: int = 50
    search_patience: int = 20
    epochs: int = 50
    patience: int = 15
    batch_size: int = 32
    learning_rate: float = 0.001
    architecture_learning_rate: float = 0.0003

    def __post_init__(self) -> None:
        require_at_least(1, self, "trials", "width", "search_epochs", "search_patience", "epochs", "patience")
        require_at_least(2, self, "batch_size")
        require_at_least(1e-8, self, "learning_rate", "architecture_learning_rate")
        if sorted(self.orders) not in ([], [1], [2], [1, 2]):
            raise ValueError(f"orders may hold 1 and 2, once each, not {list(self.orders)}")
        if min(self.cells, default=0) < 1 or len(set(self.cells)) < len(self.cells):
            raise ValueError(f"cells must list different numbers of 1 or more, not {list(self.cells)}")
        if min(self.search_widths, default=0) < 1:
            raise ValueError(f"search_widths must list numbers of 1 or more, not {list(self.search_widths)}")
        if any(layer != "dropout" and layer < 1 for layers in self.baselines.values() for layer in layers):
            raise ValueError("the widths in baselines must be at least 1")
        if not self.orders and not self.baselines:
            raise ValueError("orders and baselines are both empty, so no mapper would be trained")

    @property
    def steps(self) -> int:
        """How many searches and fits one trial takes."""
        return len(self.orders) * (1 + len(self.cells)) + len(self.baselines)
