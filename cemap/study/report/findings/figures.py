"""The paper's Figures 9 to 11 as SVG, each with a second panel for after choosing on validation."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from cemap.study.report.findings.losses import MANUAL, MOMENTS, PAIR, Losses

SEARCHED_COLOUR, MANUAL_COLOUR = "#1a56b0", "#c46a00"
STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "svg.hashsalt": "cemap",  # else the same figure differs each time
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 11,
}


@dataclass(frozen=True)
class Chart:
    wide: str  # the panels side by side
    narrow: str  # one above the other, for a phone


def by_category(losses: Losses) -> Chart:
    return _panels(losses, "Test loss", lambda axes, designs: _categories(axes, designs, designs["test_loss"]))


def by_complexity(losses: Losses) -> Chart:
    def draw(axes: Axes, designs: pd.DataFrame) -> None:
        sides = ((losses.contenders[losses.leading], -0.2, SEARCHED_COLOUR), ([MANUAL], 0.2, MANUAL_COLOUR))
        for families, offset, colour in sides:
            for level, rows in designs[designs["family"].isin(families)].groupby("complexity"):
                _violin(axes, rows["test_loss"].to_numpy(), level + offset, 0.38, colour)
        axes.set(xticks=sorted(set(designs["complexity"])), xlabel="Complexity")
        patches = [Patch(color=colour, alpha=0.5) for *_, colour in sides]
        axes.legend(patches, [losses.leading, MANUAL], frameon=False, loc="upper left")

    return _panels(losses, "Test loss", draw)


def from_the_best(losses: Losses) -> Chart:
    def draw(axes: Axes, designs: pd.DataFrame) -> None:
        _categories(axes, designs, designs["test_loss"] - designs.groupby(PAIR)["test_loss"].transform("min"))

    return _panels(losses, "Test loss above the pair's least", draw)


def _panels(losses: Losses, label: str, draw: Callable[[Axes, pd.DataFrame], None]) -> Chart:
    def svg(figure: Figure, panels: Sequence[Axes]) -> str:
        for axes, moment in zip(panels, MOMENTS, strict=True):
            draw(axes, losses.designs(moment))
            axes.set(title=f"{moment.capitalize()} choosing on validation", ylabel=label, axisbelow=True)
            axes.grid(axis="y", color="#e4e8ee")
        panels[0].set_ylim(0, 1.05 * panels[0].get_ylim()[1])
        figure.savefig(file := io.StringIO(), format="svg", metadata={"Date": None, "Creator": None})
        return file.getvalue()

    with rc_context(STYLE):
        wide, narrow = (Figure(size, layout="constrained") for size in ((10.5, 3.8), (4.2, 6.4)))
        return Chart(
            svg(wide, wide.subplots(1, 2, sharey=True, width_ratios=(3, 2))),
            svg(narrow, narrow.subplots(2, 1, sharey=True)),
        )


def _categories(axes: Axes, designs: pd.DataFrame, values: pd.Series) -> None:
    """Each search is one category, and each manual architecture another."""
    manual = designs["family"] == MANUAL
    names = designs["family"].where(
        ~manual | (designs["architecture"] == "chosen"), MANUAL + " " + designs["architecture"]
    )
    groups = list(values.groupby([manual, names]))
    for position, ((is_manual, _), rows) in enumerate(groups):
        _violin(axes, rows.to_numpy(), position, 0.8, MANUAL_COLOUR if is_manual else SEARCHED_COLOUR)
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
    axes.set_xticks(range(len(groups)), [name for (_, name), _ in groups], **slant)


def _violin(axes: Axes, values: np.ndarray, position: float, width: float, colour: str) -> None:
    """With the quartiles and the median; or, where the values are too few for a density, each of them."""
    values = values[np.isfinite(values)]
    if len(set(values)) < 5:
        axes.plot([position] * len(values), values, "o", color=colour, markersize=4, clip_on=False)
        return
    drawn: dict[str, Any] = axes.violinplot(values, [position], widths=width, showextrema=False, points=60)
    drawn["bodies"][0].set(facecolor=colour, alpha=0.35)
    low, median, high = np.percentile(values, [25, 50, 75])
    axes.plot([position] * 2, [low, high], color=colour, linewidth=3, solid_capstyle="butt")
    axes.plot(position, median, "o", color="white", markeredgecolor=colour, markersize=5)
