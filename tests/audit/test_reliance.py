"""`what_if`, effects and warnings, against really switching the lights of a network whose weights are known."""

import numpy as np
import pytest
import torch
from torch import nn

import cemap
from cemap.explain.audit.pair_files import read_pairs
from tests import lights

RED, GREEN, BLUE = lights.CONCEPTS
IMAGES, LABELS, _ = lights.pictures(200, seed=2)


def put_out(images, colour):
    edited = images.copy()
    edited[..., colour][edited[..., colour] > 100] = 0
    return edited


@torch.no_grad()
def scores(model, images):
    return model(torch.tensor(images).permute(0, 3, 1, 2) / 255).sigmoid().numpy()


def is_unfamiliar(explanation):
    return any("unlike" in warning for warning in explanation.warnings)


@pytest.mark.parametrize("colour", range(3))
def test_what_if_gives_the_scores_of_really_putting_a_light_out(cheat, colour):
    expected = cheat.what_if(IMAGES, {lights.CONCEPTS[colour]: False})
    real = scores(lights.network((1, 1, 1)), put_out(IMAGES, colour))
    assert np.abs(real - scores(lights.network((1, 1, 1)), IMAGES)).mean() > 0.2
    assert np.abs(expected - real).mean() < 0.02


def test_an_ignored_concept_or_no_change_leaves_the_scores(honest):
    real = scores(lights.network(), IMAGES)
    np.testing.assert_allclose(honest.what_if(IMAGES, [{BLUE: not lit} for lit in LABELS[BLUE]]), real, atol=0.01)
    np.testing.assert_allclose(honest.what_if(IMAGES, {}), real, atol=1e-6)


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"Amber": 1}, "No mapper reads"),
        ({RED: "dim"}, "not a value"),
        ([{RED: 1}], "one for each"),
        (RED, "dictionary"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(honest, changes, cause):
    with pytest.raises(cemap.CemapError, match=cause):
        honest.what_if(IMAGES[:2], changes)


def test_a_true_reason_that_the_network_can_do_without_has_no_effect(honest, cheat):
    """With all three lights lit, the cheat still has two after losing either."""
    image = IMAGES[LABELS["Go"] & LABELS[BLUE]][0]
    assert [claim.effect for claim in honest.explain(image).reason.observations] == pytest.approx([1, 1], abs=0.05)
    assert [claim.effect for claim in cheat.explain(image).reason.observations] == pytest.approx([0, 0], abs=0.05)


def test_either_of_two_sufficient_reasons_counts_as_relied_on(honest):
    """Lighting red alone changes nothing while green is out."""
    explanation = honest.explain(IMAGES[~LABELS[RED] & ~LABELS[GREEN]][0])
    assert explanation.reason.observations[0].effect == pytest.approx(0, abs=0.05)
    assert "hardly relies" not in explanation.text


def test_a_reason_is_relied_on_although_its_opposite_gives_the_same_output():
    """The network says Go when red and green are both lit, or both out."""
    lit = np.random.default_rng(0).random((400, 2)) < 0.5
    model = nn.Sequential(nn.Linear(2, 4, bias=False), nn.ReLU(), nn.Linear(4, 1))
    values = [[1.0, -1], [-1, 1], [1, 0], [0, 1]], [[-12.0, -12, 0, 0]], [6.0]
    for parameter, value in zip(model.parameters(), values, strict=True):
        parameter.data = torch.tensor(value)
    explainer = cemap.fit(model, lit.astype(np.float32), {"Red": lit[:, 0], "Green": lit[:, 1]}, outputs="Go")
    explanation = explainer.explain([1.0, 1.0])
    assert [claim.effect for claim in explanation.reason.observations] == pytest.approx([1, 1], abs=0.1)
    assert "hardly relies" not in explanation.text


def test_a_saved_bundle_keeps_its_response_and_an_old_one_says_that_it_has_none(honest, tmp_path, stored_bundle):
    honest.save(tmp_path / "bundle")
    loaded = cemap.load(tmp_path / "bundle", lights.network())
    np.testing.assert_array_equal(loaded.what_if(IMAGES, {RED: 0}), honest.what_if(IMAGES, {RED: 0}))
    assert is_unfamiliar(loaded.explain(np.full_like(IMAGES[0], 128)))
    with pytest.raises(cemap.CemapError, match="fit it again"):
        cemap.load(stored_bundle).what_if(IMAGES[:2], {RED: 0})


def test_pairs_are_scored_as_a_user_of_what_if_would_score_them(cheat):
    lit = np.flatnonzero(LABELS[BLUE])
    images = np.concatenate([IMAGES, put_out(IMAGES[lit], 2)])
    labels = {name: np.concatenate([each, each[lit] & (name != BLUE)]) for name, each in LABELS.items()}
    found = cheat.audit(images, labels, pairs=list(zip(lit, range(200, len(images)), strict=True))).counterfactuals
    before, after = (scores(lights.network((1, 1, 1)), each) for each in (IMAGES[lit], images[200:]))
    assert (found["count"], found["auroc"]) == (len(lit), 1)
    assert found["error"] == pytest.approx(np.abs(cheat.what_if(IMAGES[lit], {BLUE: 0}) - after).mean(), abs=1e-5)
    assert found["baselines"]["margin"]["error"] == pytest.approx(np.abs(before - after).mean(), abs=1e-5)
    assert found["changed"]["share"] == pytest.approx(np.mean((before > 0.5) != (after > 0.5)))


@pytest.mark.parametrize(("pairs", "cause"), [([(0, 200)], "row 200"), ([0, 1], "as in"), ([(0.5, 1)], "as in")])
def test_pairs_that_are_not_rows_are_refused(honest, pairs, cause):
    with pytest.raises(cemap.CemapError, match=cause):
        honest.audit(IMAGES, LABELS, pairs=pairs)


@pytest.mark.parametrize(
    "content", [b"0,1\n2,0\n", b"\xef\xbb\xbfold;new\r\na.png;b.png\r\n\r\nsub\\c.png;./a.png\r\n", b"0.0\t1.0\n2\t0"]
)
def test_a_file_of_pairs_names_rows_or_files(content, tmp_path):
    (tmp_path / "pairs.csv").write_bytes(content)
    names = ["data/a.png", "data/b.png", "data/sub/c.png"]
    assert read_pairs(tmp_path / "pairs.csv", names, 3) == [(0, 1), (2, 0)]
    with pytest.raises(cemap.CemapError, match="not one of the 2 inputs"):
        read_pairs(tmp_path / "pairs.csv", names[:2], 2)


def test_blank_and_noisy_images_get_a_warning_and_ordinary_ones_seldom_do(honest):
    noise = np.random.default_rng(0).integers(0, 256, IMAGES[:5].shape, np.uint8)
    assert all(map(is_unfamiliar, honest.explain_batch([*noise, np.full_like(IMAGES[0], 255)])))
    flagged = np.mean(list(map(is_unfamiliar, honest.explain_batch(IMAGES))))
    assert flagged == honest.audit(IMAGES, LABELS).unfamiliar["share"] <= 0.02


@pytest.mark.parametrize("by_class", [False, True])
def test_a_bias_in_a_rare_output_is_not_lost_among_the_other_inputs(by_class):
    """The network says Go for 3% of inputs, and never without blue. Among all inputs, that is few strays."""
    random = np.random.default_rng(0)
    lit = random.random((3000 if by_class else 1500, 3)) < (0.2, 0.2, 0.75)
    lit = lit[lit.all(axis=1).argsort(kind="stable")] if by_class else lit  # as a folder for each class gives them
    inputs = (lit + random.normal(0, 0.03, lit.shape)).astype(np.float32)
    model = nn.Sequential(nn.Linear(3, 3), nn.ReLU(), nn.Linear(3, 1))
    values = torch.eye(3), torch.zeros(3), torch.full((1, 3), 8.0), torch.tensor([-20.0])
    for parameter, value in zip(model.parameters(), values, strict=True):
        parameter.data = value
    labels = dict(zip(lights.CONCEPTS, lit.T, strict=True))
    found = cemap.fit(model, inputs, labels, lights.ONTOLOGY, "Go", few_labels=False).audit(inputs, labels)
    assert found.concepts[BLUE]["use"]["strays"]["share"] < 0.2
    assert found.shortcuts == [BLUE]
    (shortcut,) = found.shortcut_details
    assert (shortcut["output"]["holds"], shortcut["to"], shortcut["strays"]["share"]) == (True, False, 1)
    assert "not to be complete" in found.summary
    assert f"relies on “{shortcut['phrase']}”" in found.summary
