"""Action-influence models, after Madumal, Miller, Sonenberg and Vetere (2020).

For each action and each variable that it affects, an equation gives that variable's change from its own value and
those of its causes. Changes are learned in place of next values, since an action's effect is small beside a value.
"""

import warnings
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from cemap.errors import CemapError
from cemap.seeds import short_seed
from cemap.surrogates.models.graph import CausalGraph
from cemap.surrogates.models.plain import Dense, Tree

KINDS = ("linear", "tree", "mlp")  # the simplest first
FEWEST, MOST_FOR_MLP = 20, 2000  # steps of one action
GOOD_ENOUGH = 1e-4  # a squared error, as a share of the variance of a variable's changes
WORTHWHILE = 0.8  # of a simpler equation's error


@dataclass(frozen=True)
class InfluenceSettings:
    edges: tuple[tuple[str, str, str], ...]
    rewards: tuple[str, ...]
    equations: Literal["auto", "linear", "tree", "mlp"] = "auto"
    steps: Annotated[int, Field(ge=100, le=1_000_000)] = 20_000  # that are played to learn from
    exploration: Annotated[float, Field(ge=0, le=1)] = 0.3

    def __post_init__(self) -> None:
        if not (1 <= len(self.edges) <= 10_000 and self.rewards):
            raise ValueError("edges must list 1 to 10,000 edges, and rewards at least one variable")


@dataclass(frozen=True)
class Transitions:
    states: np.ndarray  # (steps, variables)
    actions: np.ndarray  # those taken
    preferred: np.ndarray  # by the agent
    following: np.ndarray


@dataclass(frozen=True)
class Equation:
    action: int
    effect: int
    reads: tuple[int, ...]
    kind: str
    model: Tree | Dense


@dataclass(frozen=True)
class Influence:
    graph: CausalGraph
    equations: tuple[Equation, ...]
    paces: np.ndarray  # (variables,): the standard deviation of a variable's changes
    spreads: np.ndarray  # and of its values
    usual: np.ndarray  # (actions, variables): the median state in which the agent prefers an action, or NaN

    def changes(self, states: np.ndarray) -> np.ndarray:
        """(states, actions, variables)"""
        changes = np.zeros((len(states), len(self.graph.actions), len(self.graph.variables)))
        for each in self.equations:
            changes[:, each.action, each.effect] = each.model.predict(states[:, each.reads])[:, 0]
        return changes


def train_influence(graph: CausalGraph, played: Transitions, kind: str, seed: int) -> Influence:
    changes = played.following.astype(float) - played.states
    paces, equations = changes.std(axis=0), []
    for action, name in enumerate(graph.actions):
        rows = played.actions == action
        if graph.heads(action) and rows.sum() < FEWEST:
            raise CemapError(f"The action {name} was taken only {rows.sum()} times. Raise steps or exploration.")
        for effect in graph.heads(action):
            reads = tuple(sorted({effect, *graph.causes(action, effect)}))
            x, y = played.states[rows][:, reads].astype(float), changes[rows, effect]
            fitted_kind = _best_kind(x, y, paces[effect], seed) if kind == "auto" else kind
            equations.append(Equation(action, effect, reads, fitted_kind, fit_equation(fitted_kind, x, y, seed)))
    chosen = (played.states[played.preferred == action] for action in range(len(graph.actions)))
    usual = [np.median(states, axis=0) if len(states) else np.full(len(paces), np.nan) for states in chosen]
    return Influence(graph, tuple(equations), paces, played.states.std(axis=0), np.stack(usual))


def _best_kind(x: np.ndarray, y: np.ndarray, pace: float, seed: int) -> str:
    """On the last quarter of the steps, which are from other episodes."""
    cut, best, least = len(x) * 3 // 4, KINDS[0], np.inf
    for kind in KINDS:
        error = np.mean((fit_equation(kind, x[:cut], y[:cut], seed).predict(x[cut:])[:, 0] - y[cut:]) ** 2)
        if error < WORTHWHILE * least:
            best, least = kind, error
        if least <= GOOD_ENOUGH * pace**2:
            break
    return best


def fit_equation(kind: str, x: np.ndarray, y: np.ndarray, seed: int) -> Tree | Dense:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LinearRegression
    from sklearn.neural_network import MLPRegressor
    from sklearn.tree import DecisionTreeRegressor

    if kind == "tree":
        return Tree.of(
            DecisionTreeRegressor(max_leaf_nodes=256, min_samples_leaf=3, random_state=short_seed(seed)).fit(x, y)
        )
    centre, spread = x.mean(axis=0), np.where(x.std(axis=0) > 0, x.std(axis=0), 1)
    if kind == "linear":
        line = LinearRegression().fit(x - centre, y)
        return Dense(centre, (line.coef_[:, None],), (np.array([line.intercept_]),))
    rows, scale = np.random.default_rng(seed).permutation(len(x))[:MOST_FOR_MLP], y.std() or 1
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        network = MLPRegressor(hidden_layer_sizes=(32,), solver="lbfgs", max_iter=300, random_state=short_seed(seed))
        network.fit(((x - centre) / spread)[rows], (y[rows] - y.mean()) / scale)
    (first, last), (inner, outer) = network.coefs_, network.intercepts_
    return Dense(centre, (first / spread[:, None], last * scale), (inner, outer * scale + y.mean()))
