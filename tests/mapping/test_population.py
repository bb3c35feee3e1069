"""Stacked members against plain torch.nn networks."""

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from cemap.mapping.batches import Batch
from cemap.mapping.blueprints import BASELINES, NODES, Slot, cell_stack, manual_stack
from cemap.mapping.fitting import EarlyStopping, descend, evaluate, fit
from cemap.mapping.operations import OPERATIONS
from cemap.mapping.population import Population
from cemap.mapping.protocol import Protocol

CPU = torch.device("cpu")


def random_batch(members, n, width, seed):
    random = torch.Generator().manual_seed(seed)
    inputs = torch.randn(members, n, width, generator=random)
    return Batch(inputs, (inputs[:, :, 0] + torch.randn(members, n, generator=random) > 0).float())


def test_the_operations_and_cell_are_the_papers():
    assert len(set(OPERATIONS)) == 8
    assert [slot.filler for slot in cell_stack([8, 8])] == ["dense", 0, 1, 2, 3, "dense", 0, 1, 2, 3, "dense"]


def test_members_with_different_cells_train_as_plain_networks_do():
    cells = [("relu", "batch_norm", "dense", "skip"), ("layer_norm", "leaky_relu", "batch_norm", "dense")]
    population = Population(cell_stack([6, 5]), 4, [1, 2], CPU, cells)
    plain = [population.export(member)[1].train() for member in range(2)]
    # Plain descent: Adam would blow up the rounding error in a gradient that is truly zero.
    optimisers = [torch.optim.SGD(network.parameters(), 0.1) for network in plain]
    stacked = torch.optim.SGD([population.weights], 0.1)
    for step in range(6):
        batch = random_batch(2, 16, 4, step)
        losses = descend(population, stacked, batch)
        for member, (network, optimiser) in enumerate(zip(plain, optimisers, strict=True)):
            loss = binary_cross_entropy_with_logits(network(batch.inputs[member])[:, 0], batch.labels[member])
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            assert losses[member].item() == pytest.approx(loss.item(), abs=1e-5)
    for member, network in enumerate(plain):
        x = batch.inputs[member]
        torch.testing.assert_close(population.export(member)[1](x), network.eval()(x), atol=1e-4, rtol=0)


@pytest.mark.parametrize("training", [False, True])
def test_a_mixed_node_is_the_weighted_sum_of_the_plain_operations(training):
    slots = (Slot(0, 5), Slot("dense", 1))
    x = random_batch(1, 12, 5, 0).inputs
    mix = torch.rand(1, NODES, 8, generator=torch.Generator().manual_seed(0))
    if training:
        mix[:, :, [OPERATIONS.index("dropout"), OPERATIONS.index("gaussian_dropout")]] = 0
    supernet = Population(slots, 5, [7], CPU)
    chains = [Population(slots, 5, [7], CPU, [(op,) * NODES]).export(0)[1].train(training) for op in OPERATIONS]
    expected = chains[0][1](sum(share * chain[0](x[0]) for share, chain in zip(mix[0, 0], chains, strict=True)))
    torch.testing.assert_close(supernet.forward(x, supernet.weights, mix, training=training)[0], expected[:, 0])


@pytest.mark.parametrize("operation", ["dropout", "gaussian_dropout"])
def test_dropout_is_active_in_training_only(operation):
    population = Population([Slot(operation, 1), Slot("dense", 1)], 1, [0], CPU)
    identity = torch.tensor([[1.0, 0.0]])
    ones = torch.ones(1, 50_000, 1)
    noisy = population.forward(ones, identity, training=True)
    assert noisy.mean().item() == pytest.approx(1, abs=0.02)
    assert noisy.var().item() == pytest.approx(0.3 / 0.7, abs=0.02)
    assert population.forward(ones, identity, training=False).eq(1).all()


def test_the_baselines_have_the_stated_layers():
    layers, _ = Population(manual_stack(BASELINES["c"], 10), 10, [0], CPU).export(0)
    assert [(layer.operation, layer.width) for layer in layers] == [
        ("dense", 64), ("relu", 64), ("dropout", 64), ("dense", 32), ("relu", 32), ("dense", 1),
    ]  # fmt: skip


def test_each_member_ends_at_its_own_best_epoch():
    cells = [("batch_norm", "relu", "dense", "relu")] * 3
    population = Population(cell_stack([32]), 20, [1, 2, 3], CPU, cells)
    train, validation = random_batch(3, 65, 20, 0), random_batch(3, 40, 20, 1)
    curves = fit(population, train, validation, [1, 2, 3], Protocol(epochs=60, patience=4, learning_rate=0.01))
    assert [curve.epochs_since_best() for curve in curves] == [4, 4, 4]
    assert evaluate(population, validation).tolist() == pytest.approx([min(curve.validation) for curve in curves])


def test_a_stopped_member_stays_stopped():
    stopping = EarlyStopping(members=2, patience=1)
    epochs = [[1.0, 1.0], [2.0, 0.5], [0.1, 0.4]]
    assert [stopping.record(torch.zeros(2), torch.tensor(losses)) for losses in epochs] == [[0, 1], [1], [1]]
