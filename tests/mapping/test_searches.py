import math
import random
from itertools import count

import pytest
import torch

from cemap.mapping.blueprints import cell_stack
from cemap.mapping.cells import parse_cell, show_cell
from cemap.mapping.config import SearchConfig
from cemap.mapping.engine.population import Population
from cemap.mapping.search.darts import second_order_gradient, through_softmax
from cemap.mapping.search.methods import search_cells
from cemap.mapping.search.xnas import Xnas
from tests.mapping.plain import FLOAT64, PlainMember, batch, examples

SEARCHES = ["first_order", "second_order", "xnas", "random"]


@pytest.mark.usefixtures("each_pass")
@pytest.mark.parametrize("settings", [{}, {"operations": "composite"}, {"topology": "dag", "nodes": 3}], ids=str)
def test_both_orders_of_gradient_are_autograds_exact_ones(settings):
    """In float64, with the dropout masks frozen: the first to 1e-10, and the second, a finite difference, to 1e-7."""
    space, rate = SearchConfig(**settings).space, 0.3
    supernet = Population(cell_stack(space, [6, 4], 3), [1, 2], FLOAT64)
    alpha = torch.randn(2, len(space.edges), len(space.operations), generator=torch.Generator().manual_seed(0)).double()
    mix, train, validation = alpha.softmax(2), batch(2, 16, 3, 0), batch(2, 16, 3, 1)
    first = through_softmax(supernet.probe(validation, 1, mix, supernet.parameters), mix)
    scratch = supernet.parameters.blank()
    second = through_softmax(second_order_gradient(supernet, mix, train, validation, count(), rate, scratch, 1e-6), mix)
    for member in range(2):
        plain, own = PlainMember(supernet, member), alpha[member].clone().requires_grad_()
        (exact,) = torch.autograd.grad(plain.loss(validation, 1, own.softmax(1)), own)
        torch.testing.assert_close(first[member], exact, atol=1e-10, rtol=0)
        weights = dict(plain.named_parameters())
        step = torch.autograd.grad(plain.loss(train, 0, own.softmax(1)), list(weights.values()), create_graph=True)
        ahead = {name: weight - rate * slope for (name, weight), slope in zip(weights.items(), step, strict=True)}
        (exact,) = torch.autograd.grad(plain.loss(validation, 1, own.softmax(1), ahead), own)
        torch.testing.assert_close(second[member], exact, atol=1e-7, rtol=0)
        assert (first[member] - exact).abs().max() > 1e-5


def test_xnas_follows_its_definition():
    n, total, bound, draw = 4, 60, 0.5, random.Random(0)
    xnas, v = Xnas(torch.full((1, 1, n), 1 / n).double(), total, bound), [1.0] * n
    rate = math.sqrt(2 * math.log(n) / (total * bound**2))
    alive = []
    for t in range(1, total + 1):
        rewards = [draw.gauss(mean, 0.5) for mean in (0.4, 0.1, 0, -0.6)]
        v = [weight * math.exp(rate * max(-bound, min(bound, r))) for weight, r in zip(v, rewards, strict=True)]
        v = [0 if weight < max(v) * math.exp(-2 * rate * bound * (total - t)) else weight for weight in v]
        xnas.reward(torch.tensor([[rewards]], dtype=torch.float64))
        assert xnas.mix.flatten().tolist() == pytest.approx([weight / sum(v) for weight in v], rel=1e-9, abs=0)
        alive.append(sum(map(bool, v)))
    assert (alive[0], alive[-1], set(alive)) == (4, 1, {1, 2, 3, 4})


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_picks_a_nonlinearity_for_a_concept_that_needs_one(search):
    config = SearchConfig(search_widths=(16,), search_epochs=15, learning_rate=0.01, architecture_learning_rate=0.01)
    found = search_cells(search, examples(3, 640, 2, 0), examples(3, 256, 2, 1), [1, 2, 3], config)
    assert all(len(cell) == 4 and {"relu", "leaky_relu"} & {edge.operation for edge in cell} for cell, _ in found)
    assert all(min(curves.validation) < 0.55 for _, curves in found)


@pytest.mark.parametrize("search", SEARCHES)
def test_a_search_does_not_depend_on_those_beside_it(search):
    config = SearchConfig(search_widths=(4,), search_epochs=12, search_patience=1, learning_rate=0.03)
    train, validation = examples(4, 64, 3, 0), examples(4, 40, 3, 1)
    together = search_cells(search, train, validation, range(4), config)
    assert len({len(curves.train) for _, curves in together}) > 1
    for member, (cell, curves) in enumerate(together):
        ((own, own_curves),) = search_cells(
            search, train.subset([member]), validation.subset([member]), [member], config
        )
        assert (own, own_curves.validation) == (cell, pytest.approx(curves.validation, abs=1e-5))


def test_a_dag_node_keeps_the_node_before_it_and_its_strongest_shortcut():
    space = SearchConfig(topology="dag", nodes=3, operations="reduced").space
    strengths = torch.zeros(6, 4)
    for edge, operation, strength in [(0, 3, 0.4), (1, 1, 0.3), (2, 2, 0.3), (3, 0, 0.5), (4, 3, 0.9), (5, 1, 0.3)]:
        strengths[edge, operation] = strength
    cell = space.strongest(strengths)
    assert show_cell(cell) == "0-1:dense 0-2:dropout 1-2:batch_norm 1-3:dense 2-3:dropout"
    assert parse_cell(show_cell(cell)) == cell
