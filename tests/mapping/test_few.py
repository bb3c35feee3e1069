import itertools
import math

import numpy as np
import pytest
import torch

from cemap.mapping.config import QUICK
from cemap.mapping.contest import Contest, View
from cemap.mapping.design import select
from cemap.mapping.few.candidates import few_label_candidates
from cemap.mapping.few.constraint import Constraint
from cemap.mapping.few.diagram import compile_diagram
from cemap.mapping.few.folds import FOLDS, deal_folds
from cemap.mapping.few.projections import project
from cemap.mapping.few.prototypes import SHRINKAGE, Prototypes
from cemap.mapping.few.semantic import DOUBT, semantic_lines, semantic_loss
from cemap.mapping.tasks import Split, Splits
from cemap.networks.taps import Activations, Tap

TAPS = (Tap("noise"), Tap("signal"))
SAME = (((0, True), (1, False)), ((0, False), (1, True)))  # what "a and b agree" forbids
DIFFERENT = (((0, True), (1, True)), ((0, False), (1, False)))


def random_combinations(random, concepts, count):
    chosen = [random.choice(concepts, random.integers(1, 5), replace=False) for _ in range(count)]
    return [tuple((int(concept), bool(random.integers(2))) for concept in each) for each in chosen]


def enumerated(forbidden, p):
    """The total probability of the assignments that hold no forbidden combination."""
    total = 0 * p[0]
    for world in itertools.product([False, True], repeat=len(p)):
        if not any(all(world[concept] == holds for concept, holds in each) for each in forbidden):
            total = total + math.prod(p[concept] if holds else 1 - p[concept] for concept, holds in enumerate(world))
    return total


@pytest.mark.parametrize("seed", range(12))
def test_the_semantic_loss_and_its_gradient_match_enumeration(seed):
    random = np.random.default_rng(seed)
    forbidden = [random_combinations(random, 7, count) for count in (seed, 3, 0)] + [[()]]
    p = torch.tensor(random.random((7, 2, 6)), requires_grad=True)
    cases = torch.tensor([0, 1, 0, 2, 3, 1])
    loss = semantic_loss(p, [compile_diagram(each) for each in forbidden], cases)
    agreement = torch.stack([enumerated(forbidden[case], p[:, :, row]) for row, case in enumerate(cases)], dim=1)
    expected = -torch.log((agreement + DOUBT) / (1 + DOUBT))
    torch.testing.assert_close(loss, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each.sum(), p) for each in (loss, expected)))


def test_a_diagram_that_is_too_wide_forbids_less_and_nothing_else():
    random = np.random.default_rng(0)
    forbidden = [each for each in random_combinations(random, 9, 30) if len(each) > 2]
    worlds = list(itertools.product([False, True], repeat=9))
    allowed = torch.tensor([not any(all(w[c] == h for c, h in each) for each in forbidden) for w in worlds])
    exact, narrow = (compile_diagram(forbidden, width) for width in (1000, 4))
    assert max(level.shape[1] for level in narrow.levels) <= 5 < max(level.shape[1] for level in exact.levels)
    corners = torch.tensor(worlds).float().T
    assert torch.equal(exact.probability(corners).bool(), allowed)
    assert narrow.probability(corners)[allowed].all()
    assert allowed.sum() < narrow.probability(corners).sum() < len(worlds)


def test_prototypes_updated_one_example_at_a_time_choose_the_nearer_class_mean():
    random = np.random.default_rng(0)
    points, labels = random.normal(size=(30, 5)), random.choice([0, 1, np.nan], size=(30, 2))
    first, *rest = (Prototypes.of(torch.tensor(points[[row]]), torch.tensor(labels[[row]])) for row in range(30))
    weights, biases = sum(rest, first).boundary()
    new = random.normal(size=(20, 5))
    for concept in range(2):
        groups = [points[labels[:, concept] == value] for value in (0, 1)]
        residuals = np.concatenate([group - group.mean(axis=0) for group in groups])
        metric = np.linalg.inv((residuals.T @ residuals + SHRINKAGE * np.eye(5)) / len(residuals))
        lacks, has = ([(x - group.mean(axis=0)) @ metric @ (x - group.mean(axis=0)) for x in new] for group in groups)
        found = new @ weights[concept].numpy() + biases[concept].item()
        np.testing.assert_allclose(found, (np.array(lacks) - has) / 2, atol=1e-4)


