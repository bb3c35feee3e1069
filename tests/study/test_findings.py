"""The comparison's statistics, on losses whose truth is known."""

from itertools import product
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from cemap.study.report.findings.estimates import by_pair, claims, overall
from cemap.study.report.findings.losses import Losses
from cemap.study.report.findings.section import findings

DESIGNS = [
    *(("darts", order, f"{n} cells") for order in (1, 2) for n in range(4)),
    *(("manual", None, a) for a in "abcd"),
]


def results(seed, *, lead=0.0, slope=0.0, spread=1.0, levels=range(1, 7), concepts="xyz", trials=5):
    """The searched mappers' losses are lower by `lead`, and `spread` times as scattered."""
    random, rows = np.random.default_rng(seed), []
    for complexity, main_class in product(levels, "ABC"):
        luck = random.normal(0, 0.003)
        for concept, (method, order, architecture), trial in product(concepts, DESIGNS, range(trials)):
            searched = method == "darts"
            loss = 0.4 + slope * complexity + luck - lead * searched + random.normal(0, 0.05) * spread**searched
            names = ("complexity", "main_class", "concept", "method", "order", "architecture", "trial")
            row = dict(zip(names, (complexity, main_class, concept, method, order, architecture, trial), strict=True))
            scores = {"test_loss": loss, "val_loss": loss + random.normal(0, 0.02)}
            rows.append(row | scores | {"purpose": "comparison", "cell": "0-1:relu" if searched else None})
    return pa.Table.from_pylist(rows)


def verdicts(table):
    return {(claim.name, claim.moment): claim.verdict for claim in claims(Losses.of(table))}


def test_a_pair_is_compared_as_a_plain_loop_and_scipy_do():
    table = results(0, levels=[3])
    rows = [row for row in table.to_pylist() if (row["main_class"], row["concept"]) == ("B", "y")]
    scores = {
        "before": lambda some: np.mean([row["test_loss"] for row in some]),
        "after": lambda some: min(some, key=lambda row: row["val_loss"])["test_loss"],
    }
    for moment, score in scores.items():
        first, second, manual = (
            np.array([score([row for row in rows if (row["order"], row["trial"]) == (order, n)]) for n in range(5)])
            for order in (1, 2, None)
        )
        found = by_pair(Losses.of(table), "DARTS-CM")[3, "B", "y"][moment]
        assert (found.searched, found.manual) == pytest.approx((np.mean([first, second]), manual.mean()))
        expected = stats.ttest_rel((first + second) / 2, manual).confidence_interval()
        assert found.difference.interval == pytest.approx(tuple(expected))


@pytest.mark.parametrize("moment", ["before", "after"])
def test_having_twice_as_many_designs_is_no_advantage(moment):
    found = [overall(Losses.of(results(seed, concepts="x", trials=2)), "DARTS-CM", moment) for seed in range(40)]
    assert abs(np.mean([each.difference.value for each in found])) < 0.003  # the best of eight would lead by 0.018
    assert sum(each.difference.side() != 0 for each in found) <= 5


def test_claims_hold_fail_or_stay_open_as_the_truth_is():
    assert set(verdicts(results(1, lead=0.08, slope=0.004, spread=0.2)).values()) == {"holds"}
    assert set(verdicts(results(1, lead=-0.2, slope=-0.02, spread=3)).values()) == {"the opposite holds"}
    by_luck = [verdict != "undecided" for seed in range(20) for verdict in verdicts(results(seed, trials=1)).values()]
    assert np.mean(by_luck) < 0.1


def test_three_wins_of_three_prove_nothing():
    table = results(1, levels=[2], lead=0.5, trials=1)
    wins = next(claim for claim in claims(Losses.of(table)) if claim.name == "More often the best")
    assert (wins.estimate.value, wins.verdict) == (1, "undecided")
    assert wins.estimate.interval == pytest.approx((0.025 ** (1 / 3), 1))


@pytest.mark.parametrize("size", [{}, {"levels": [2], "concepts": ["<b>$x$ & y"]}])
def test_figures_are_drawn_for_any_size_of_study(size):
    found = findings(results(2, trials=1, **size))
    charts = [found[name] for name in ("by_category", "by_complexity", "from_the_best") if found[name]]
    assert len(charts) == (2 if size else 3)  # there is no chart over one complexity
    for picture in (picture for chart in charts for picture in (chart.wide, chart.narrow)):
        assert "After choosing on validation" in "".join(ElementTree.fromstring(picture).itertext())


def test_there_are_no_findings_without_both_sides():
    table = results(3, levels=[1])
    assert findings(table.filter(pa.compute.field("method") == "manual")) is None
