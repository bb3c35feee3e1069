"""A world small enough to know all about: up to three coloured lights, and a network with chosen weights."""

import numpy as np
import torch
from torch import nn

from tests.conftest import DATA

ONTOLOGY = DATA / "lights.ttl"  # Go is red and green; blue has nothing to do with it
COLOURS = ("Red", "Green", "Blue")
CONCEPTS = [f"has some {colour}" for colour in COLOURS]
SIZE, LIGHT = 16, 2


def pictures(count, seed):
    """Bytes (count, SIZE, SIZE, 3), their labels, and the top-left corner (count, colour, 2) of each light."""
    random = np.random.default_rng(seed)
    images = random.integers(0, 40, (count, SIZE, SIZE, 3), np.uint8)
    lit, corners = random.random((count, 3)) < 0.55, random.integers(0, SIZE - LIGHT + 1, (count, 3, 2))
    for image, colour in np.argwhere(lit):
        row, column = corners[image, colour]
        images[image, row : row + LIGHT, column : column + LIGHT, colour] = random.integers(225, 256)
    return images, dict(zip(CONCEPTS, lit.T, strict=True)) | {"Go": lit[:, 0] & lit[:, 1]}, corners


def network(weights=(1, 1, 0), needed=1.5):
    """Says Go when the weighted count of the lights passes `needed`."""
    detect = nn.Sequential(nn.Conv2d(3, 3, 1), nn.ReLU())
    count = nn.Sequential(nn.Linear(3, 2), nn.ReLU())
    model = nn.Sequential(detect, nn.AdaptiveMaxPool2d(1), nn.Flatten(), count, nn.Linear(2, 1))
    values = [torch.eye(3) * 1.35, [-0.27] * 3, [weights] * 2, [0, 0], [5, 5], [-10 * needed]]
    for parameter, value in zip(model.parameters(), values, strict=True):
        parameter.data = torch.as_tensor(value, dtype=torch.float32).reshape(parameter.shape)
    return model
