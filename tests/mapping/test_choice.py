from dataclasses import replace

import numpy as np
import pytest
import torch
from sklearn.linear_model import LogisticRegression

from cemap.mapping.choice import MOST_UNITS
from cemap.mapping.config import QUICK
from cemap.mapping.contest import Contest, View
from cemap.mapping.ensemble import design_ensemble
from cemap.mapping.lasso import descend, flat_lines
from cemap.mapping.tasks import Split, Splits
from cemap.networks.taps import Activations, Tap

TAPS = (Tap("early"), Tap("noise"), Tap("late"))


def test_the_lasso_finds_scikit_learns_solution():
    random = np.random.default_rng(0)
    x = (random.normal(size=(200, 30)) + random.normal(size=(200, 1))).astype(np.float32)
    labels = np.stack([x[:, 0] - x[:, 1] + random.normal(size=200) > 0, x[:, 2] > 2])
    targets = torch.from_numpy(labels).float()
    lines = descend(flat_lines(targets, 30), torch.from_numpy(x), targets, torch.tensor([[0.02], [0.005]]), 400)
    for own, truth, penalty in zip(lines.weights, labels, (0.02, 0.005), strict=True):
        oracle = LogisticRegression(l1_ratio=1, C=1 / (200 * penalty), solver="saga", tol=1e-6, max_iter=20_000)
        np.testing.assert_allclose(own, oracle.fit(x, truth).coef_[0], atol=0.02, rtol=0.02)


def split(count, seed):
    """Layers of very different scales, and one that says nothing."""
    random = np.random.default_rng(seed)
    early, noise, late = (random.normal(size=(count, width)).astype(np.float32) for width in (300, 100, 5))
    labels = {"Early": early[:, 290] > 0.5, "Late": late[:, 1] > 0, "Both": early[:, 7] + late[:, 3] > 0}
    values = {"early": early * 1e-3, "noise": noise * 50, "late": late * 10 + 100}
    return Split(Activations("net", values), {name: each.astype(float) for name, each in labels.items()})


@pytest.fixture(scope="module")
def designed():
    splits, config = (
        Splits(split(400, 0), split(200, 1), split(200, 2)),
        replace(QUICK, epochs=3, search_epochs=2, race=False),
    )
    return splits, design_ensemble(Contest(splits, View(TAPS, choose=True), config, 0, torch.device("cpu")))


def test_each_concept_gets_the_layers_that_hold_it(designed):
    lassos = [each.mapper.card for each in designed[1] if each.mapper.card.design.method == "lasso"]
    assert {card.concept: [tap.name for tap in card.taps] for card in lassos} == {
        "Early": ["early"],
        "Late": ["late"],
        "Both": ["early", "late"],
    }
    assert min(card.scores["test_accuracy"] for card in lassos) > 0.95


def test_a_mapper_trained_on_chosen_units_scores_the_same_on_whole_layers(designed):
    splits, candidates = designed
    assert len(candidates) == 3 * 4
    for mapper in (candidate.mapper for candidate in candidates):
        p, truth = mapper.probabilities(splits.test.activations), splits.test.labels[mapper.card.concept]
        assert -np.log(np.where(truth, p, 1 - p)).mean() == pytest.approx(mapper.card.scores["test_loss"], abs=1e-4)
        if mapper.card.design.method != "lasso":
            assert next(mapper.module.parameters()).any(dim=0).sum() <= MOST_UNITS
