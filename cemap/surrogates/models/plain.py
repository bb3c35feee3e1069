"""scikit-learn's trees, linear models and perceptrons as plain arrays, which are stored without pickle."""

from dataclasses import dataclass
from typing import Any

import numpy as np

LEAF = -1


@dataclass(frozen=True)
class Tree:
    """An input goes left at a node if its `feature` is at most the `threshold`. Each array has a row for each node."""

    feature: np.ndarray
    threshold: np.ndarray
    left: np.ndarray  # LEAF at a leaf
    right: np.ndarray
    values: np.ndarray  # (nodes, outputs)

    @classmethod
    def of(cls, fitted: Any, classes: int | None = None) -> "Tree":
        """A classifier's values are probabilities for all the `classes`, also those that it never met."""
        tree = fitted.tree_
        values = tree.value[:, 0] if classes is None else tree.value[:, 0] @ np.eye(classes)[fitted.classes_]
        return cls(*map(np.array, (tree.feature, tree.threshold, tree.children_left, tree.children_right, values)))

    def paths(self, x: np.ndarray) -> np.ndarray:
        """(inputs, steps) from the root. A short path repeats its leaf."""
        nodes = [np.zeros(len(x), int)]
        while (inner := self.left[at := nodes[-1]] != LEAF).any() and len(nodes) <= len(self.left):
            goes_left = x[np.arange(len(x)), self.feature[at].clip(0)].astype(np.float32) <= self.threshold[at]
            nodes.append(np.where(inner, np.where(goes_left, self.left[at], self.right[at]), at))
        return np.stack(nodes, axis=1)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return self.values[self.paths(x)[:, -1]]


@dataclass(frozen=True)
class Dense:
    """Layers with ReLU between them, on `x - centre`. A linear model has one."""

    centre: np.ndarray
    weights: tuple[np.ndarray, ...]  # each (inputs, outputs)
    biases: tuple[np.ndarray, ...]

    def predict(self, x: np.ndarray) -> np.ndarray:
        x = x - self.centre
        for number, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            x = (np.maximum(x, 0) if number else x) @ weight + bias
        return x
