"""Training a binary image classifier: AdamW on a one-cycle schedule, keeping the best epoch on validation."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.bounds import bounded
from cemap.errors import CemapError
from cemap.networks.cnn import CnnTemplate, build_cnn
from cemap.networks.main_network import BATCH_SIZE

LabelledImages = tuple[np.ndarray, np.ndarray]  # uint8 (n, size, size, 3) and bool (n,)


@dataclass(frozen=True)
class Training:
    epochs: int = bounded(8, 1, 100_000)
    batch_size: int = bounded(32, 2, 100_000)
    learning_rate: float = bounded(0.003, 1e-8, 10)  # at the peak of the schedule
    weight_decay: float = bounded(0.05, 0, 32)
    shift: int = bounded(4, 0, 32)  # training images move by up to this many pixels
    precision: Literal["float32", "bfloat16"] = "float32"  # of the arithmetic in training; weights stay float32


@dataclass(frozen=True)
class Epoch:
    train_loss: float
    val_loss: float
    val_accuracy: float


@torch.backends.cudnn.flags(enabled=True, deterministic=True)  # so that a trial that is run again ends the same
def train_cnn(
    template: CnnTemplate,
    training: Training,
    train: LabelledImages,
    validation: LabelledImages,
    seed: int,
    device: torch.device,
    on_epoch: Callable[[], None] = lambda: None,
) -> tuple[nn.Module, list[Epoch]]:
    images, labels = torch.from_numpy(train[0]), torch.from_numpy(train[1]).float()
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        module = build_cnn(template, images.shape[1]).to(device)
    random = torch.Generator().manual_seed(seed)
    batches = -(-len(images) // training.batch_size)
    optimiser = torch.optim.AdamW(module.parameters(), weight_decay=training.weight_decay, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, training.learning_rate, training.epochs * batches + 1)
    history: list[Epoch] = []
    for _ in range(training.epochs):
        module.train()
        total = torch.zeros((), device=device)
        for rows in torch.randperm(len(images), generator=random).tensor_split(batches):
            batch = to_input(_shifted(images.index_select(0, rows).to(device), training.shift, random))
            with torch.autocast(device.type, torch.bfloat16, enabled=training.precision == "bfloat16"):
                logits = module(batch)[:, 0]
            loss = binary_cross_entropy_with_logits(logits.float(), labels[rows].to(device))
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()
            total += loss.detach() * len(rows)
        epoch = Epoch(total.item() / len(images), *_evaluate(module, validation, device))
        if not math.isfinite(epoch.val_loss):
            raise CemapError("A main network's training diverged. Lower training.learning_rate.")
        if all(epoch.val_loss < earlier.val_loss for earlier in history):
            best = copy.deepcopy(module.state_dict())
        history.append(epoch)
        on_epoch()
    module.load_state_dict(best)
    return module.cpu(), history


def to_input(images: Tensor) -> Tensor:
    """What `ImageInput` does by default, for bytes (n, height, width, 3) that are already a tensor."""
    return images.permute(0, 3, 1, 2).float().div_(127.5).sub_(1)


def _shifted(images: Tensor, limit: int, random: torch.Generator) -> Tensor:
    """Moves a batch by one random offset, repeating the edge pixels."""
    size = images.shape[1]
    offsets = torch.randint(-limit, limit + 1, (2, 1), generator=random)
    rows, columns = (torch.arange(size) + offsets).clamp(0, size - 1).to(images.device)
    values = (3 * columns[:, None] + torch.arange(3, device=images.device)).flatten()
    return images.index_select(1, rows).flatten(2).gather(2, values.expand(len(images), size, -1)).view_as(images)


@torch.no_grad()
def _evaluate(module: nn.Module, examples: LabelledImages, device: torch.device) -> tuple[float, float]:
    module.eval()
    images, labels = map(torch.from_numpy, examples)
    logits = torch.cat([module(to_input(batch.to(device)))[:, 0].cpu() for batch in images.split(BATCH_SIZE)])
    return binary_cross_entropy_with_logits(logits, labels.float()).item(), (
        (logits > 0) == labels
    ).float().mean().item()
