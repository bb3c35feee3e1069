"""The shapes of mappers: stacks of cells, and the manual baselines."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

NODES = 4  # operations in a cell

Baseline = tuple[int | Literal["dropout"], ...]  # a number is a dense layer of that width with a ReLU

# Stand-ins for the paper's Figure 3.
BASELINES: dict[str, Baseline] = {
    "a": (),
    "b": (32,),
    "c": (64, "dropout", 32),
    "d": (128, "dropout", 64, "dropout", 32),
}


@dataclass(frozen=True)
class Slot:
    """One place in a chain. It holds a fixed operation, or whichever one the cell has at a node."""

    filler: str | int
    width: int


def cell_stack(widths: Sequence[int]) -> tuple[Slot, ...]:
    """One cell per width, then the logit. A cell is a dense layer followed by its nodes."""
    fillers: tuple[str | int, ...] = ("dense", *range(NODES))
    return (*(Slot(filler, width) for width in widths for filler in fillers), Slot("dense", 1))


def manual_stack(baseline: Baseline, inputs: int) -> tuple[Slot, ...]:
    slots: list[Slot] = []
    for layer in baseline:
        if layer == "dropout":
            slots.append(Slot("dropout", slots[-1].width if slots else inputs))
        else:
            slots += [Slot("dense", layer), Slot("relu", layer)]
    return (*slots, Slot("dense", 1))
