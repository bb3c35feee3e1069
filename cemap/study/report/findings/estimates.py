"""Estimates with 95% confidence intervals: pair by pair, over the whole study, and for each of the paper's claims."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from cemap.study.report.findings.losses import MANUAL, MOMENTS, NETWORK, PAIR, Losses


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None = None

    def side(self, of: float = 0) -> int:
        """-1 if the whole interval is below, 1 if it is above, and otherwise 0."""
        return 0 if self.interval is None else int(self.interval[0] > of) - int(self.interval[1] < of)


@dataclass(frozen=True)
class Contrast:
    """Test losses at one moment."""

    searched: float
    manual: float
    difference: Estimate


@dataclass(frozen=True)
class Claim:
    name: str
    measure: str
    moment: str
    estimate: Estimate
    verdict: str


def mean_of(values: pd.Series) -> Estimate:
    """With Student's interval."""
    if len(values) < 2:
        return Estimate(values.mean())
    reach = stats.t.ppf(0.975, len(values) - 1) * values.sem()
    return Estimate(values.mean(), (values.mean() - reach, values.mean() + reach))


def by_pair(losses: Losses, contender: str) -> dict[tuple[int, str, str], dict[str, Contrast]]:
    """Intervals are over the trials, which differ in their seeds and share their examples."""
    found: dict[tuple[int, str, str], dict[str, Contrast]] = {}
    for moment in MOMENTS:
        for pair, rows in losses.trials(moment).groupby(PAIR):
            difference = mean_of(rows[contender] - rows[MANUAL])
            found.setdefault(pair, {})[moment] = Contrast(rows[contender].mean(), rows[MANUAL].mean(), difference)
    return found


def overall(losses: Losses, contender: str, moment: str) -> Contrast:
    means = losses.trials(moment).groupby(_units(losses)).mean()
    return Contrast(means[contender].mean(), means[MANUAL].mean(), mean_of(means[contender] - means[MANUAL]))


def claims(losses: Losses) -> Iterator[Claim]:
    searched = losses.contenders[losses.leading]
    for moment in MOMENTS:
        ratio = _spread_ratio(losses.designs(moment), searched, _units(losses))
        measure = "Standard deviation of the losses, over the manual mappers'"
        yield Claim("Lower variance", measure, moment, ratio, _verdict(-ratio.side(1)))
    for moment in MOMENTS:
        best = losses.designs(moment).pivot_table("test_loss", PAIR, "family", "min")
        wins = (0.5 + np.sign(best[searched].rsub(best[MANUAL], axis=0)) / 2).mean(axis=1)
        share = _mean_share(wins.groupby(_units(losses)).mean())
        measure = "Share of pairs where its best beats the manual best"
        yield Claim("More often the best", measure, moment, share, _verdict(share.side(0.5)))
    if losses.rows["complexity"].nunique() > 1:
        for moment in MOMENTS:
            slope = _slope(losses.trials(moment)[[losses.leading, MANUAL]].mean(axis=1).groupby(NETWORK).mean())
            yield Claim("Loss rises with complexity", "Added loss a level", moment, slope, _verdict(slope.side()))


def _units(losses: Losses) -> list[str]:
    """The pairs of one network share its luck, so a network counts once, where there are several."""
    return NETWORK if len(losses.rows.groupby(NETWORK)) > 1 else PAIR


def _mean_share(shares: pd.Series) -> Estimate:
    """Where all are alike, Student's interval has no width, so the binomial one takes its place."""
    found = mean_of(shares)
    if found.interval is None:
        return found
    exact = stats.binomtest(round(shares.sum()), len(shares)).proportion_ci()
    low, high = exact if shares.nunique() == 1 else found.interval
    return Estimate(found.value, (max(0, low), min(1, high)))


def _verdict(side: int) -> str:
    return {1: "holds", 0: "undecided", -1: "the opposite holds"}[side]


def _spread_ratio(designs: pd.DataFrame, families: list[str], units: list[str]) -> Estimate:
    """With a jackknife of its logarithm over the units. They are too few for a bootstrap, which would be too narrow."""

    def ratio(rows: pd.DataFrame) -> float:
        searched, manual = (rows["test_loss"][rows["family"].isin(names)].std() for names in (families, [MANUAL]))
        return searched / manual if manual else np.nan

    value = ratio(designs)
    without = np.array([ratio(designs.drop(unit.index)) for _, unit in designs.groupby(units)])
    if len(without) < 3 or not all(without > 0):
        return Estimate(value)
    factor = np.exp(stats.t.ppf(0.975, len(without) - 1) * np.log(without).std() * np.sqrt(len(without) - 1))
    return Estimate(value, (value / factor, value * factor))


def _slope(by_network: pd.Series) -> Estimate:
    """Least squares, with a level of its own for each main class."""
    table = by_network.rename("loss").reset_index()
    centred = table[["complexity", "loss"]] - table.groupby("main_class")[["complexity", "loss"]].transform("mean")
    x, y = centred["complexity"].to_numpy(), centred["loss"].to_numpy()
    slope, freedom = x @ y / (x @ x), len(table) - table["main_class"].nunique() - 1
    if freedom < 1:
        return Estimate(slope)
    reach = stats.t.ppf(0.975, freedom) * np.sqrt(((y - slope * x) ** 2).sum() / freedom / (x @ x))
    return Estimate(slope, (slope - reach, slope + reach))
