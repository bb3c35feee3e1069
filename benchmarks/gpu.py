"""The work that can use a GPU. `make gpu` runs it after the CUDA tests; `--device cpu --small` only tries it out.

The network for `fit` is a ResNet-50 with random weights, from transformers, and its images and labels are made up.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from activations import TAPS, load_pairs
from transformers import ResNetConfig, ResNetForImageClassification

import cemap
from cemap.inputs.kinds import ImageInput
from cemap.mapping.config import SearchConfig
from cemap.mapping.design import design_mappers
from cemap.networks.cnn import CnnTemplate, build_cnn
from cemap.networks.main_network import MainNetwork
from cemap.networks.outputs import Outputs
from cemap.networks.training import Training, train_cnn

TEMPLATE, SIZE = CnnTemplate(), 224
PAIRS = 54  # of a main network and a concept, in the paper


def images(count: int) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    """Noise, in which each colour may be brighter."""
    random = np.random.default_rng(0)
    pixels, bright = random.integers(0, 200, (count, SIZE, SIZE, 3), np.uint8), random.random((count, 3)) < 0.5
    pixels += (50 * bright).astype(np.uint8)[:, None, None]
    return pixels, dict(zip(("Red", "Green", "Blue"), bright.T, strict=True))


def training(count: int, device: torch.device) -> Callable[[], object]:
    pixels, labels = images(count)
    examples = (pixels, labels["Red"]), (pixels[:8], labels["Red"][:8])
    return partial(train_cnn, TEMPLATE, Training(epochs=1), *examples, 0, device)


def extraction(count: int, device: torch.device) -> Callable[[], object]:
    module = build_cnn(TEMPLATE, SIZE).to(device).eval()
    network = MainNetwork(module, ImageInput(SIZE), Outputs("binary", ("Class",)), TEMPLATE)
    return partial(network.run, images(count)[0], TEMPLATE.all_taps())


def protocol(pairs: int, config: SearchConfig, device: torch.device) -> Callable[[], object]:
    """The stored pairs of one network, repeated."""
    return partial(design_mappers, load_pairs()["Commercial"] * (pairs // 3), TAPS, config, 0, device, calibrated=False)


def fit_and_forward(count: int, depths: list[int], device: torch.device) -> tuple[float, float]:
    model = ResNetForImageClassification(ResNetConfig(num_labels=2, depths=depths)).to(device)
    pixels, labels = images(count)

    @torch.no_grad()
    def forward(rows: np.ndarray = pixels) -> torch.Tensor:
        batches = torch.from_numpy(rows).split(64)
        return torch.cat(
            [model(each.to(device).permute(0, 3, 1, 2).contiguous() / 255).logits for each in batches]
        ).cpu()

    for _ in range(3):  # to settle batch norm's statistics, and then to have each class for half of the images
        forward(pixels[:64])
    model.eval().classifier[1].bias.data -= forward(pixels[:64]).median(dim=0).values.to(device)
    return seconds(lambda: cemap.fit(model, pixels, labels, outputs=["Dull", "Bright"])), seconds(forward)


def seconds(work: Callable[[], object], *, warm: bool = False) -> float:
    """Each of these ends by reading its results, which waits for the GPU."""
    if warm:
        work()
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--small", action="store_true")
    device, small = vars(parser.parse_args()).values()
    warnings.simplefilter("ignore")
    print(f"{torch.cuda.get_device_name(device) if device.type == 'cuda' else device}, torch {torch.__version__}")
    count = 8 if small else 256
    for name, prepare in {"Train on": training, "Extract from": extraction}.items():
        there, here = seconds(prepare(count, device), warm=True), seconds(prepare(count, torch.device("cpu")))
        print(f"{name} {count} images of {SIZE} px: {there:.2f} s, against {here:.2f} s on the CPU", flush=True)
    count, depths = (40, [1, 1, 1, 1]) if small else (10_000, [3, 4, 6, 3])
    fitting, forward = fit_and_forward(count, depths, device)
    print(f"Fit on {count:,} images: {fitting:.1f} s, or {fitting / forward:.1f} forward passes", flush=True)
    pairs, short = 3 if small else PAIRS, SearchConfig(search_epochs=1, epochs=1, trials=1 if small else 5)
    for graphs in "01":
        os.environ["CEMAP_CUDA_GRAPHS"] = graphs
        epoch = seconds(protocol(pairs, short, device))
        print(
            f"One epoch of the paper's protocol for {pairs} pairs, CEMAP_CUDA_GRAPHS={graphs}: {epoch:.1f} s",
            flush=True,
        )
    if not small:
        print(f"All of that protocol, with graphs: {seconds(protocol(pairs, SearchConfig(), device)):.0f} s")


if __name__ == "__main__":
    main()
