"""Catches a network that learned a shortcut, using the scenes that `make demo` has rendered.

    python examples/shortcut.py runs/demo

Windows have no bearing on whether a building is commercial. One network trains only on scenes where the commercial
buildings, and no others, have windows. Another trains on as many ordinary scenes. Both are audited on ordinary scenes.
"""

import io
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import torch
from PIL import Image
from torch import nn

import cemap

ONTOLOGY = Path(__file__).parents[1] / "ontologies" / "buildings.owl"
CLASS, PLANTED = "Commercial", "has some Window"
FITTED, AUDITED = 1500, 1000  # scenes that neither network trains on


def train(images, labels, epochs=10):
    torch.manual_seed(0)
    blocks = [
        nn.Sequential(nn.Conv2d(a, b, 3, 2 if a == 3 else 1, padding=1), nn.BatchNorm2d(b), nn.ReLU(), nn.MaxPool2d(2))
        for a, b in [(3, 32), (32, 64), (64, 128), (128, 128)]
    ]
    model = nn.Sequential(
        *blocks, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(128, 32), nn.ReLU(), nn.Linear(32, 1)
    )
    model.to(memory_format=torch.channels_last)
    images, labels = torch.from_numpy(images).permute(0, 3, 1, 2), torch.from_numpy(labels).float()
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(images)).split(32)]
    optimiser = torch.optim.AdamW(model.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 0.003, total_steps=len(batches))
    for rows in batches:
        batch = images[rows].roll(torch.randint(-4, 5, (2,)).tolist(), (2, 3)) / 255
        optimiser.zero_grad()
        nn.functional.binary_cross_entropy_with_logits(model(batch)[:, 0], labels[rows]).backward()
        optimiser.step()
        schedule.step()
    return model


def main(run="runs/demo"):
    folders = [path.parent for path in sorted(Path(run).glob("stages/dataset/*/_manifest.json"))]
    scenes = pa.concat_tables(table for table in map(pq.read_table, folders) if "removed" not in table.column_names)
    scenes = scenes.take(np.random.default_rng(0).permutation(len(scenes)))
    images = np.stack([Image.open(io.BytesIO(png)).convert("RGB") for png in scenes["input"].to_pylist()])
    labels = scenes.select([CLASS, *(name for name in scenes.column_names if name.startswith("has some"))])
    answers, planted = labels[CLASS].to_numpy(), labels[PLANTED].to_numpy()
    audited, fitted, rest = np.split(np.arange(len(images)), [AUDITED, AUDITED + FITTED])
    biased = rest[answers[rest] == planted[rest]]

    for name, rows in [("biased", biased), ("ordinary", rest[: len(biased)])]:
        model = train(images[rows], answers[rows])
        explainer = cemap.fit(model, images[fitted], labels.take(fitted), ontology=ONTOLOGY, outputs=CLASS)
        audit = explainer.audit(images[audited], labels.take(audited))
        print(f"\n===== The network trained on {len(rows):,} {name} scenes =====\n\n{audit}")
        print(f"\nShortcuts: {', '.join(audit.shortcuts) or 'none'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
