"""`correct` against the number of labels, on pairs of MNIST digits, with and without the few-label mappers.

The pairs, labels, ontology and call are those of examples/digits.py, whose own setting is 750 labels, "labelled only".
The CNN is larger and trains for longer, as these images need. No digit image is in two of the parts.
"""

import argparse
import json
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from safetensors.torch import load_file, save_file
from torch import nn

import cemap

sys.path.append(str(Path(__file__).parents[1] / "examples"))
from digits import ONTOLOGY, OUTPUTS, pairs

PARTS = {"train": slice(0, 3400), "development": slice(3400, 4000), "test": slice(4000, 5000)}  # of the digit images
STEPS, BATCH, SHIFT = 2_500, 64, 2
PAIRS, AUDITED = 3_000, 1_000
SETTINGS = {  # whether the few-label mappers are on, and whether the unlabelled pairs are passed
    "off": (False, True),
    "labelled only": (True, False),
    "on": (True, True),
}


def read_digits(path):
    table = np.loadtxt(path, delimiter=",", dtype=np.float32)
    table = table[np.random.default_rng(0).permutation(len(table))]
    images, digits = table[:, :-1].reshape(-1, 28, 28) / 255, table[:, -1].astype(int)
    return {name: (images[rows], digits[rows]) for name, rows in PARTS.items()}


def network():
    torch.manual_seed(0)
    return nn.Sequential(
        *(nn.Conv2d(1, 16, 5, stride=2, padding=2), nn.BatchNorm2d(16), nn.ReLU()),
        *(nn.Conv2d(16, 32, 3, stride=2, padding=1), nn.BatchNorm2d(32), nn.ReLU()),
        *(nn.Conv2d(32, 48, 3, padding=1), nn.BatchNorm2d(48), nn.ReLU(), nn.AdaptiveMaxPool2d((3, 6))),
        *(nn.Flatten(), nn.Linear(48 * 3 * 6, 64), nn.BatchNorm1d(64), nn.ReLU(), nn.Linear(64, 2)),
    )


def train(model, images, digits):
    """On new pairs at every step, moved by a few pixels. The network is taught only who wins."""
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.01, total_steps=STEPS)
    for step in range(STEPS):
        inputs, labels, _ = pairs(images, digits, BATCH, seed=(0, step))
        inputs = inputs.roll(torch.randint(-SHIFT, SHIFT + 1, (2,)).tolist(), dims=(2, 3))
        optimiser.zero_grad()
        nn.functional.cross_entropy(model(inputs), torch.tensor(labels["Winner"]).long()).backward()
        optimiser.step()
        schedule.step()


def measure(model, digits, held_out, count, setting, seed):
    """Labels the first `count` of some new pairs of training digits."""
    few_labels, unlabelled = SETTINGS[setting]
    inputs, labels, _ = pairs(*digits, PAIRS, seed=(1, seed))
    rows = slice(PAIRS if unlabelled else count)
    labels = {name: np.where(np.arange(PAIRS) < count, values, np.nan)[rows] for name, values in labels.items()}
    start = time.process_time()
    explainer = cemap.fit(model, inputs[rows], labels, ONTOLOGY, OUTPUTS, seed=seed, few_labels=few_labels)
    seconds = time.process_time() - start
    audit = explainer.audit(*held_out).to_dict()
    sure = audit["beliefs"][-1]["true"]
    return {
        **{name: audit[name] for name in ("main_accuracy", "justified", "correct")},
        **audit["controls"],
        "true_if_sure": sure["share"] if sure["of"] else np.nan,  # of the justifications with a belief of 0.9 or more
        "cpu_seconds": seconds,
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("digits", type=Path, help="a CSV file of 5,000 MNIST digits: 784 pixels, then the digit")
    parser.add_argument("--labels", type=int, nargs="+", default=[25, 100, 750])
    parser.add_argument("--settings", nargs="+", choices=SETTINGS, default=list(SETTINGS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--part", choices=("development", "test"), default="test", help="whose digits are audited")
    parser.add_argument("--weights", type=Path, help="keeps the trained network between runs")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    digits, model = read_digits(arguments.digits), network()
    if arguments.weights and arguments.weights.exists():
        model.load_state_dict(load_file(arguments.weights))
    else:
        train(model, *digits["train"])
        if arguments.weights:
            save_file(model.state_dict(), arguments.weights)
    held_out = pairs(*digits[arguments.part], AUDITED, seed=2)[:2]
    runs = []
    for seed, count, setting in product(range(arguments.seeds), arguments.labels, arguments.settings):
        figures = measure(model, digits["train"], held_out, count, setting, seed)
        runs.append({"seed": seed, "labels": count, "setting": setting, **figures})
        print(json.dumps(runs[-1]), file=sys.stderr, flush=True)
    groups = pd.DataFrame(runs).drop(columns="seed").groupby(["labels", "setting"], sort=False)
    print(groups.mean().assign(worst=groups["correct"].min(), best=groups["correct"].max()).round(3).to_string())


if __name__ == "__main__":
    main()
