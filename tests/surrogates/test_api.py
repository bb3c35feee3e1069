"""Surrogates from Python and the command line, without an ontology and with one."""

import json
import tomllib
from pathlib import Path
from xml.etree import ElementTree

import gymnasium
import numpy as np
import pytest
import torch
from gymnasium.utils.env_checker import check_env
from torch import nn

import cemap
from cemap.cli import main
from tests import lights
from tests.conftest import DATA
from tests.data.lights_model import trained

OUTPOST = "cemap.outpost:Outpost-v0"
GRAPH = tomllib.loads((Path(cemap.__file__).parent / "templates/outpost.toml").read_text())["surrogates"]
LIT = np.random.default_rng(0).random((400, 3)).astype(np.float32)


class Chief(nn.Module):
    """Plays Outpost by rules of thumb."""

    def forward(self, state):
        wood, barracks, soldiers, _ = state.unbind(dim=1)
        wishes = [wood * 0 + 1, 3.0 * ((wood >= 6) & (barracks < 2)), 2.0 * ((wood >= 2) & (barracks >= 2))]
        return torch.stack([*wishes, 4.0 * (soldiers >= 4)], dim=1)


@pytest.fixture(scope="module")
def chief():
    wrapped = cemap.wrap(
        Chief(), np.ones((2, 4), np.float32), ["Gather", "Build", "Train", "Attack"], scores="q_values"
    )
    return cemap.fit_surrogate(
        wrapped, "action_influence", environment=OUTPOST, steps=2500, equations="tree", **GRAPH["action_influence"]
    )


@pytest.fixture(scope="module")
def wrapped():
    explainer = cemap.wrap(trained(), LIT, "<b>Go", variables=["red", "green", "blue & <co>"])
    explainer = cemap.fit_surrogate(explainer, "soft_tree", LIT, depth=2, steps=300)
    return cemap.fit_surrogate(explainer, "grey_box", LIT, [True, None] * 5 + [None] * 390, leaves=6)


def test_without_an_ontology_the_first_surrogate_explains(wrapped):
    explanation = wrapped.explain([0.9, 0.95, 0.1])
    assert (explanation.method, explanation.output.holds, explanation.agrees) == ("soft_tree", True, True)
    assert len(explanation.evidence["path"]) == 2
    assert "<b>" not in explanation._repr_html_()
    with pytest.raises(cemap.CemapError, match="explains by soft_tree or grey_box"):
        wrapped.explain(LIT[0], method="ontology")
    with pytest.raises(cemap.CemapError, match="no ontology"):
        wrapped.audit(LIT, {"Go": LIT[:, 0] > 0})


def test_a_grey_boxs_conditions_hold_of_the_input_and_disagreement_is_said(wrapped):
    explanations = wrapped.explain_batch(LIT, method="grey_box")
    for x, each in zip(LIT, explanations, strict=True):
        for condition in each.evidence["conditions"]:
            value = x[["red", "green", "blue & <co>"].index(condition["feature"])]
            assert condition.get("above", -1) < value <= condition.get("at_most", 2)
        assert each.agrees == ((each.evidence["probabilities"]["<b>Go"] > 0.5) == each.output.holds)
        assert ("does not explain the network" in each.text) != each.agrees
    assert not all(each.agrees for each in explanations)
    assert explanations[0].evidence["training"]["labelled"] == 5


def test_a_saved_bundle_answers_alike_on_the_command_line_and_draws_its_tree(wrapped, tmp_path, capsys):
    wrapped.save(tmp_path / "bundle")
    assert {path.suffix for path in (tmp_path / "bundle").rglob("*.*")} == {".json", ".safetensors", ".owl"}
    np.save(tmp_path / "x.npy", LIT[0])
    command = ["explain", str(tmp_path / "bundle"), str(tmp_path / "x.npy"), f"--model={DATA}/lights_model.py:Lights"]
    for method in wrapped.methods:
        assert main([*command, "--method", method, "--json"]) == 0
        assert json.loads(capsys.readouterr().out).items() >= wrapped.explain(LIT[0], method=method).to_dict().items()
    assert main([*command, "--heat-maps", str(tmp_path)]) == 0
    assert any("blue & <co>" in text for text in ElementTree.parse(tmp_path / "x-tree.svg").getroot().itertext())


