"""Scores that come from how images resemble each other. Each image is a vector, as the labeller reads it."""

import numpy as np

NEIGHBOURS, NEIGHBOUR_WEIGHT = 5, 2.0
ROWS_AT_ONCE = 256
SHRINKAGE = 0.1  # of the inputs' total variance, added in every direction
EXAMPLE_ODDS = 4.0  # the log odds of an input that scores as the examples do


def with_neighbours(scores: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Averages each row of scores with those of its nearest images, which evens out the effects of blur and light.

    A neighbour counts by its squared cosine about the mean. An image that is like no other thus keeps its own scores.
    """
    centred = vectors - vectors.mean(axis=0)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True).clip(1e-9)
    count, averaged = min(NEIGHBOURS, len(vectors)), np.empty_like(scores)
    for start in range(0, len(vectors), ROWS_AT_ONCE):
        rows = slice(start, start + ROWS_AT_ONCE)
        cosines = centred[rows] @ centred.T
        np.fill_diagonal(cosines[:, rows], 0)
        nearest = np.argpartition(cosines, -count, axis=1)[:, -count:]
        weights = NEIGHBOUR_WEIGHT * np.take_along_axis(cosines, nearest, axis=1).clip(0) ** 2
        averaged[rows] = scores[rows] + np.einsum("ij,ijk->ik", weights, scores[nearest])
        averaged[rows] /= 1 + weights.sum(axis=1, keepdims=True)
    return averaged


def odds_like(examples: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Each input's log odds of being like the examples, along Fisher's direction from all the inputs to them.

    The odds are even halfway between the inputs that score low and an example that is scored by the other examples.
    They are even throughout if the examples have nothing in common that sets them apart from the inputs.
    """
    mean = vectors.mean(axis=0)
    inputs, examples = vectors - mean, examples - mean
    covariance = inputs.T @ inputs / len(inputs)
    shrunk = covariance + (SHRINKAGE * covariance.trace() + 1e-6) * np.eye(len(mean))
    directions = np.linalg.solve(shrunk, examples.T)
    scores, mutual = inputs @ directions.mean(axis=1), examples @ directions
    high, low = mutual[~np.eye(len(examples), dtype=bool)].mean(), 0.0
    if high <= 0:
        return np.zeros(len(inputs))
    for _ in range(10):
        low = scores[scores <= max((low + high) / 2, scores.min())].mean()
    return EXAMPLE_ODDS * (2 * scores - low - high) / (high - low)
