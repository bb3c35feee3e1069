"""The classes that a surrogate chooses among, in terms of the network's outputs."""

from dataclasses import dataclass

import numpy as np

from cemap.networks.outputs import Outputs


@dataclass(frozen=True)
class Classes:
    outputs: Outputs
    unit: int | None  # as in `Surrogate`

    @property
    def names(self) -> tuple[str, ...]:
        if self.unit is None:
            return self.outputs.concepts
        return f"not {self.outputs.concepts[self.unit]}", self.outputs.concepts[self.unit]

    def answers(self, scores: np.ndarray, legal: np.ndarray, temperature: float = 1) -> np.ndarray:
        """The network's probabilities (inputs, classes). An agent's choice counts as certain."""
        if self.outputs.kind == "action":
            return np.eye(len(self.names))[np.where(legal, scores, -np.inf).argmax(axis=1)]
        chances = scores if self.unit is None else np.stack([1 - scores[:, self.unit], scores[:, self.unit]], axis=1)
        softened = (chances / chances.max(axis=1, keepdims=True)).astype(float) ** (1 / temperature)
        return softened / softened.sum(axis=1, keepdims=True)

    def best(self, values: np.ndarray, legal: np.ndarray) -> np.ndarray:
        """Of a surrogate's values (inputs, classes)."""
        return (np.where(legal, values, -np.inf) if self.unit is None else values).argmax(axis=1)