def test_the_methods_are_compared_on_concepts_and_on_pixels():
    images, labels, _ = lights.pictures(360, 0)
    train, test = images[:300], images[300:]
    explainer = cemap.fit(
        lights.network(), train, {k: v[:300] for k, v in labels.items()}, lights.ONTOLOGY, "Go", few_labels=False
    )
    explainer = cemap.fit_surrogate(explainer, "soft_tree", train, reads="concepts", depth=2, steps=200)
    explainer = cemap.fit_surrogate(explainer, "grey_box", train, white_box="linear")
    rows = {row["method"]: row["fidelity"] for row in cemap.compare(explainer, train, test)}
    assert rows.pop("grey_box") < 0.9  # a line through the pixels cannot find a light that moves
    assert rows == {"ontology": 1, "soft_tree": 1, "cart": 1}
    drawn = cemap.fit_surrogate(explainer, "soft_tree", train, depth=2, steps=20, shift=1)
    assert drawn.explain(test[0], method="soft_tree", heat_maps=True).evidence["picture"].startswith("data:image/svg")


def test_outpost_is_a_proper_environment():
    env = gymnasium.make(OUTPOST).unwrapped
    check_env(env, skip_render_check=True)
    start = env.reset(seed=0)[0]
    assert [env.step(action)[0].tolist() for action in (2, 3)] == [start.tolist()] * 2  # no barracks, few soldiers


@pytest.mark.parametrize(
    ("state", "chain"),
    [
        ([1, 0, 0, 0], ["wood", "soldiers", "towers razed"]),
        ([8, 1, 0, 0], ["barracks", "soldiers", "towers razed"]),
        ([5, 2, 2, 1], ["soldiers", "towers razed"]),
        ([3, 2, 4, 1], ["towers razed"]),
    ],
)
def test_each_action_has_its_own_chain(chief, state, chain):
    assert [link["variable"] for link in chief.explain(state).evidence["chain"]] == chain


def test_why_not_names_the_missing_prerequisite(chief):
    assert chief.methods["action_influence"]["effect_sign"] > 0.97
    text = chief.explain([5, 2, 1, 0], why_not="attack").contrast.text
    assert text.startswith("Had it chosen to attack, that would make no difference")
    assert "soldiers near 4" in text or "soldiers near 5" in text


def test_dagger_keeps_its_best_round(chief):
    clone = cemap.fit_surrogate(chief, "soft_tree", environment=OUTPOST, steps=600, rounds=2)
    figures, states = clone.methods["soft_tree"], np.float32([[1, 0, 0, 0], [8, 1, 0, 0]])
    assert figures["rewards"][figures["round"]] == max(figures["rewards"])
    rewards = {row["method"]: row["reward"] for row in cemap.compare(clone, states, states, environment=OUTPOST)}
    assert rewards["cart"] < 0 < 0.9 * rewards["network"] < rewards["soft_tree"]


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (["oak", LIT], {}, "method must be"),
        (["soft_tree", LIT], {"dept": 3}, "Those of soft_tree are depth"),
        (["soft_tree", LIT], {"depth": 40}, "from 1 to 10"),
        (["soft_tree", LIT], {"reads": "concepts"}, "needs mappers"),
        (["soft_tree"], {}, "Give inputs"),
        (["grey_box", LIT, [1]], {}, "an entry for each input"),
        (["grey_box", LIT], {"black_box": "forest"}, "needs labels"),
        (["soft_tree"], {"environment": OUTPOST}, "for an agent"),
    ],
)
def test_mistakes_are_named(wrapped, arguments, options, cause):
    with pytest.raises(cemap.CemapError, match=cause):
        cemap.fit_surrogate(wrapped, *arguments, **options)
