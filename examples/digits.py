"""Explains a small CNN that judges pairs of handwritten digits: python examples/digits.py

A pair wins if its sum is even, or if both digits are high (5 or more); digits.ttl says so. The network is taught only
who wins. The digits come with scikit-learn, so nothing is downloaded.
"""

from pathlib import Path

import numpy as np
import torch
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from torch import nn

import cemap

ONTOLOGY = Path(__file__).with_name("digits.ttl")
OUTPUTS = ["Loser", "Winner"]


def pairs(images, digits, count, seed):
    """`count` random pairs side by side, as (count, 1, height, 2 × width), with their labels and their digits."""
    left, right = np.random.default_rng(seed).integers(len(digits), size=(2, count))
    inputs = torch.tensor(np.concatenate([images[left], images[right]], axis=2)[:, None], dtype=torch.float32)
    first, second = digits[left], digits[right]
    labels = {
        "startsWith some Even": first % 2 == 0,
        "endsWith some Even": second % 2 == 0,
        "startsWith some High": first >= 5,
        "endsWith some High": second >= 5,
        "Winner": ((first + second) % 2 == 0) | ((first >= 5) & (second >= 5)),
    }
    return inputs, labels, np.stack([first, second], axis=1)


def network():
    return nn.Sequential(
        *(nn.Conv2d(1, 24, 4, stride=2, padding=1), nn.BatchNorm2d(24), nn.ReLU()),
        *(nn.Conv2d(24, 48, 4, stride=2, padding=1), nn.BatchNorm2d(48), nn.ReLU()),
        *(nn.Flatten(), nn.Linear(48 * 2 * 4, 64), nn.ReLU(), nn.Linear(64, 2)),
    )


def train(inputs, wins):
    torch.manual_seed(0)
    model = network()
    batches = list(zip(inputs.split(64), torch.tensor(wins).long().split(64), strict=True))
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))
    for x, y in batches:
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(x), y).backward()
        optimiser.step()
        schedule.step()
    return model


def main(trained=50_000, labelled=750, audited=1_000):
    data = load_digits()
    images, new_images, digits, new_digits = train_test_split(data.images / 16, data.target, random_state=0)

    inputs, labels, _ = pairs(images, digits, trained, seed=0)
    model = train(inputs, labels["Winner"])

    inputs, labels, _ = pairs(images, digits, labelled, seed=1)
    explainer = cemap.fit(model, inputs, labels, ontology=ONTOLOGY, outputs=OUTPUTS)

    inputs, labels, shown = pairs(new_images, new_digits, audited, seed=2)  # handwriting that nothing has seen
    for x, (first, second) in zip(inputs[:4], shown, strict=False):
        print(f"{first} {second}: {explainer.explain(x).text}\n")
    audit = explainer.audit(inputs, labels)
    print(audit)
    return audit


if __name__ == "__main__":
    main()
