"""Training a local head from labels that say whether a concept is there, and never where."""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.mapping.engine.adam import Adam
from cemap.mapping.local.head import LocalHead, Positions, soft_maximum
from cemap.mapping.tasks import standardisation

BATCH = 32
FEWEST_BATCHES, MOST_BATCHES = 8, 150  # in an epoch, however many examples there are
WARM_UP = 0.15
SPARE_CHANNELS = 32  # of fewer, hardly any are dropped
SCALED_FROM = 256  # examples
# The learning rate, the share of channels dropped, and the weight decay.
FOR_MAPS, FOR_TOKENS = (0.01, 0.3, 0.5), (0.004, 0.4, 0.05)


@torch.inference_mode(False)
@torch.enable_grad()
def train_head(
    readings: Sequence[np.ndarray], labels: Tensor, epochs: int, seed: int, device: torch.device
) -> LocalHead:
    """`labels` are (examples, concepts), NaN where there is none. No validation example is used, so they stay fresh."""
    random = np.random.default_rng(seed)
    sample = random.permutation(len(labels))[:SCALED_FROM]
    head = _fresh_head(Positions.of([each[sample] for each in readings]), labels, seed).to(device)
    rate, dropped, decay = FOR_TOKENS if readings[0].dtype == object else FOR_MAPS
    parameters = list(head.parameters())
    optimisers = [Adam(each, rate) for each in parameters]
    steps = epochs * min(max(math.ceil(len(labels) / BATCH), FEWEST_BATCHES), MOST_BATCHES)
    known, labels = (~labels.isnan()).float().to(device), labels.nan_to_num().to(device)
    for step, rows in enumerate(islice(_batches(readings[0], random), steps)):
        positions, layers = Positions.of([each[rows] for each in readings], device), []
        for layer, x in head.paired(positions):
            dropout = dropped * min(1, x.shape[3] / SPARE_CHANNELS) ** 2
            kept = torch.from_numpy(random.random((len(x), 1, 1, x.shape[3])) >= dropout).to(device)
            layers.append(x.sub_(layer.mean).mul_(kept / (layer.spread * (1 - dropout))))
        logits = soft_maximum(head.from_standardised(layers, positions.real))
        loss = binary_cross_entropy_with_logits(logits, labels[rows], known[rows])
        now = rate * _schedule((step + 1) / steps)
        for parameter, gradient, optimiser in zip(
            parameters, torch.autograd.grad(loss, parameters), optimisers, strict=True
        ):
            optimiser.rate = now
            optimiser.step(parameter.detach().mul_(1 - now * decay), gradient)
    return head


@torch.no_grad()
def _fresh_head(sample: Positions, labels: Tensor, seed: int) -> LocalHead:
    """It starts by expecting each concept as often as the labels have it."""
    size = sample.layers[0].shape[1:3]
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        head = LocalHead([x.shape[3] for x in sample.layers], size if sample.real is None else (), labels.shape[1])
    for layer, x in head.paired(sample):
        layer.mean, layer.spread = standardisation(x.flatten(0, 2) if sample.real is None else x[:, 0][sample.real])
    # A kernel that starts at its centre finds a concept where it is, and not from the position next to it.
    kernel = head.paired(sample)[0][0].conv.weight
    centre = kernel[..., kernel.shape[2] // 2, kernel.shape[3] // 2]
    starting = centre * math.sqrt(kernel[0, 0].numel())
    kernel.zero_()
    centre.copy_(starting)
    places = math.prod(size) if sample.real is None else sample.real.sum().item() / len(sample.real)
    head.output.bias.copy_(labels.nanmean(dim=0).nan_to_num(0.5).logit(eps=1e-3) - math.log(places))
    return head


def _batches(readings: np.ndarray, random: np.random.Generator) -> Iterator[np.ndarray]:
    """Texts of about the same length go together, since padding costs as much as tokens do."""
    lengths = np.array([each.shape[1] for each in readings])
    while True:
        order = np.argsort(lengths * random.uniform(1, 1.5, len(lengths)))
        batches = np.array_split(order, math.ceil(len(order) / BATCH))
        yield from (batches[number] for number in random.permutation(len(batches)))


def _schedule(progress: float) -> float:
    """A straight rise, then half a cosine."""
    return (
        progress / WARM_UP if progress < WARM_UP else (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2
    )
