import dataclasses

import numpy as np
import pytest
import torch

from cemap import CemapError
from cemap.mapping.balance import balanced_rows
from cemap.mapping.calibration import calibrate
from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers, select
from cemap.mapping.panel import Panel
from cemap.mapping.tasks import Split, Splits
from cemap.networks.taps import Activations, Tap

CONFIG = SearchConfig(trials=2, search_epochs=1, epochs=6, width=8, search_widths=(8,), learning_rate=0.02)


def split(n, seed):
    x = np.random.default_rng(seed).normal(5, 3, (n, 4)).astype(np.float32)
    return Split(Activations("net", {"hidden": x}), {"A": x[:, 0] > 5, "B": x[:, 1] > 7})


def design(splits):
    return design_mappers([splits], (Tap("hidden"),), CONFIG, 0, torch.device("cpu"), calibrated=True)


@pytest.fixture(scope="module")
def splits():
    return Splits(split(160, 0), split(80, 1), split(200, 2))


@pytest.fixture(scope="module")
def candidates(splits):
    return design(splits)


def test_every_design_is_trained_for_every_concept_and_trial(candidates):
    designs = {(c.mapper.card.concept, c.mapper.card.design) for c in candidates}
    assert len(designs) == len(candidates) == 2 * 2 * (2 * 4 + 4)


def test_chosen_mappers_read_their_concepts_and_report_their_true_scores(candidates, splits):
    for mapper in select(candidates):
        p, labels = mapper.probabilities(splits.test.activations), splits.test.labels[mapper.card.concept]
        assert mapper.card.scores["test_accuracy"] == pytest.approx(np.mean((p > 0.5) == labels))
        assert mapper.card.scores["test_loss"] == pytest.approx(-np.log(np.where(labels, p, 1 - p)).mean(), abs=1e-4)
        assert mapper.card.scores["test_accuracy"] > 0.9


def test_a_panel_answers_as_its_mappers_do_one_by_one(candidates, splits):
    def layered(part):
        x = part.activations.values["hidden"]
        return Split(Activations("net", {"hidden": x, "far": 1000 + x[:, :2] / 10}), part.labels)

    others = Splits(*map(layered, vars(splits).values()))
    config = dataclasses.replace(CONFIG, trials=1, epochs=1, topology="dag", baselines={"e": ("dropout", 4)})
    more = design_mappers([others], (Tap("far"), Tap("hidden")), config, 0, torch.device("cpu"), calibrated=True)
    mappers, activations = [each.mapper for each in (*candidates, *more)], others.test.activations
    expected = np.stack([mapper.probabilities(activations) for mapper in mappers], axis=1)
    np.testing.assert_allclose(Panel(mappers).probabilities(activations), expected, atol=1e-4)


def test_test_examples_change_neither_training_nor_selection(candidates, splits):
    flipped = Split(split(200, 9).activations, {name: ~labels for name, labels in splits.test.labels.items()})
    again = design(dataclasses.replace(splits, test=flipped))
    for first, second in zip(select(candidates), select(again), strict=True):
        assert dataclasses.replace(first.card, scores={}) == dataclasses.replace(second.card, scores={})
        torch.testing.assert_close(first.module.state_dict(), second.module.state_dict(), atol=0, rtol=0)


def test_a_mapper_refuses_another_networks_activations(candidates, splits):
    with pytest.raises(CemapError, match="another network"):
        candidates[0].mapper.probabilities(Activations("retrained", splits.test.activations.values))


def test_calibration_recovers_a_known_distortion():
    random = torch.Generator().manual_seed(0)
    logits = 4 * torch.randn(20_000, generator=random)
    (found,) = calibrate(logits[None], torch.bernoulli(torch.sigmoid(0.5 * logits - 1), generator=random)[None])
    assert (found.slope, found.intercept) == pytest.approx((0.5, -1), abs=0.05)


def test_calibration_stays_short_of_certainty_on_separable_examples():
    logits = torch.tensor([-9.0] * 8 + [9.0] * 8)
    assert calibrate(logits[None], logits[None] > 0)[0].logits(logits).sigmoid()[-1].item() == pytest.approx(
        0.9, abs=0.001
    )


def test_balanced_sets_never_repeat_an_example():
    positive = np.arange(100) < 10
    rows = balanced_rows(positive, np.arange(100) >= 50, 20, seed=0)
    assert (len(set(rows)), positive[rows].sum(), (rows >= 50).sum()) == (20, 10, 10)
    with pytest.raises(ValueError, match="larger sample"):
        balanced_rows(positive, ~positive, 22, seed=0)
