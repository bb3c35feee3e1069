"""`what_if`, effects and warnings, against what networks with known weights really do to edited inputs."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image
from torch import nn

import cemap
from cemap.cli import main
from tests import lights
from tests.conftest import DATA

RED, GREEN, BLUE = lights.CONCEPTS
IMAGES, LABELS, _ = lights.pictures(120, seed=2)
COLOURS = np.array(["red", "green", "blue"])


def put_out(images, colour):
    edited = images.copy()
    edited[..., colour][edited[..., colour] > 100] = 0
    return edited


def scores(model, images):
    return model(torch.from_numpy(images).permute(0, 3, 1, 2) / 255).sigmoid().detach().numpy()


@pytest.mark.parametrize("colour", range(3))
def test_what_if_gives_the_scores_of_really_putting_a_light_out(honest, colour):
    expected = honest.what_if(IMAGES, {lights.CONCEPTS[colour]: False})
    assert expected.shape == (120, 1)
    np.testing.assert_allclose(expected, scores(lights.network(), put_out(IMAGES, colour)), atol=0.08)


def test_changing_nothing_leaves_the_scores(honest):
    own = [{RED: value} for value in LABELS[RED]]
    np.testing.assert_allclose(honest.what_if(IMAGES, {}), scores(lights.network(), IMAGES), atol=1e-6)
    np.testing.assert_allclose(honest.what_if(IMAGES, own), scores(lights.network(), IMAGES), atol=0.03)


def test_an_effect_is_what_if_for_that_observation(honest):
    for image, explanation in zip(IMAGES[:12], honest.explain_batch(IMAGES[:12]), strict=True):
        for claim in explanation.reason.observations:
            rise = honest.what_if([image], {claim.concept: not claim.holds})[0, 0] - explanation.output.score
            assert claim.effect == pytest.approx(-rise if explanation.output.holds else rise, abs=1e-3)
            assert claim.effect > 0.9 or not explanation.output.holds


def test_a_saved_bundle_answers_alike(honest, tmp_path):
    honest.save(tmp_path / "bundle")
    again = cemap.load(tmp_path / "bundle", lights.network())
    np.testing.assert_array_equal(again.what_if(IMAGES, {RED: True}), honest.what_if(IMAGES, {RED: True}))
    assert again.explain(np.full_like(IMAGES[0], 255)).warnings


def test_blank_and_noisy_images_are_flagged_and_ordinary_ones_are_not(honest):
    noise = np.random.default_rng(0).integers(0, 256, (5, *IMAGES.shape[1:]), np.uint8)
    strange = [np.full_like(IMAGES[0], 255), np.full_like(IMAGES[0], 128), *noise]
    assert all("unlike" in each.warnings[0] for each in honest.explain_batch(strange))
    images, labels, _ = lights.pictures(250, seed=3)
    flagged = np.mean([bool(each.warnings) for each in honest.explain_batch(images)])
    assert honest.audit(images, labels).unfamiliar["share"] == flagged <= 0.02


def test_an_older_bundle_says_what_it_lacks():
    older = cemap.load(DATA / "bundle-v2")
    assert {claim.effect for claim in older.explain([7, 1, 2, 0]).evidence.observations} == {None}
    with pytest.raises(cemap.CemapError, match="fit it again"):
        older.what_if([[7, 1, 2, 0]], {})


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"Purple": True}, "These can be changed"),
        ({RED: "maybe"}, "not a value"),
        ([{}], "one for each"),
        ("a", "dict"),
    ],
)
def test_a_mistaken_change_is_named(honest, changes, said):
    with pytest.raises(cemap.CemapError, match=said):
        honest.what_if(IMAGES[:3], changes)


def test_real_edits_score_what_if_beside_its_baselines(honest, tmp_path, capsys):
    lit = np.flatnonzero(LABELS[RED])
    images = np.concatenate([IMAGES, put_out(IMAGES[lit], 0)])
    labels = {name: np.append(LABELS[name], LABELS[name][lit] & (name != RED)) for name in lights.CONCEPTS}
    pairs = [(row, 120 + number) for number, row in enumerate(lit)]
    found = honest.audit(images, labels, pairs=pairs).counterfactuals
    real, expected = scores(lights.network(), images[120:]), honest.what_if(IMAGES[lit], {RED: False})
    assert (found["count"], found["auroc"], found["changed"]["share"]) == (len(lit), 1, LABELS["Go"][lit].mean())
    assert found["error"] == pytest.approx(np.abs(real - expected).mean(), abs=1e-6)
    assert found["baselines"]["margin"]["error"] == pytest.approx(
        np.abs(real - scores(lights.network(), IMAGES[lit])).mean()
    )

    honest.save(tmp_path / "bundle")
    (tmp_path / "new").mkdir()
    for number, image in enumerate(images):
        Image.fromarray(image).save(tmp_path / "new" / f"{number:03}.png")
    pd.DataFrame(labels).to_csv(tmp_path / "labels.csv", index=False)
    command = ["audit", str(tmp_path / "bundle"), "--model", "tests.lights:network", "--json"]
    command += [
        "--data",
        str(tmp_path / "new"),
        "--labels",
        str(tmp_path / "labels.csv"),
        "--pairs",
        str(tmp_path / "p.csv"),
    ]
    for heading, row in [("original,edit\n", "{},{}\n"), ("\ufeff", "{:03}.png;{:03}.png\r\n")]:
        (tmp_path / "p.csv").write_text(heading + "".join(row.format(*pair) for pair in pairs), encoding="utf-8")
        assert main(command) == 0
        assert json.loads(capsys.readouterr().out)["counterfactuals"] == found
    (tmp_path / "p.csv").write_text("0,1\n0,absent.png\n")
    assert main(command) == 2
    assert "row 2" in capsys.readouterr().err


@pytest.mark.parametrize("pairs", [[], [0, 1], [(0, 1, 2)], [(0, 120)], [(-1, 0)], [(0.5, 1)], "01", 3, [(0, 1), (2,)]])
def test_mistaken_pairs_are_refused(honest, pairs):
    with pytest.raises(cemap.CemapError, match="pairs"):
        honest.audit(IMAGES, LABELS, pairs=pairs)


class Shop(nn.Module):
    """Says yes to red or green things that are large or cheap. Nothing else counts, such as the label."""

    def __init__(self):
        super().__init__()
        self.see, self.weigh = nn.Linear(8, 8), nn.Linear(8, 1)
        self.see.weight.data, self.see.bias.data = torch.eye(8), torch.zeros(8)
        self.weigh.weight.data, self.weigh.bias.data = torch.tensor([[4.0, 2, -4, 3, 4, 0, 0, 0]]), torch.tensor([-4.0])

    def forward(self, x):
        return self.weigh(self.see(x))


def goods(count, seed):
    """The fifth number is a cause that has no label. The sixth agrees with it nine times in ten."""
    random = np.random.default_rng(seed)
    colour, large, hidden = random.integers(0, 3, count), random.random(count) < 0.5, random.random(count) < 0.5
    branded = hidden ^ (random.random(count) < 0.1)
    x = np.column_stack([np.eye(3)[colour], large, hidden, branded, random.random((count, 2))]).astype(np.float32)
    return x, pd.DataFrame({"colour": COLOURS[colour], "large": large, "branded": branded})


@pytest.fixture(scope="module")
def shop():
    return cemap.fit(Shop(), *goods(500, 0), outputs="Sold", few_labels=False)


def test_a_category_replaces_the_others(shop):
    x, _ = goods(100, 1)
    edited = np.column_stack([np.tile(np.float32([0, 1, 0]), (100, 1)), x[:, 3:]])
    real = Shop()(torch.from_numpy(edited)).sigmoid().detach().numpy()
    assert np.abs(shop.what_if(x, {"Colour": "Green"}) - real).mean() < 0.05


def test_a_concept_that_only_comes_with_a_cause_has_no_effect(shop):
    x, labels = goods(100, 1)
    real = Shop()(torch.from_numpy(x)).sigmoid().detach().numpy()
    assert np.corrcoef(labels.branded, real[:, 0])[0, 1] > 0.2
    assert np.abs(shop.what_if(x, [{"branded": not each} for each in labels.branded]) - real).mean() < 0.02


def test_without_an_ontology_the_audit_lists_what_an_output_depends_on(shop):
    x, labels = goods(400, 1)
    found, real = shop.audit(x, labels), lambda x: Shop()(torch.from_numpy(x)).sigmoid().detach().numpy()[:, 0]
    assert found.shortcuts == []
    assert {each["column"] for each in found.dependence} == {"colour", "large"}
    (large,) = (each for each in found.dependence if each["column"] == "large")
    sold = x[(real(x) > 0.5) & labels.large]
    assert (
        large["interval"][0]
        < (real(sold) - real(sold * (np.arange(8) != 3).astype(np.float32))).mean()
        < large["interval"][1]
    )
    assert sum(line.startswith("colour") for line in str(found).splitlines()) == 1
    assert "What Sold depends on" in str(found)


def test_a_shortcut_of_a_rare_output_is_not_lost_among_the_rest():
    """Go needs all three lights here, though blue should not count. Blue matters for one input in twenty."""
    images, labels, _ = lights.pictures(3000, seed=0)
    keep = np.flatnonzero(~labels["Go"] | (np.arange(3000) % 6 == 0))[:900]
    images, labels = images[keep], {name: labels[name][keep] for name in lights.CONCEPTS}
    model = lights.network(weights=(1, 1, 1), needed=2.5)
    explainer = cemap.fit(
        model, images[:200], {k: v[:200] for k, v in labels.items()}, lights.ONTOLOGY, "Go", few_labels=False
    )
    (found,) = explainer.audit(images, labels).shortcut_details
    assert (found["concept"], found["to"], found["output"]) == (BLUE, False, {"concept": "Go", "holds": True})
    assert found["strays"]["share"] == 1