def test_folds_share_out_a_rare_concept_and_leave_unlabelled_rows_alone():
    labels = torch.full((40, 2), torch.nan)
    labels[:25] = torch.stack([torch.arange(25) % 2, torch.arange(25) % 5 == 0], dim=1)
    numbers = deal_folds(labels, torch.Generator().manual_seed(0)).numbers
    assert sorted(numbers[labels[:, 1] == 1].tolist()) == list(range(FOLDS))
    assert numbers[:25].bincount().tolist() == [5] * FOLDS
    assert (numbers[25:] < 0).all()


def problem(labelled, seed=0, strength=2.0):
    """Two concepts among 30 distractions. The network says only whether they agree."""
    random = np.random.default_rng(seed)
    truth = random.random((1600, 2)) < 0.5
    hidden = np.concatenate(
        [strength * truth + 0.3 * random.normal(size=truth.shape), random.normal(size=(1600, 30))], 1
    )
    values = {"signal": hidden @ np.linalg.qr(random.normal(size=(32, 32)))[0], "noise": random.normal(size=(1600, 20))}
    labels = truth.astype(np.float32)
    labels[labelled - 4 : 996] = np.nan

    def split(rows):
        activations = Activations("net", {name: each[rows].astype(np.float32) for name, each in values.items()})
        return Split(activations, {"a": labels[rows, 0], "b": labels[rows, 1]})

    constraint = Constraint(("a", "b"), (DIFFERENT, SAME), (truth[:996, 0] == truth[:996, 1]).astype(int))
    return Splits(split(slice(996)), split(slice(996, 1000)), split(slice(1000, None))), constraint


def candidates_of(splits, taps, constraint, seed):
    contest = Contest(splits, View(taps, choose=True), QUICK, seed, torch.device("cpu"), True, constraint)
    return few_label_candidates(contest, [])


def accuracy(mapper, split):
    return ((mapper.probabilities(split.activations) > 0.5) == split.labels[mapper.card.concept]).mean()


def test_the_constraint_and_unlabelled_rows_beat_the_labels_alone():
    splits, constraint = problem(labelled=25)
    candidates = candidates_of(splits, TAPS, constraint, seed=0)
    found = {(c.mapper.card.design.method, c.mapper.card.concept): accuracy(c.mapper, splits.test) for c in candidates}
    for concept in "ab":
        assert found["semantic", concept] > max(0.95, found["prototype", concept] + 0.1)
    for mapper in select(candidates):
        assert mapper.card.design.method == "semantic"
        assert Tap("signal") in mapper.card.taps
        assert mapper.card.scores["test_accuracy"] == pytest.approx(accuracy(mapper, splits.test))


def test_a_folds_mapper_does_not_depend_on_the_labels_that_it_holds_out():
    splits, constraint = problem(labelled=25)
    labels = torch.tensor(np.stack(list(splits.train.labels.values()), axis=1))
    projection = project(
        TAPS[1], torch.tensor(splits.train.activations.values["signal"]), torch.Generator().manual_seed(0)
    )
    folds = deal_folds(labels, torch.Generator().manual_seed(0))
    diagrams, cases = [compile_diagram(each) for each in constraint.forbidden], torch.tensor(constraint.cases)
    before = semantic_lines(projection, folds, diagrams, cases, torch.Generator().manual_seed(0)).weights
    labels[folds.numbers == 0] = 1 - labels[folds.numbers == 0]
    after = semantic_lines(projection, folds, diagrams, cases, torch.Generator().manual_seed(0)).weights
    assert [torch.equal(*pair) for pair in zip(before, after, strict=True)] == [True] + [False] * FOLDS


def test_mappers_that_can_see_nothing_are_seldom_sure():
    sure = []
    for seed in range(8):
        splits, _ = problem(labelled=25, seed=seed, strength=0.0)
        for mapper in select(candidates_of(splits, TAPS, None, seed)):
            assert mapper.card.calibration.slope >= 0
            sure.append(abs(mapper.probabilities(splits.test.activations) - 0.5) > 0.4)
    assert np.mean(sure) < 0.03


def test_candidates_repeat_and_leave_the_global_generator_alone():
    splits, constraint = problem(labelled=25)
    state = torch.get_rng_state()
    first = candidates_of(splits, TAPS[1:], constraint, seed=1)
    with torch.inference_mode():
        second = candidates_of(splits, TAPS[1:], constraint, seed=1)
    assert [each.mapper.card for each in first] == [each.mapper.card for each in second]
    assert torch.equal(state, torch.get_rng_state())
