"""Which mappers are tried for a concept, and how they are trained. The defaults are the paper's."""

from dataclasses import dataclass, field
from typing import Literal

from cemap.bounds import bounded
from cemap.mapping.blueprints import BASELINES, Baseline
from cemap.mapping.cells import Space
from cemap.mapping.operations import OPERATION_SETS
from cemap.networks.taps import ADDED

Search = Literal["first_order", "second_order", "xnas", "random"]
MAX_NODES, MAX_CELLS, MAX_WIDTH = 16, 16, 4096


@dataclass(frozen=True)
class SearchConfig:
    trials: int = bounded(5, 1, 1000)
    searches: tuple[Search, ...] = ("first_order", "second_order")
    operations: Literal["paper", "reduced", "composite"] = "paper"
    nodes: int = 4
    topology: Literal["chain", "dag"] = "chain"
    search_widths: tuple[int, ...] = (32, 32)  # a cell of each width makes up the searched network
    search_epochs: int = bounded(50, 1, 100_000)
    search_patience: int = bounded(20, 1, 100_000)
    architecture_learning_rate: float = bounded(0.0003, 1e-8, 10)  # DARTS's
    reward_bound: float = bounded(0.1, 1e-8, 10)  # XNAS's L
    cells: tuple[int, ...] = (1, 2, 3, 4)  # a stack of the learned cell for each
    width: int | tuple[int, ...] = 32  # of the cells in a stack: one for all stacks, or one for each
    baselines: dict[str, Baseline] = field(default_factory=lambda: dict(BASELINES))
    epochs: int = bounded(50, 1, 100_000)
    patience: int = bounded(15, 1, 100_000)
    batch_size: int = bounded(32, 2, 100_000)
    learning_rate: float = bounded(0.001, 1e-8, 10)

    def __post_init__(self) -> None:
        if len(set(self.searches)) < len(self.searches) or len(set(self.cells)) < len(self.cells):
            raise ValueError("searches and cells may each list a value only once")
        if not self.searches and not self.baselines:
            raise ValueError("searches and baselines are both empty, so no mapper would be trained")
        if isinstance(self.width, tuple) and len(self.width) != len(self.cells):
            raise ValueError("width must be one number, or a list as long as cells")
        manual = [layer for layers in self.baselines.values() for layer in layers if layer != "dropout"]
        for name, numbers, limit in [
            ("nodes", [self.nodes], MAX_NODES),
            ("cells", self.cells if self.searches else [1], MAX_CELLS),
            ("width", self.stack_widths.values() or [1], MAX_WIDTH),
            ("search_widths", self.search_widths, MAX_WIDTH),
            ("baselines", manual or [1], MAX_WIDTH),
        ]:
            if not numbers or not all(1 <= number <= limit for number in numbers):
                raise ValueError(f"{name} takes numbers from 1 to {limit}")

    @property
    def space(self) -> Space:
        return Space(OPERATION_SETS[self.operations], self.nodes, self.topology)

    @property
    def stack_widths(self) -> dict[int, int]:
        """By the number of cells."""
        widths = self.width if isinstance(self.width, tuple) else (self.width,) * len(self.cells)
        return dict(zip(self.cells, widths, strict=True))

    @property
    def steps(self) -> int:
        """How many populations are trained."""
        return len(self.searches) + (len(self.cells) if self.searches else 0) + len(self.baselines)


@dataclass(frozen=True)
class BundleSearchConfig(SearchConfig):
    """For mappers that are to be used, not compared: the search with the least validation loss in docs/search.md."""

    trials: int = bounded(1, 1, 1000)
    searches: tuple[Search, ...] = ("first_order",)
    operations: Literal["paper", "reduced", "composite"] = "composite"
    race: bool = field(default=False, metadata=ADDED)  # leaves out the candidates that validation shows cannot win
    local_epochs: int = bounded(20, 0, 100_000, **ADDED)  # 0 leaves out the local mappers


# For where someone is waiting: one cell against a linear mapper and a small one.
QUICK = BundleSearchConfig(
    cells=(1,),
    search_widths=(32,),
    search_epochs=5,
    epochs=16,
    patience=3,
    batch_size=128,
    learning_rate=0.01,
    baselines={"a": (), "b": (32,)},
    race=True,
    local_epochs=12,
)
