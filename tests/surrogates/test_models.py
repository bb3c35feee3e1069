"""The surrogates' arithmetic, against their definitions and against scikit-learn."""

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier

from cemap import CemapError
from cemap.surrogates.explaining.paths import probabilities_of
from cemap.surrogates.models.graph import read_graph
from cemap.surrogates.models.grey_box import UNLABELLED, GreyBoxSettings, train_grey_box, white_box
from cemap.surrogates.models.influence import fit_equation
from cemap.surrogates.models.plain import Tree
from cemap.surrogates.models.soft_tree import Balance, SoftTreeSettings, arrivals, train_soft_tree

X = np.random.default_rng(0).normal(size=(600, 3)).astype(np.float32)


def reaching(node, right):
    if not node:
        return 1.0
    parent = (node - 1) // 2
    return reaching(parent, right) * (1 - right[parent] if node % 2 else right[parent])


def test_a_node_is_reached_by_the_product_of_the_turns_above_it():
    right = torch.rand(4, 7, generator=torch.Generator().manual_seed(0))
    expected = [[reaching(node, row) for node in range(15)] for row in right.tolist()]
    np.testing.assert_allclose(arrivals(right), expected, atol=1e-6)


def test_the_balance_penalty_halves_with_depth_and_remembers_longer_there():
    batches, balance = torch.rand(2, 5, 7, generator=torch.Generator().manual_seed(0)), Balance(7)
    found = [balance(arrivals(right)[:, :7], right).item() for right in batches][-1]
    expected = 0
    for node, depth in enumerate([0, 1, 1, 2, 2, 2, 2]):
        weights = [1 - 2.0**-depth, 2.0**-depth]
        rows = [(weight, row) for weight, batch in zip(weights, batches.tolist(), strict=True) for row in batch]
        share = np.average([row[node] for _, row in rows], weights=[w * reaching(node, row) for w, row in rows])
        expected -= 2.0**-depth * (np.log(share) + np.log(1 - share)) / 2
    assert found == pytest.approx(expected, abs=1e-3)


def test_a_soft_tree_learns_slanted_quadrants_at_any_scale_and_can_go_on_from_there():
    classes = 2 * (X[:, 0] > X[:, 1]) + (X[:, 0] + X[:, 1] > 0)
    x, targets = X * np.float32([1000, 0.001, 0]) + np.float32([0, 0, 5]), np.eye(4)[classes]
    tree = train_soft_tree(x[:400], targets[:400], SoftTreeSettings(depth=3, steps=400, inverse_temperature=2), 0)
    assert np.mean(tree.predict(x[400:]).argmax(axis=1) == classes[400:]) > 0.93
    idle = SoftTreeSettings(depth=3, steps=1, learning_rate=1e-6, inverse_temperature=2)
    again = train_soft_tree(x[400:], targets[400:], idle, 0, start=tree)
    np.testing.assert_allclose(again.paths(x)[1], tree.paths(x)[1], atol=1e-2)


@pytest.mark.parametrize("present", [[0, 1, 2, 3], [1, 3]])
def test_white_boxes_answer_as_scikit_learn_does(present):
    labels = np.array(present)[X[:, : len(present)].argmax(axis=1) % len(present)]
    tree = DecisionTreeClassifier(max_leaf_nodes=9).fit(X, labels)
    np.testing.assert_allclose(Tree.of(tree, 4).predict(X * 1.1)[:, tree.classes_], tree.predict_proba(X * 1.1))
    scaled = (X - X.mean(axis=0)) / X.std(axis=0)
    line, copied = (
        LogisticRegression().fit(scaled, labels),
        white_box(X, labels, 4, GreyBoxSettings(white_box="linear"), 0),
    )
    np.testing.assert_allclose(probabilities_of(copied, X)[:, line.classes_], line.predict_proba(scaled), atol=1e-3)


def test_a_grey_box_beats_its_white_box_and_counts_what_was_model_labelled():
    x, digits = load_digits(return_X_y=True)
    labels, settings = (
        np.where(np.arange(1000) < 60, digits[:1000], UNLABELLED),
        GreyBoxSettings(black_box="mlp", rounds=1),
    )
    grey, figures = train_grey_box(x[:1000], labels, np.zeros((1000, 10)), settings, 0)
    white = white_box(x[:60], digits[:60], 10, settings, 0)
    alone, together = (np.mean(each.predict(x[1000:]).argmax(axis=1) == digits[1000:]) for each in (white, grey))
    assert together > alone + 0.03
    assert (figures["labelled"], figures["model_labelled"] + figures["unlabelled"]) == (60, 940)
    assert figures["stopped"] == "the last round was reached"


def test_the_network_labels_only_what_it_is_sure_of_and_never_overrules_a_label():
    answers, labels = np.array([[0.9, 0.1], [0.5, 0.5], [0.9, 0.1]]), np.array([UNLABELLED, UNLABELLED, 1])
    tree, figures = train_grey_box(X[:3], labels, answers, GreyBoxSettings(), 0)
    assert [figures[key] for key in ("labelled", "model_labelled", "unlabelled")] == [1, 1, 1]
    assert tree.predict(X[[0, 2]]).argmax(axis=1).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("kind", "law"),
    [("linear", lambda x: 3 * x[:, 0] - 7), ("tree", lambda x: 1.0 * (x[:, 1] > 2)), ("mlp", lambda x: abs(x[:, 0]))],
)
def test_each_kind_of_equation_learns_its_kind_of_law(kind, law):
    x = 5.0 * X[:, :2].astype(float) + 1
    errors = fit_equation(kind, x[:400], law(x[:400]), 0).predict(x[400:])[:, 0] - law(x[400:])
    assert np.median(np.abs(errors)) < 0.05


def test_a_graph_is_read_as_people_type_it_and_gives_the_shortest_chain():
    edges = [("A", "*", "b"), ("b", "GO on", "c c"), ("c_c", "stop", "d"), (" b", "stop", "D")]
    graph = read_graph(edges, ["d"], ["a", "b", "c c", "d", "e"], ["go on", "stop"])
    assert (graph.chain(0), graph.chain(4), graph.heads(0)) == ([0, 1, 3], None, [1, 2])
    with pytest.raises(CemapError, match="the actions are: go on, stop"):
        read_graph([("a", "b", "go on")], ["b"], ["a", "b"], ["go on", "stop"])
