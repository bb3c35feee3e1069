"""What a main network's output units mean."""

from dataclasses import dataclass
from typing import Literal

import torch
from torch import Tensor

FLOOR = 1e-7  # keeps the logit of a probability finite


@dataclass(frozen=True)
class Outputs:
    kind: Literal["binary", "multiclass", "multilabel", "action"]
    concepts: tuple[str, ...]  # one for each unit
    values: Literal["logits", "probabilities", "log_probabilities", "q_values"] = "logits"

    @property
    def exclusive(self) -> bool:
        """Whether the network picks one of its concepts, where otherwise it says yes or no to each."""
        return self.kind in ("multiclass", "action")

    def logits(self, raw: Tensor) -> Tensor:
        """Q-values stay as they are."""
        if self.values in ("logits", "q_values"):
            return raw
        probabilities = raw if self.values == "probabilities" else raw.exp()
        return probabilities.clamp(min=FLOOR).log() if self.exclusive else torch.logit(probabilities, FLOOR)

    def scores(self, logits: Tensor) -> Tensor:
        """Probabilities, or Q-values."""
        if self.values == "q_values":
            return logits
        return logits.softmax(dim=1) if self.exclusive else logits.sigmoid()
