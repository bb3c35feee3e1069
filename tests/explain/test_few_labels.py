"""The few-label mappers within a whole bundle, on a network built to judge pairs as examples/digits.ttl does."""

from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn

from cemap.bundle.bundle import read_bundle, write_bundle
from cemap.fitting import sequence as fitting
from cemap.fitting.constraints import constraint_for
from cemap.inputs.kinds import ArrayInput
from cemap.logic import read_ontology
from cemap.mapping.config import BundleSearchConfig
from cemap.mapping.few import scarcity
from cemap.mapping.few.diagram import compile_diagram
from cemap.mapping.mapper import taps_of
from cemap.mapping.panel import Panel
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.survey import Layers
from cemap.networks.taps import Tap

ONTOLOGY = read_ontology(Path(__file__).parents[2] / "examples" / "digits.ttl")
CONCEPTS = ["startsWith some Even", "endsWith some Even", "startsWith some High", "endsWith some High"]
WORLDS = (torch.arange(16) >> torch.arange(4)[:, None] & 1).float()
LINEAR = BundleSearchConfig(searches=(), baselines={"a": ()}, epochs=5)


def wins(facts):
    return (facts[0] == facts[1]) | (facts[2] & facts[3])


class Judge(nn.Module):
    def __init__(self):
        super().__init__()
        self.hidden = nn.Linear(24, 24)
        nn.init.orthogonal_(self.hidden.weight, generator=torch.Generator().manual_seed(0))
        nn.init.zeros_(self.hidden.bias)

    def forward(self, x):
        self.hidden(x)
        return 8 * wins(x.T > 0).float()[:, None] - 4


def fit(train, validation, **settings):
    """So many rows of each part have labels, as do the 200 for testing."""
    random = np.random.default_rng(0)
    facts = random.random((1000, 4)) < 0.5
    inputs = np.hstack([2 * facts - 1 + 0.1 * random.normal(size=facts.shape), random.normal(size=(1000, 20))])
    labels = facts.astype(float)
    labels[train : 800 - validation] = np.nan
    parts = dict(zip(("train", "validation", "test"), np.split(np.arange(1000), [800 - validation, 800]), strict=True))
    network = MainNetwork(Judge(), ArrayInput((24,)), Outputs("binary", ("Winner",)))
    layers, columns = Layers((Tap("hidden"),), (Tap("hidden"),)), dict(zip(CONCEPTS, labels.T, strict=True))
    arguments = inputs.astype(np.float32), columns, CONCEPTS, parts, LINEAR, 0
    return fitting.fit_bundle(network, layers, ONTOLOGY, *arguments, **settings)


def methods(mappers):
    return {mapper.card.design.method for mapper in mappers}


@pytest.fixture(scope="module")
def bundle():
    return fit(20, 5)


def test_25_labels_explain_far_more_with_these_methods_than_without(bundle):
    plain = fit(20, 5, few_labels=False)
    assert methods(plain.mappers) <= {"manual", "lasso"}
    assert methods(bundle.mappers) == {"semantic"}
    assert bundle.audit["correct"] > max(0.85, plain.audit["correct"] + 0.3)


def test_the_controls_get_the_same_methods(bundle):
    assert "semantic" in methods(bundle.controls["literal"]) & methods(bundle.controls["untrained"])
    assert methods(bundle.controls["output_only"]) <= {"semantic", "prototype"}


def test_such_a_bundle_is_stored_like_any_other(bundle, tmp_path):
    write_bundle(bundle, tmp_path / "bundle")
    stored = read_bundle(tmp_path / "bundle", bundle.network.module)
    activations = bundle.network.run(np.ones((2, 24), np.float32), taps_of(bundle.mappers))[1]
    np.testing.assert_array_equal(*(Panel(each.mappers).probabilities(activations) for each in (bundle, stored)))


def test_labels_with_no_validation_rows_and_no_gaps_get_prototypes():
    assert methods(fit(800, 0).mappers) == {"prototype"}


def test_plentiful_labels_run_none_of_it(monkeypatch):
    monkeypatch.setattr(scarcity, "PLENTY", 200)
    monkeypatch.delattr("cemap.mapping.few.candidates.deal_folds")
    monkeypatch.delattr(fitting, "constraint_for")
    assert methods(fit(150, 50).mappers) <= {"manual", "lasso"}


@pytest.mark.parametrize(
    ("outputs", "logits", "winners"),
    [
        (Outputs("binary", ("Loser",)), [[1], [-1]], [False, True]),
        (Outputs("multiclass", ("Loser", "Winner")), [[5, 4], [-2, -1]], [False, True]),
        (Outputs("multilabel", ("HighPair", "EvenPair", "OddPair")), [[-1, -1, -1]], [False]),
        (Outputs("action", ("Loser", "Winner"), "q_values"), [[5, 4]], [None]),
    ],
)
def test_each_kind_of_output_is_read_as_evidence_except_an_action(outputs, logits, winners):
    constraint = constraint_for(ONTOLOGY, outputs, CONCEPTS, np.array(logits))
    for case, winner in zip(constraint.cases, winners, strict=True):
        allowed = compile_diagram(constraint.forbidden[case]).probability(WORLDS).bool()
        assert allowed.all() if winner is None else torch.equal(allowed, wins(WORLDS.bool()) == winner)
