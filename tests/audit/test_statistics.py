import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import balanced_accuracy_score

from cemap.explain.audit import statistics


@pytest.mark.parametrize(("hits", "count"), [(0, 1), (0, 20), (7, 20), (20, 20), (1158, 1200)])
def test_intervals_are_wilsons(hits, count):
    found = statistics.share([True] * hits + [False] * (count - hits))
    assert (found["share"], found["of"]) == (hits / count, count)
    assert found["interval"] == pytest.approx(binomtest(hits, count).proportion_ci(method="wilson"), abs=1e-6)


def test_scores_follow_their_definitions():
    random = np.random.default_rng(0)
    p = random.random(300)
    truth = random.random(300) < p**2
    assert statistics.balanced_accuracy(truth, p) == pytest.approx(balanced_accuracy_score(truth, p > 0.5))
    assert statistics.auroc(truth, p) == pytest.approx((p[truth, None] > p[~truth]).mean())
    bins = [(n / 10 <= p) & (p < (n + 1) / 10) for n in range(10)]
    gaps = [rows.mean() * abs(p[rows].mean() - truth[rows].mean()) for rows in bins]
    assert statistics.calibration_error(truth, p) == pytest.approx(sum(gaps))


def test_what_cannot_be_measured_is_none():
    assert statistics.share([]) == {"share": None, "interval": None, "of": 0}
    assert statistics.auroc([True, True], [0.1, 0.9]) is None
    assert statistics.balanced_accuracy(np.zeros(3, bool), np.zeros(3)) is None


def test_luck_seldom_counts_as_better():
    random = np.random.default_rng(0)
    truth = random.random(200) < 0.5
    assert sum(statistics.is_lower(*(random.random((2, 200)) - truth) ** 2) for _ in range(400)) < 20
    assert statistics.is_lower((0.3 - 0.6 * truth) ** 2, np.full(200, 0.25))
