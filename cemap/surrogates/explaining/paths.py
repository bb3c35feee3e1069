"""How a soft tree, a tree or a linear model came to its answer for one input."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from cemap.logic.english.words import listed
from cemap.surrogates.models.features import Features
from cemap.surrogates.models.plain import Dense, Tree
from cemap.surrogates.models.soft_tree import SoftTree

CITED, CITED_IN_TEXT = 5, 2  # features, for each node or line

Namer = Callable[[str], str]  # for the name of an output or a feature, in a sentence


@dataclass(frozen=True)
class Account:
    because: str
    evidence: dict[str, Any]


def probabilities_of(model: Any, x: np.ndarray) -> np.ndarray:
    values = model.predict(x)
    return torch.from_numpy(values).softmax(dim=1).numpy() if isinstance(model, Dense) else values


def account(model: Any, features: Features, x: np.ndarray, best: int, words: Namer) -> Account:
    if isinstance(model, SoftTree):
        return _soft_path(model, features, x, words)
    return (
        _conditions(model, features, x, words) if isinstance(model, Tree) else _terms(model, features, x, best, words)
    )


def _soft_path(tree: SoftTree, features: Features, x: np.ndarray, words: Namer) -> Account:
    (nodes,), (logits,) = tree.paths(x[None])
    path: list[dict[str, Any]] = [
        {
            "node": int(node),
            "branch": "right" if logit > 0 else "left",
            "probability": float(1 / (1 + np.exp(-abs(logit)))),
            "features": _leading(tree.weights[node] * (1 if logit > 0 else -1), tree.centre, features, x),
        }
        for node, logit in zip(nodes, logits, strict=False)
    ]
    turns = [f"{step['branch']}{'' if features.grid else _mostly(step['features'], words)}" for step in path]
    leaf = int(nodes[-1]) - len(tree.biases)
    because = f"It went {', then '.join(turns) if features.grid else '; then '.join(turns)}, and reached leaf {leaf}."
    return Account(because, {"path": path, "leaf": leaf})


def _conditions(tree: Tree, features: Features, x: np.ndarray, words: Namer) -> Account:
    """A feature that is tested twice is given once, with its tightest bounds."""
    (nodes,) = tree.paths(x[None])
    bounds: dict[int, dict[str, Any]] = {}
    for node, following in pairwise(nodes):
        number = int(tree.feature[node])
        bound = bounds.setdefault(number, {"feature": features.name(number), "value": float(x[number])})
        bound["at_most" if following == tree.left[node] else "above"] = float(tree.threshold[node])
    clauses = []
    for each in bounds.values():
        limits = [f"{side.replace('_', ' ')} {each[side]:.3g}" for side in ("above", "at_most") if side in each]
        clauses.append(f"{_subject(words(each['feature']), features)} is {' and '.join(limits)}")
    because = f"That is because {'; and '.join(clauses)}." if clauses else "It says so of every input."
    return Account(because, {"conditions": list(bounds.values()), "leaf": int(nodes[-1])})


def _terms(line: Dense, features: Features, x: np.ndarray, best: int, words: Namer) -> Account:
    """Against the runner-up."""
    rival = next(number for number in np.argsort(-line.predict(x[None])[0]) if number != best)
    terms = _leading(line.weights[0][:, best] - line.weights[0][:, rival], line.centre, features, x)
    return Account(f"It leans that way{_mostly(terms, words, CITED)}.", {"terms": terms})


def _leading(weights: np.ndarray, centre: np.ndarray, features: Features, x: np.ndarray) -> list[dict[str, Any]]:
    """The features that add most to a logit, by how far they are from their means."""
    pushes = weights * (x - centre)
    return [
        {"feature": features.name(n), "value": float(x[n]), "mean": float(centre[n]), "contribution": float(pushes[n])}
        for n in np.argsort(-pushes)[:CITED]
        if pushes[n] > 0
    ]


def _mostly(terms: list[dict[str, Any]], words: Namer, count: int = CITED_IN_TEXT) -> str:
    strong = [each for each in terms[:count] if each["contribution"] > terms[0]["contribution"] / 4]
    said = [
        f"{words(term['feature'])} is {'high' if term['value'] > term['mean'] else 'low'} ({term['value']:.3g})"
        for term in strong
    ]
    return f", mostly as {listed(said)}" if said else ", as it does by default"


def _subject(name: str, features: Features) -> str:
    return f"the probability of {name}" if features.source == "concepts" else name
