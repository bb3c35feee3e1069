"""A weighted sum of operations, rewritten with fewer terms.

Skip, both dropouts and both ReLUs all multiply the input by something: 1, a mask, or whether it is positive. Their
weighted sum is one multiplication by a weighted sum of those factors. A leaky ReLU is part skip and part ReLU.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from cemap.mapping.operations import LEAK

FACTORS = ("skip", "relu", "dropout", "gaussian_dropout")


def terms_of(operations: Sequence[str]) -> tuple[str, ...]:
    terms = {term for operation in operations for term in _expansion(operation)}
    return (*(term for term in FACTORS if term in terms), *sorted(terms - set(FACTORS)))


def folding(operations: Sequence[str]) -> Tensor:
    """(operations, terms): turns the operations' weights into the terms'."""
    rows = [[_expansion(operation).get(term, 0) for term in terms_of(operations)] for operation in operations]
    return torch.tensor(rows, dtype=torch.float64)


def _expansion(operation: str) -> dict[str, float]:
    return {"skip": LEAK, "relu": 1 - LEAK} if operation == "leaky_relu" else {operation: 1}
