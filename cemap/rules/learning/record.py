"""Labelled inputs with the network's answers. Rules are learned from one record and measured on another."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from safetensors.numpy import load, save

FILE = "held-out.safetensors"  # among a bundle's attachments
UNLABELLED = -1

Literal = tuple[int, bool]  # a concept's number, and whether it holds


def answers_of(scores: np.ndarray, exclusive: bool) -> np.ndarray:
    """Whether the network says each output, from its probabilities (inputs, outputs)."""
    return scores.argmax(axis=1)[:, None] == np.arange(scores.shape[1]) if exclusive else scores > 0.5


@dataclass(frozen=True)
class Record:
    concepts: tuple[str, ...]
    labels: np.ndarray  # int8 (inputs, concepts): 1, 0 or UNLABELLED
    answers: np.ndarray  # int8 (inputs, outputs): the same, for each output

    @classmethod
    def of(cls, columns: Mapping[str, np.ndarray], answers: np.ndarray) -> "Record":
        """From floats that are NaN where unlabelled."""
        tables = np.column_stack(list(columns.values())), answers.astype(float)
        return cls(tuple(columns), *(np.nan_to_num(table, nan=UNLABELLED).astype(np.int8) for table in tables))

    def __len__(self) -> int:
        return len(self.labels)

    def take(self, rows: np.ndarray) -> "Record":
        return Record(self.concepts, self.labels[rows], self.answers[rows])

    def ordered(self, concepts: Sequence[str]) -> "Record":
        return Record(tuple(concepts), self.labels[:, [self.concepts.index(each) for each in concepts]], self.answers)

    def meets(self, literals: Iterable[Literal]) -> np.ndarray:
        """An input meets them only if all are labelled."""
        met = np.ones(len(self), bool)
        for number, holds in literals:
            met &= self.labels[:, number] == holds
        return met

    def measure(self, literals: Iterable[Literal], unit: int, holds: bool) -> tuple[int, int]:
        """How many inputs meet the literals and got this answer, and how many meet them."""
        met = self.meets(literals)
        return int((self.answers[met, unit] == holds).sum()), int(met.sum())

    def to_bytes(self) -> bytes:
        names = np.frombuffer(json.dumps(self.concepts).encode(), np.uint8)
        arrays = {"concepts": names, "labels": self.labels, "answers": self.answers}
        return save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def among(cls, attachments: Mapping[str, bytes]) -> "Record | None":
        """A bundle's held-out inputs, if it has them."""
        if FILE not in attachments:
            return None
        arrays = load(attachments[FILE])
        return cls(tuple(json.loads(arrays["concepts"].tobytes())), arrays["labels"], arrays["answers"])
