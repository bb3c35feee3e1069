"""Stacked members against plain torch.nn networks."""

import pytest
import torch

from cemap.mapping.blueprints import BASELINES, cell_stack, manual_stack
from cemap.mapping.config import SearchConfig
from cemap.mapping.engine.adam import Adam
from cemap.mapping.engine.noise import Noise
from cemap.mapping.engine.population import Population
from cemap.mapping.examples import MemberExamples, losses
from cemap.mapping.training import evaluate, train_population
from tests.mapping.plain import FLOAT64, PlainMember, batch, examples

SPACES = {
    "paper": SearchConfig().space,
    "reduced": SearchConfig(operations="reduced", nodes=6).space,
    "composite": SearchConfig(operations="composite").space,
    "dag": SearchConfig(topology="dag").space,
}


def stacks(space, seeds, inputs=5):
    return Population(cell_stack(space, [6, 4], inputs), seeds, FLOAT64, [space.sample(seed) for seed in seeds])


POPULATIONS = {
    **{name: lambda space=space: stacks(space, range(6)) for name, space in SPACES.items()},
    **{name: lambda b=b: Population(manual_stack(b, 5), [1, 2], FLOAT64, [(), ()]) for name, b in BASELINES.items()},
    "dropout first": lambda: Population(manual_stack(("dropout", 3), 5), [1], FLOAT64, [()]),
}


@pytest.mark.usefixtures("each_pass")
@pytest.mark.parametrize("name", POPULATIONS)
def test_members_match_plain_networks_with_torch_adam_step_for_step(name):
    population = POPULATIONS[name]()
    members = len(population.cells)
    plain = [PlainMember(population, member) for member in range(members)]
    optimisers = [torch.optim.Adam(network.parameters(), 0.01) for network in plain]
    stacked = Adam(population.parameters.matrix, 0.01)
    for step in range(8):
        examples = batch(members, 16, 5, step)
        found = losses(population.learn(examples, step), examples.labels)
        stacked.step(population.parameters.matrix, population.gradients.matrix)
        for member, (network, optimiser) in enumerate(zip(plain, optimisers, strict=True)):
            loss = network.loss(examples, step)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            assert found[member].item() == pytest.approx(loss.item(), abs=1e-7)
    for member, network in enumerate(plain):
        expected = network.eval()(examples.inputs[member])
        torch.testing.assert_close(population.logits(examples.inputs)[member], expected, atol=1e-6, rtol=0)
        torch.testing.assert_close(
            population.export(member)(examples.inputs[member])[:, 0], expected, atol=1e-6, rtol=0
        )


@pytest.mark.parametrize("name", SPACES)
def test_a_member_trains_the_same_alone_as_among_others_that_stop_before_it(name):
    seeds, config = [3, 4, 5, 6], SearchConfig(learning_rate=0.03)
    train, validation = examples(4, 65, 5, 0), examples(4, 30, 5, 1)
    together = stacks(SPACES[name], seeds)
    curves = train_population(together, train, validation, config, 40, 3).curves
    assert len({len(each.validation) for each in curves}) > 1
    assert [each.epochs_since_best() for each in curves] == [3] * 4
    assert evaluate(together, validation).tolist() == pytest.approx([min(each.validation) for each in curves])
    for member, seed in enumerate(seeds):
        alone = stacks(SPACES[name], [seed])
        (found,) = train_population(alone, train.subset([member]), validation.subset([member]), config, 40, 3).curves
        assert found.validation == pytest.approx(curves[member].validation, abs=1e-5)


@pytest.mark.usefixtures("each_pass")
def test_a_member_that_diverges_harms_no_other():
    train, validation = examples(2, 40, 5, 0), examples(2, 20, 5, 1)
    spoilt = MemberExamples(train.table.index_fill(0, train.rows[1], torch.nan), train.rows, train.labels)
    clean, mixed = (
        train_population(stacks(SPACES["paper"], [1, 2]), each, validation, SearchConfig(), 5, 2).curves
        for each in (train, spoilt)
    )
    assert mixed[0].validation == pytest.approx(clean[0].validation, abs=1e-6)
    assert len(mixed[1].validation) == 3


def test_finished_members_are_no_longer_computed(monkeypatch):
    computed, learn = [], Population.learn
    monkeypatch.setattr(Population, "learn", lambda self, *a: computed.append(len(self.cells)) or learn(self, *a))
    population = stacks(SPACES["paper"], range(5))
    outcome = train_population(
        population, examples(5, 32, 5, 0), examples(5, 9, 5, 1), SearchConfig(learning_rate=0.05), 99, 2
    )
    assert sum(computed) == sum(len(each.train) for each in outcome.curves) < 5 * len(computed)


@pytest.mark.parametrize("kind", ["dropout", "gaussian_dropout"])
def test_masks_have_the_statistics_of_dropout_and_differ_by_step_slot_and_member(kind):
    noise, like = Noise([1, 2]), torch.zeros(32, 2, 16)
    masks = torch.cat([noise.masks(kind, like, step, 0) for step in range(2000)])
    torch.testing.assert_close(masks.mean(dim=0), torch.ones(2, 16), atol=0.02, rtol=0)
    assert masks.var().item() == pytest.approx(0.3 / 0.7, abs=0.02)
    assert (masks == 0).float().mean().item() == pytest.approx(0.3 if kind == "dropout" else 0, abs=0.01)
    first = noise.masks(kind, like, 0, 0)
    others = [noise.masks(kind, like, 1, 0), noise.masks(kind, like, 0, 1), first.flip(1)]
    assert all(abs(torch.corrcoef(torch.stack([first.flatten(), other.flatten()]))[0, 1]) < 0.15 for other in others)


def test_the_blueprints_are_the_stated_ones():
    assert len(set(SPACES["paper"].operations)) == 8
    slots = cell_stack(SPACES["paper"], [8, 8], 5).slots
    assert [slot.edge for slot in slots] == [None, 0, 1, 2, 3, None, 0, 1, 2, 3, None]
    assert [(slot.operations[0], slot.width) for slot in manual_stack(BASELINES["c"], 10).slots] == [
        ("dense+relu", 64),
        ("dropout", 64),
        ("dense+relu", 32),
        ("dense", 1),
    ]
