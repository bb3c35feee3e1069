"""What a user could do without cemap: logistic probes for the concepts, and rules from another library.

A rule is (class, {concept's number: whether it holds}). Peers are scored as cemap is: a reason is correct if its rule
gives the network's output, the probes meet it, and the labels show it to be true.
"""

import importlib.util
import re

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier


def probe_readings(features, labels, columns):
    """The labels of each split as floats (rows, values), NaN where unlabelled, and the probes' test probabilities."""
    truths, readings = {split: [] for split in labels}, []
    for column in columns:
        known = labels["fit"][column].notna().to_numpy()
        probe = make_pipeline(
            StandardScaler(), LogisticRegression(C=min(1, 10 / features["fit"].shape[1]), max_iter=300)
        )
        probe.fit(features["fit"][known], labels["fit"][column][known])
        readings.append(probe.predict_proba(features["test"]))
        for split, table in labels.items():
            matches = table[column].to_numpy(object)[:, None] == probe.classes_
            truths[split].append(np.where(table[column].isna().to_numpy()[:, None], np.nan, matches))
    return {split: np.hstack(parts) for split, parts in truths.items()}, np.hstack(readings)


def tree_rules(truths, outputs):
    """The leaves of a tree whose size is chosen by cross-validation."""
    search = GridSearchCV(DecisionTreeClassifier(random_state=0), {"max_leaf_nodes": [3, 5, 8, 12, 20]})
    tree = search.fit(np.nan_to_num(truths), outputs).best_estimator_.tree_

    def leaves(node, path):
        if tree.children_left[node] < 0:
            return [(tree.value[node].argmax(), path)]
        sides = (tree.children_left[node], False), (tree.children_right[node], True)
        return [leaf for child, holds in sides for leaf in leaves(child, path | {tree.feature[node]: holds})]

    return leaves(0, {})


def logic_network_rules(truths, outputs):
    """The terms of an entropy-based logic explained network's formulas, set as in torch-explain's tutorial."""
    if not importlib.util.find_spec("torch_explain"):
        return []
    import torch_explain as te
    from torch_explain.logic.nn import entropy

    torch.manual_seed(0)
    x, y = torch.tensor(np.nan_to_num(truths)).float(), torch.nn.functional.one_hot(torch.tensor(outputs)).float()
    first = te.nn.EntropyLinear(x.shape[1], 10, n_classes=y.shape[1])
    model = torch.nn.Sequential(
        first, torch.nn.LeakyReLU(), torch.nn.Linear(10, 4), torch.nn.LeakyReLU(), torch.nn.Linear(4, 1)
    )
    optimiser = torch.optim.AdamW(model.parameters(), lr=0.001)
    for _ in range(2000):
        optimiser.zero_grad()
        loss = torch.nn.functional.binary_cross_entropy_with_logits(model(x)[..., 0], y)
        (loss + 1e-4 * te.nn.functional.entropy_logic_loss(model)).backward()
        optimiser.step()
    rows, rules = torch.arange(len(x)), []
    for unit in range(y.shape[1]):
        formula, _ = entropy.explain_class(model, x, y, rows[rows % 4 > 0], rows[rows % 4 == 0], unit, try_all=False)
        terms = (re.findall(r"(~?)feature(\d+)", term) for term in formula.split("|"))
        rules += [(unit, {int(number): not denied for denied, number in term}) for term in terms if term]
    return rules


def score_rules(rules, truths, readings, outputs):
    def chances(table, body):
        return np.array([table[:, number] if holds else 1 - table[:, number] for number, holds in body.items()])

    gives = np.array([outputs == unit for unit, _ in rules])
    true = np.array([(chances(truths, body) == 1).all(axis=0) for _, body in rules])
    met = np.array([(chances(readings, body) > 0.5).all(axis=0) for _, body in rules]) & gives
    best = (met * np.array([chances(readings, body).prod(axis=0) for _, body in rules])).argmax(axis=0)
    cited = [rules[number][1] for number in best[met.any(axis=0)]]
    return {
        "correct": (met & true)[best, np.arange(len(outputs))].mean(),
        "precision": (true & gives).sum() / true.sum(),
        "rules": len(rules),
        "observations": np.median(list(map(len, cited))),
        "only denials": np.mean([not any(body.values()) for body in cited]),
    }
