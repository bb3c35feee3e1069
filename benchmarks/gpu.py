"""The three stages that can use a GPU, against one CPU core of the same machine. Needs only torch and NumPy."""

import time
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from activations import TAPS, load_pairs

from cemap.inputs.kinds import ImageInput
from cemap.mapping.config import SearchConfig
from cemap.mapping.search.methods import search_cells
from cemap.mapping.tasks import Tasks
from cemap.networks.cnn import CnnTemplate, build_cnn
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.training import Training, train_cnn

TEMPLATE, SIZE = CnnTemplate(), 224
IMAGES = np.random.default_rng(0).integers(0, 256, (256, SIZE, SIZE, 3), np.uint8)
LABELS = np.arange(len(IMAGES)) % 2 == 0


def training(device: torch.device) -> Callable[[], object]:
    examples = (IMAGES, LABELS), (IMAGES[:8], LABELS[:8])
    return partial(train_cnn, TEMPLATE, Training(epochs=1), *examples, 0, device)


def extraction(device: torch.device) -> Callable[[], object]:
    module = build_cnn(TEMPLATE, SIZE).to(device).eval()
    network = MainNetwork(module, ImageInput(SIZE), Outputs("binary", ("Class",)), TEMPLATE)
    return partial(network.run, IMAGES, TEMPLATE.all_taps())


def search(members: int, device: torch.device) -> Callable[[], object]:
    tasks = Tasks(load_pairs()["Commercial"], TAPS, device)
    owners = [member % len(tasks.concepts) for member in range(members)]
    examples = tasks.train.subset(owners), tasks.validation.subset(owners)
    return partial(search_cells, "second_order", *examples, range(members), SearchConfig(search_epochs=3))


def seconds(work: Callable[[], object], warm: bool) -> float:
    """Each of these ends by reading its results, which waits for the GPU."""
    if warm:
        work()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    torch.set_num_threads(1)
    print(f"{torch.cuda.get_device_name()}, torch {torch.__version__}\n")
    print("| Work | One core | GPU | Ratio |\n|---|--:|--:|--:|")
    stages = {
        f"Train on {len(IMAGES)} images of {SIZE} px": training,
        f"Extract from {len(IMAGES)} images of {SIZE} px": extraction,
        **{f"Three epochs of a second-order search, {n} members": partial(search, n) for n in (15, 150)},
    }
    for name, prepare in stages.items():
        gpu, cpu = (seconds(prepare(torch.device(kind)), warm=kind == "cuda") for kind in ("cuda", "cpu"))
        print(f"| {name} | {cpu:.2f} s | {gpu:.2f} s | {cpu / gpu:.1f} |", flush=True)


if __name__ == "__main__":
    main()
