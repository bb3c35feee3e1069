"""The paper's protocol as one would usually write it: torch.nn modules and fused Adam, one model at a time."""

import copy
import itertools
from collections.abc import Callable, Iterator, Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.mapping.blueprints import Baseline
from cemap.mapping.config import SearchConfig
from cemap.mapping.operations import PRIMITIVES, build_operation

Data = tuple[Tensor, Tensor]


def operation(name: str, width: int) -> nn.Module:
    return build_operation(name, width, width)[0]


class Mixed(nn.Module):
    def __init__(self, width: int, alpha: Tensor) -> None:
        super().__init__()
        self.operations = nn.ModuleList(operation(name, width) for name in PRIMITIVES)
        self.alpha = [alpha]  # in a list, so that it is not one of the model's parameters

    def forward(self, x: Tensor) -> Tensor:
        return sum(share * op(x) for share, op in zip(self.alpha[0].softmax(0), self.operations, strict=True))


def stack(inputs: int, widths: list[int], node: Callable[[int, int], nn.Module]) -> nn.Sequential:
    layers = []
    for width in widths:
        layers += [nn.Linear(inputs, width), *(node(index, width) for index in range(4))]
        inputs = width
    return nn.Sequential(*layers, nn.Linear(inputs, 1))


def cell_stack(inputs: int, widths: list[int], cell: Sequence[str]) -> nn.Sequential:
    return stack(inputs, widths, lambda node, width: operation(cell[node], width))


def manual(inputs: int, baseline: Baseline) -> nn.Sequential:
    layers = []
    for layer in baseline:
        layers += [operation("dropout", inputs)] if layer == "dropout" else [nn.Linear(inputs, layer), nn.ReLU()]
        inputs = inputs if layer == "dropout" else layer
    return nn.Sequential(*layers, nn.Linear(inputs, 1))


def loss(model: nn.Module, data: Data) -> Tensor:
    return binary_cross_entropy_with_logits(model(data[0])[:, 0], data[1])


def batches(data: Data, size: int) -> Iterator[Data]:
    return ((data[0][rows], data[1][rows]) for rows in torch.randperm(len(data[0])).split(size))


def train(model, data, config, epochs, patience, snapshot, before_step=None):
    """Returns the snapshot from the epoch with the least validation loss."""
    optimiser = torch.optim.Adam(model.parameters(), config.learning_rate, fused=True)
    least, waited, best = torch.inf, 0, None
    for _ in range(epochs):
        model.train()
        for batch in batches(data["train"], config.batch_size):
            if before_step:
                before_step(batch)
            optimiser.zero_grad()
            loss(model, batch).backward()
            optimiser.step()
        with torch.no_grad():
            current = loss(model.eval(), data["validation"]).item()
        least, waited, best = (current, 0, snapshot()) if current < least else (least, waited + 1, best)
        if waited == patience:
            break
    return best


def search(data: dict[str, Data], config: SearchConfig) -> list[str]:
    """Second-order DARTS."""
    alphas = [torch.zeros(len(PRIMITIVES), requires_grad=True) for _ in range(4)]
    model, moved = (
        stack(data["train"][0].shape[1], config.search_widths, lambda node, width: Mixed(width, alphas[node]))
        for _ in range(2)
    )
    weights, moved_weights, rate = list(model.parameters()), list(moved.parameters()), config.learning_rate
    optimiser = torch.optim.Adam(alphas, config.architecture_learning_rate, (0.5, 0.999), fused=True)
    held_out = itertools.chain.from_iterable(batches(data["validation"], config.batch_size) for _ in itertools.count())

    @torch.no_grad()
    def move(direction, distance):
        for target, weight, step in zip(moved_weights, weights, direction, strict=True):
            torch.add(weight, step, alpha=distance, out=target)

    def update_alphas(batch: Data) -> None:
        move(torch.autograd.grad(loss(model, batch), weights), -rate)
        gradients = torch.autograd.grad(loss(moved, next(held_out)), alphas + moved_weights)
        direction = gradients[4:]
        epsilon = 0.01 / max(nn.utils.get_total_norm(direction).item(), 1e-12)
        masks, sides = torch.get_rng_state(), []
        for sign in (1, -1):
            move(direction, sign * epsilon)
            torch.set_rng_state(masks)
            sides.append(torch.autograd.grad(loss(moved, batch), alphas))
        for alpha, direct, above, below in zip(alphas, gradients[:4], *sides, strict=True):
            alpha.grad = direct - rate * (above - below) / (2 * epsilon)
        optimiser.step()

    def cell() -> list[str]:
        return [PRIMITIVES[alpha.argmax()] for alpha in alphas]

    return train(model, data, config, config.search_epochs, config.search_patience, cell, update_alphas)


def fit(model: nn.Module, data: dict[str, Data], config: SearchConfig) -> float:
    best = train(model, data, config, config.epochs, config.patience, lambda: copy.deepcopy(model.state_dict()))
    model.load_state_dict(best)
    with torch.no_grad():
        return loss(model.eval(), data["test"]).item()


def run_trial(data: dict[str, Data], config: SearchConfig, seed: int) -> list[float]:
    """The test loss of each stack of the learned cell, and of each baseline."""
    torch.manual_seed(seed)
    inputs, cell = data["train"][0].shape[1], search(data, config)
    models = [cell_stack(inputs, [width] * depth, cell) for depth, width in config.stack_widths.items()]
    models += [manual(inputs, baseline) for baseline in config.baselines.values()]
    return [fit(model, data, config) for model in models]
