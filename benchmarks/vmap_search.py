"""The paper's protocol as an expert in PyTorch would write it: `torch.func.vmap` over stacked modules, and fused Adam.

vmap needs one architecture, so stacks are grouped by their cell. A model with a cell of its own trains in the plain
loop, which is quicker for one. Stacked models train until the last of them stops.
"""

import copy
import itertools
from collections import defaultdict
from collections.abc import Iterator

import plain_search as plain
import torch
from plain_search import Data
from torch import Tensor, nn
from torch.func import functional_call, stack_module_state, vmap
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.mapping.config import SearchConfig
from cemap.mapping.operations import PRIMITIVES


class Stacked:
    def __init__(self, models: list[nn.Module]) -> None:
        self.model, (self.weights, self.buffers) = models[0], stack_module_state(models)
        self.mixed = [module for module in self.model.modules() if isinstance(module, plain.Mixed)]
        self.alphas = torch.zeros(len(models), 4, len(PRIMITIVES), requires_grad=bool(self.mixed))

    def losses(self, data: Data, weights=None, buffers=None) -> Tensor:
        def one(weights, buffers, alphas, x):
            for module, alpha in zip(self.mixed, itertools.cycle(alphas.unbind())):
                module.alpha = [alpha]
            return functional_call(self.model, (weights, buffers), x)[:, 0]

        logits = vmap(one, randomness="different")(
            weights or self.weights, buffers or self.buffers, self.alphas, data[0]
        )
        return binary_cross_entropy_with_logits(logits, data[1], reduction="none").mean(dim=1)


def batches(data: Data, size: int) -> Iterator[Data]:
    members = torch.arange(len(data[1]))[:, None]
    return (
        (data[0][members, rows], data[1][members, rows]) for rows in torch.rand_like(data[1]).argsort().split(size, 1)
    )


def train(stacked: Stacked, data: dict[str, Data], config, epochs, patience, before_step=None) -> None:
    """Leaves each model as it was at its best epoch."""
    optimiser = torch.optim.Adam(stacked.weights.values(), config.learning_rate, fused=True)
    state = [*stacked.weights.values(), *stacked.buffers.values(), stacked.alphas]
    best = [each.detach().clone() for each in state]
    least, waited = torch.full((len(stacked.alphas),), torch.inf), torch.zeros(len(stacked.alphas))
    for _ in range(epochs):
        stacked.model.train()
        for batch in batches(data["train"], config.batch_size):
            if before_step:
                before_step(batch)
            optimiser.zero_grad()
            stacked.losses(batch).sum().backward(inputs=list(stacked.weights.values()))
            optimiser.step()
        stacked.model.eval()
        with torch.no_grad():
            current = stacked.losses(data["validation"])
            better = (current < least) & (waited < patience)
            least, waited = current.where(better, least), (waited + 1) * ~better
            for kept, now in zip(best, state, strict=True):
                kept[better] = now[better]
        if (waited >= patience).all():
            break
    for kept, now in zip(best, state, strict=True):
        now.data.copy_(kept)


def search(data: dict[str, Data], config: SearchConfig) -> list[tuple[str, ...]]:
    """Second-order DARTS."""
    members, _, inputs = data["train"][0].shape
    stacked = Stacked(
        [plain.stack(inputs, config.search_widths, lambda _, width: plain.Mixed(width, None)) for _ in range(members)]
    )
    alphas, weights, rate = stacked.alphas, list(stacked.weights.values()), config.learning_rate
    moved, buffers = copy.deepcopy((stacked.weights, stacked.buffers))
    optimiser = torch.optim.Adam([alphas], config.architecture_learning_rate, (0.5, 0.999), fused=True)
    held_out = itertools.chain.from_iterable(batches(data["validation"], config.batch_size) for _ in itertools.count())

    @torch.no_grad()
    def move(direction, distances):
        for target, weight, step in zip(moved.values(), weights, direction, strict=True):
            torch.addcmul(weight, step, distances.view(-1, *[1] * (step.ndim - 1)), out=target)

    def update_alphas(batch: Data) -> None:
        move(torch.autograd.grad(stacked.losses(batch).sum(), weights), torch.tensor(-rate))
        loss = stacked.losses(next(held_out), moved, buffers).sum()
        direct, *direction = torch.autograd.grad(loss, [alphas, *moved.values()])
        epsilon = 0.01 / torch.cat([each.flatten(1) for each in direction], dim=1).norm(dim=1).clamp(min=1e-12)
        masks, sides = torch.get_rng_state(), []
        for sign in (1, -1):
            move(direction, sign * epsilon)
            torch.set_rng_state(masks)
            sides += torch.autograd.grad(stacked.losses(batch, moved, buffers).sum(), alphas)
        alphas.grad = direct - rate * (sides[0] - sides[1]) / (2 * epsilon[:, None, None])
        optimiser.step()

    train(stacked, data, config, config.search_epochs, config.search_patience, update_alphas)
    return [tuple(PRIMITIVES[choice] for choice in cell) for cell in alphas.argmax(dim=2).tolist()]


def fit(models: list[nn.Module], members: list[dict[str, Data]], config: SearchConfig) -> list[float]:
    if len(models) == 1:
        return [plain.fit(models[0], members[0], config)]
    stacked, data = Stacked(models), joined(members)
    train(stacked, data, config, config.epochs, config.patience)
    with torch.no_grad():
        return stacked.losses(data["test"]).tolist()


def joined(members: list[dict[str, Data]]) -> dict[str, Data]:
    return {part: tuple(torch.stack([each[part][n] for each in members]) for n in range(2)) for part in members[0]}


def run_trials(members: list[dict[str, Data]], config: SearchConfig) -> list[float]:
    """The test loss of each stack of each learned cell, and of each baseline."""
    torch.manual_seed(0)
    inputs, by_cell, losses = members[0]["train"][0].shape[1], defaultdict(list), []
    for cell, member in zip(search(joined(members), config), members, strict=True):
        by_cell[cell].append(member)
    for (cell, group), (depth, width) in itertools.product(by_cell.items(), config.stack_widths.items()):
        losses += fit([plain.cell_stack(inputs, [width] * depth, cell) for _ in group], group, config)
    for baseline in config.baselines.values():
        losses += fit([plain.manual(inputs, baseline) for _ in members], members, config)
    return losses
