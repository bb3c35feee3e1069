"""DARTS-CM: differentiable search for a mapper's cell.

Rodrigues, Krippahl, Knorr and Gonçalves, "Towards Explaining Actions of Learning Agents", after Liu, Simonyan and
Yang's DARTS. Each node computes a softmax-weighted sum of all the operations. Steps alternate: the architecture
weights (alpha, shared by the cells) descend the validation loss, then the model weights descend the training loss.
The learned cell has each node's heaviest operation at the epoch with the least validation loss.
"""

from collections.abc import Sequence
from itertools import chain, count

import torch
from torch import Tensor

from cemap.mapping.batches import Batch
from cemap.mapping.blueprints import NODES, cell_stack
from cemap.mapping.fitting import Curves, EarlyStopping, descend, evaluate
from cemap.mapping.operations import OPERATIONS
from cemap.mapping.population import Cell, Population
from cemap.mapping.protocol import Protocol

ARCHITECTURE_BETAS = (0.5, 0.999)
PROBE_DISTANCE = 0.01  # how far the weights move for the finite difference


def search_cells(
    train: Batch, validation: Batch, seeds: Sequence[int], order: int, protocol: Protocol
) -> tuple[list[Cell], list[Curves]]:
    """One search for each member of the batches."""
    device = train.inputs.device
    supernet = Population(cell_stack(protocol.search_widths), train.inputs.shape[2], seeds, device)
    alpha = torch.zeros(len(seeds), NODES, len(OPERATIONS), device=device, requires_grad=True)
    model = torch.optim.Adam([supernet.weights], protocol.learning_rate, fused=True)
    architecture = torch.optim.Adam([alpha], protocol.architecture_learning_rate, ARCHITECTURE_BETAS, fused=True)
    generators = [torch.Generator().manual_seed(seed) for seed in seeds]
    held_out = chain.from_iterable(validation.shuffled(protocol.batch_size, generators) for _ in count())
    stopping = EarlyStopping(len(seeds), protocol.search_patience)
    best = alpha.detach().clone()
    for _ in range(protocol.search_epochs):
        losses = []
        for batch in train.shuffled(protocol.batch_size, generators):
            if order == 1:
                alpha.grad = first_order_gradient(supernet, alpha, next(held_out))
            else:
                alpha.grad = second_order_gradient(supernet, alpha, batch, next(held_out), protocol.learning_rate)
            architecture.step()
            mix = alpha.detach().softmax(dim=2)
            losses.append(descend(supernet, model, batch, mix))
        improved = stopping.record(torch.stack(losses).mean(dim=0), evaluate(supernet, validation, mix))
        best[improved] = alpha.detach()[improved]
        if not stopping.running:
            break
    return [tuple(OPERATIONS[index] for index in row) for row in best.argmax(dim=2).tolist()], stopping.curves


def first_order_gradient(supernet: Population, alpha: Tensor, validation: Batch) -> Tensor:
    return torch.autograd.grad(_loss(supernet, supernet.weights.detach(), alpha, validation), alpha)[0]


def second_order_gradient(
    supernet: Population, alpha: Tensor, train: Batch, validation: Batch, rate: float, distance: float = PROBE_DISTANCE
) -> Tensor:
    """The gradient in alpha of the validation loss, after one step of size `rate` down the training loss."""
    weights = supernet.weights
    noise = supernet.noise.get_state()
    (step,) = torch.autograd.grad(_loss(supernet, weights, alpha.detach(), train), weights)
    ahead = (weights.detach() - rate * step).requires_grad_()
    direct, direction = torch.autograd.grad(_loss(supernet, ahead, alpha, validation), (alpha, ahead))
    unused_noise = supernet.noise.get_state()

    def train_gradient(at: Tensor) -> Tensor:
        # The step's own dropout masks: with fresh ones the difference would measure noise.
        supernet.noise.set_state(noise)
        return torch.autograd.grad(_loss(supernet, at, alpha, train), alpha)[0]

    epsilon = distance / direction.norm(dim=1, keepdim=True).clamp(min=1e-12)
    nudge = epsilon * direction
    difference = train_gradient(weights.detach() + nudge) - train_gradient(weights.detach() - nudge)
    supernet.noise.set_state(unused_noise)
    return direct - rate * difference / (2 * epsilon[:, :, None])


def _loss(supernet: Population, weights: Tensor, alpha: Tensor, batch: Batch) -> Tensor:
    """Summed over the members, which leaves each one its own gradient."""
    return batch.losses(supernet.forward(batch.inputs, weights, alpha.softmax(dim=2), training=True, track=False)).sum()
