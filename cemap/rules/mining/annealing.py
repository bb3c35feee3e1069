"""Trees whose conditions are fitted all at once, as starting points that growing a leaf at a time would not reach.

Soft trees of random shapes train side by side by gradient descent, while their forks harden. Their conditions weigh
every variable, and are left to be thinned and rounded.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from cemap.rules.conditions import Threshold, Variables
from cemap.rules.mining.forks import Fork, Tree

TREES, STEPS, BATCH = 32, 600, 256
RATE, FINAL_HARDNESS = 0.15, 30

Route = tuple[tuple[int, bool], ...]  # the forks on the way to a leaf, and the answer at each


def annealed(states: Variables, actions: np.ndarray, names: Sequence[str], leaves: int, seed: int) -> list[Tree]:
    names = [name for name in names if states[name].std() > 0]
    if len(names) < 2 or leaves < 3:
        return []
    columns = np.stack([states[name] for name in names], 1)
    mean, spread = columns.mean(0), columns.std(0)
    variances, axes = np.linalg.eigh(np.corrcoef(columns.T))
    whitening = axes / np.sqrt(np.maximum(variances, 1e-3)) / spread[:, None]
    random = np.random.default_rng(seed)
    shapes = [_shape(leaves, random) for _ in range(TREES)]
    weights, choices = _train(
        np.column_stack([(columns - mean) @ whitening, np.ones(len(columns))]), actions, shapes, random
    )

    def tree(number: int, route: Route = ()) -> Tree:
        shape = shapes[number]
        if route in shape:
            return int(choices[number, shape.index(route)])
        fork = next(each[len(route)][0] for each in shape if each[: len(route)] == route)
        raw = whitening @ weights[number, fork, :-1]
        condition = Threshold(tuple(zip(names, map(float, raw), strict=True)), raw @ mean - weights[number, fork, -1])
        return Fork(condition, tree(number, (*route, (fork, False))), tree(number, (*route, (fork, True))))

    return [tree(number) for number in range(TREES)]


def _shape(leaves: int, random: np.random.Generator) -> list[Route]:
    routes: list[Route] = [()]
    for fork in range(leaves - 1):
        route = routes.pop(random.integers(len(routes)))
        routes += [(*route, (fork, False)), (*route, (fork, True))]
    return routes


def _train(
    design: np.ndarray, actions: np.ndarray, shapes: Sequence[Sequence[Route]], random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The forks' weights, (trees, forks, columns), and the leaves' actions, (trees, leaves)."""
    leaves = len(shapes[0])
    on_route = torch.zeros(TREES, leaves, 2, leaves - 1)
    for number, shape in enumerate(shapes):
        for leaf, route in enumerate(shape):
            for fork, answer in route:
                on_route[number, leaf, int(answer), fork] = 1
    inputs, targets = torch.tensor(design, dtype=torch.float32), torch.tensor(actions)
    weights, leanings = (
        torch.tensor(random.normal(0, 0.5, size), dtype=torch.float32, requires_grad=True)
        for size in ((TREES, leaves - 1, design.shape[1]), (TREES, leaves, actions.max() + 1))
    )
    optimiser = torch.optim.Adam([weights, leanings], betas=(0.9, 0.99))
    for step in range(STEPS):
        optimiser.param_groups[0]["lr"] = RATE * (1 - step / STEPS)
        rows = torch.from_numpy(random.integers(len(inputs), size=BATCH))
        sums = weights @ inputs[rows].T * FINAL_HARDNESS ** ((step / STEPS) ** 2)
        yes = functional.logsigmoid(sums)
        reach = (on_route.flatten(2) @ torch.cat([yes - sums, yes], 1)).clamp_min(-30).exp()
        right = (leanings.softmax(2)[:, :, targets[rows]] * reach).sum(1)
        optimiser.zero_grad()
        (-(right + 1e-6).sqrt().mean(1).sum()).backward()  # between the log loss and a count of mistakes
        optimiser.step()
    return weights.detach().double().numpy(), leanings.argmax(2).numpy()
