import torch

from cemap.mapping.batches import Batch
from cemap.mapping.blueprints import NODES, cell_stack
from cemap.mapping.darts import first_order_gradient, search_cells, second_order_gradient
from cemap.mapping.population import Population
from cemap.mapping.protocol import Protocol


def parity(members, n, seed, dtype=torch.float32):
    inputs = torch.randn(members, n, 2, generator=torch.Generator().manual_seed(seed), dtype=dtype)
    return Batch(inputs, (inputs[:, :, 0] * inputs[:, :, 1] > 0).to(dtype))


def test_the_second_order_gradient_is_autograds_exact_one():
    supernet = Population(cell_stack([6, 4]), 2, [1, 2], torch.device("cpu"))
    supernet.weights = supernet.weights.detach().double().requires_grad_()
    alpha = torch.randn(2, NODES, 8, dtype=torch.float64, generator=torch.Generator().manual_seed(0)).requires_grad_()
    train, validation, rate = parity(2, 16, 0, torch.float64), parity(2, 16, 1, torch.float64), 0.3
    masks = supernet.noise.get_state()

    def loss(weights, batch):
        return batch.losses(supernet.forward(batch.inputs, weights, alpha.softmax(2), training=True, track=False)).sum()

    (step,) = torch.autograd.grad(loss(supernet.weights, train), supernet.weights, create_graph=True)
    (exact,) = torch.autograd.grad(loss(supernet.weights - rate * step, validation), alpha)
    supernet.noise.set_state(masks)
    estimate = second_order_gradient(supernet, alpha, train, validation, rate, distance=1e-6)
    torch.testing.assert_close(estimate, exact, atol=1e-7, rtol=0)
    assert (first_order_gradient(supernet, alpha, validation) - exact).abs().max() > 1e-4


def test_the_search_picks_a_nonlinearity_for_a_concept_that_needs_one():
    protocol = Protocol(search_widths=(16,), search_epochs=12, learning_rate=0.01, architecture_learning_rate=0.01)
    cells, curves = search_cells(parity(3, 320, 0), parity(3, 128, 1), [1, 2, 3], 1, protocol)
    assert all(len(cell) == 4 and {"relu", "leaky_relu"} & set(cell) for cell in cells)
    assert all(min(curve.validation) < 0.4 for curve in curves)
