"""The cost of explaining a batch in process, as a multiple of the bare forward pass.

    python benchmarks/explain.py [RUN_FOLDER] [--json]

The run is by default `runs/demo`, which `make demo` writes. Both sides start from the same decoded pixels, and take
turns. Each round loads the bundle anew, so that the reasoner has not met its inputs before.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import numpy as np
import torch
from PIL import Image

import cemap
from cemap.explain.bundle import read_bundle
from cemap.networks.main_network import BATCH_SIZE

ROUNDS = 7


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


@torch.inference_mode()
def forward(module, batches):
    for batch in batches:
        module(batch)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("run", type=Path, nargs="?", default=Path("runs/demo"))
    parser.add_argument("--json", action="store_true")
    arguments = parser.parse_args()
    if not (bundles := sorted(arguments.run.glob("bundles/*"))):
        parser.error(f"{arguments.run} has no bundles. Run `make demo` first.")
    images = np.stack([Image.open(path).convert("RGB") for path in sorted(arguments.run.glob("samples/*.png"))])
    network = read_bundle(bundles[0]).network
    batches = network.tensors(images).split(BATCH_SIZE)  # the bare pass is spared the preprocessing
    rounds = []
    for _ in range(ROUNDS):
        explainer = cemap.load(bundles[0])
        bare = seconds(forward, network.module.eval(), batches)
        rounds.append((bare, *(seconds(explainer.explain_batch, images) for _ in ("first", "again"))))
    figures = {
        "images": len(images),
        "threads": torch.get_num_threads(),
        "forward_ms_per_image": 1000 * statistics.median(each[0] for each in rounds) / len(images),
        "ratio": statistics.median(first / bare for bare, first, _ in rounds),
        "ratio_when_seen_before": statistics.median(again / bare for bare, _, again in rounds),
    }
    print(json.dumps(figures) if arguments.json else "\n".join(f"{k}: {v:.3g}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
