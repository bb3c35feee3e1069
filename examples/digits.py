"""Explains a small CNN that judges pairs of handwritten digits: python examples/digits.py

A pair wins if its sum is even, or if both digits are high (5 or more); digits.ttl says so. The network is taught only
who wins. The digits come with scikit-learn, so nothing is downloaded.
"""

from pathlib import Path

import numpy as np
import torch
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


def train(inputs, wins, epochs):
    torch.manual_seed(0)
    model = nn.Sequential(
        *(nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2)),
        *(nn.Conv2d(16, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(), nn.AdaptiveMaxPool2d((4, 8))),
        *(nn.Flatten(), nn.Linear(32 * 4 * 8, 64), nn.ReLU(), nn.Linear(64, 2)),
    )
    targets = torch.tensor(wins).long()
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(inputs)).split(64)]
    optimiser = torch.optim.Adam(model.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=len(batches))
    for rows in batches:
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs[rows]), targets[rows]).backward()
        optimiser.step()
        schedule.step()
    return model


def main():
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    data = load_digits()
    images, new_images, digits, new_digits = train_test_split(data.images / 16, data.target, random_state=0)

    inputs, labels, _ = pairs(images, digits, 20_000, seed=0)
    model = train(inputs, labels["Winner"], epochs=3)

    inputs, labels, _ = pairs(images, digits, 1_500, seed=1)
    explainer = cemap.fit(model, inputs, labels, ontology=ONTOLOGY, outputs=OUTPUTS)

    inputs, labels, shown = pairs(new_images, new_digits, 1_000, seed=2)  # handwriting that nothing has seen
    for x, (first, second) in zip(inputs[:5], shown, strict=False):
        print(f"{first} {second}: {explainer.explain(x).text}\n")
    audit = explainer.audit(inputs, labels).to_dict()
    print(f"On {audit['examples']:,} new pairs the network is right about {audit['main_accuracy']:.1%}.")
    print(f"{audit['correct']:.1%} get a justification whose every observation is true. The controls:")
    for control, correct in audit["controls"].items():
        print(f"  {control:12} {correct:.1%}")


if __name__ == "__main__":
    main()
