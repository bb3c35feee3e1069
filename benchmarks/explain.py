"""The cost of explaining a batch in process, in CPU time, as a multiple of the bare forward pass.

    python benchmarks/explain.py [RUN_FOLDER] [--json]

The run is by default `runs/demo`, which `make demo` writes. The batch is its test split. Both sides start from the same
decoded pixels, and take turns. Each round loads the bundle anew, so that the reasoner has met no input before.
It learns as it goes, so the first inputs cost more, and their ratio is given too.
"""

import argparse
import json
import statistics
import time
from pathlib import Path

import torch

import cemap
from cemap.bundle.bundle import read_bundle
from cemap.networks.main_network import BATCH_SIZE
from cemap.storage import Location
from cemap.study.stages.audits import run_dataset
from cemap.study.tables import decode_images, read_columns

ROUNDS, FIRST = 5, 3 * BATCH_SIZE


def seconds(work, *arguments):
    start = time.process_time()
    work(*arguments)
    return time.process_time() - start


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
    bundle = read_bundle(bundles[0])
    network, test = bundle.network, run_dataset(Location.of(bundles[0]), bundle.origin["test"])
    images = decode_images(read_columns([test], ["input"]))
    batches = network.tensors(images).split(BATCH_SIZE)  # the bare pass is spared the preprocessing
    rounds = []
    for _ in range(ROUNDS):
        explainer = cemap.load(bundles[0])
        bare = seconds(forward, network.module.eval(), batches)
        parts = images[:FIRST], images[FIRST:], images
        rounds.append((bare, *(seconds(explainer.explain_batch, part) for part in parts)))
    figures = {
        "images": len(images),
        "threads": torch.get_num_threads(),
        "forward_ms_per_image": 1000 * statistics.median(each[0] for each in rounds) / len(images),
        "ratio": statistics.median((first + rest) / bare for bare, first, rest, _ in rounds),
        f"ratio_for_first_{FIRST}": statistics.median(each[1] / each[0] for each in rounds) * len(images) / FIRST,
        "ratio_when_seen_before": statistics.median(again / bare for bare, *_, again in rounds),
    }
    print(json.dumps(figures) if arguments.json else "\n".join(f"{k}: {v:.3g}" for k, v in figures.items()))


if __name__ == "__main__":
    main()
