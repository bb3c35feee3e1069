"""A user's own code, for the world of lights.ttl. Tests copy it beside a study file."""

import torch
from torch import nn


class Lights(nn.Module):
    """Takes an image, the three lights' brightness, or that of two with the third as a token."""

    def __init__(self):
        super().__init__()
        self.token = nn.Embedding(2, 1)
        self.hidden = nn.Sequential(nn.Linear(3, 3), nn.ReLU())
        self.Head = nn.Linear(3, 1)

    def forward(self, x, blue=None):
        if blue is not None:
            x = torch.cat([x, self.token(blue)], dim=1)
        return self.Head(self.hidden(x.amax((2, 3)) if x.ndim == 4 else x))


def trained():
    """Says Go when red and green are lit."""
    model = Lights()
    values = [[0, 1], torch.eye(3), [0, 0, 0], [10, 10, 0], [-15]]
    for parameter, value in zip(model.parameters(), values, strict=True):
        parameter.data = torch.as_tensor(value, dtype=torch.float32).reshape(parameter.shape)
    return model
