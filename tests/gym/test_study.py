"""The study that `cemap init gym` writes, made small, through real Ray."""

import json
import shutil
from itertools import combinations

import pyarrow.parquet as pq
import pytest
import ray
import torch

import cemap
from cemap.cli import main
from cemap.environments.sb3 import read_policy
from cemap.ray_runtime.cluster import start_private_ray
from cemap.storage import Location
from cemap.study.folder import read_run
from cemap.study.tracking.tracker import tracking_uri

SMALLER = {
    "mapper_train = 8000": "mapper_train = 600",
    "mapper_validation = 2000": "mapper_validation = 200",
    "test = 2000": "test = 200\n[data.rollouts]\nmax_steps = 100",
    "[rules]": """[surrogates]
soft_tree = { depth = 2, steps = 100, rounds = 1 }
grey_box = { leaves = 4, white_box = "Tree" }
[surrogates.action_influence]
steps = 500
equations = "linear"
rewards = ["pole angle"]
edges = [["pole angle", "*", "pole spin"], ["pole spin", "*", "pole angle"], ["pole spin", "*", "cart velocity"]]
[rules]""",
    "most = 8": "most = 3",
    "# goal": "goal",
    '# functions = "concepts.py"': 'functions = "concepts.py"',
}


def run_in(folder):
    assert main(["run", str(folder / "gym.toml"), "--out", str(folder / "run")]) == 0
    return read_run(Location.of(folder / "run"))["bundles"][0]


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("an agent")
    main(["init", "gym", str(folder)])
    text = (folder / "gym.toml").read_text()
    for old, new in SMALLER.items():
        text = text.replace(old, new)
    (folder / "gym.toml").write_text(text)
    (folder / "concepts.py").write_text("def the_pole_leaning_right(state):\n    return state[2] > 0\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("RAY_ADDRESS", raising=False)
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        start_private_ray()
        try:
            run_in(folder)
            yield folder
        finally:
            ray.shutdown()


def test_mapped_concepts_justify_the_agents_actions_and_no_others(study, capsys):
    assert main(["audit", str(study / "run/bundles/cartpole-v1"), "--json"]) == 0
    audit = json.loads(capsys.readouterr().out)
    assert audit["examples"] == 200
    assert audit["justified"] > 0.85
    assert audit["correct"] > 0.8
    assert 0.4 < audit["chance"] <= 0.5
    assert audit["concepts"]["PoleLeaningRight"]["auroc"] > 0.9
    assert f"{audit['chance']:.1%}" in (study / "run/report.html").read_text()


def test_the_action_explained_is_the_saved_agents(study):
    explainer, paths = cemap.load(study / "run/bundles/cartpole-v1"), sorted((study / "run/samples").iterdir())[::10]
    x = torch.tensor([json.loads(path.read_text()) for path in paths])
    *hidden, (weight, bias) = read_policy(study / "example-agent.zip").layers
    for layer in hidden:
        x = torch.nn.functional.linear(x, *layer).tanh()
    expected = [("PushLeft", "PushRight")[action] for action in (x @ weight.T + bias).argmax(1)]
    explanations = explainer.explain_batch(paths)
    assert [each.output.concept for each in explanations] == expected
    assert all("wanted to keep the pole upright" in each.text for each in explanations if each.verdict == "justified")


def test_surrogates_are_bundled_tracked_and_compared(study):
    import mlflow

    explainer = cemap.load(study / "run/bundles/cartpole-v1")
    assert list(explainer.methods) == ["ontology", "soft_tree", "grey_box", "action_influence"]
    chain = explainer.explain([0, 0, 0.05, 0.4], method="action_influence").evidence["chain"]
    assert [link["variable"] for link in chain] == ["pole spin", "pole angle"]
    rows = read_run(Location.of(study / "run"))["bundles"][0]["comparison"]
    assert [row["method"] for row in rows] == ["ontology", "soft_tree", "grey_box", "cart", "network"]
    assert all(row["reward"] > 30 for row in rows)
    assert f"{rows[1]['fidelity']:.1%}" in (study / "run/report.html").read_text().partition("Ways to explain")[2]
    client = mlflow.MlflowClient(tracking_uri(Location.of(study / "run")))
    runs = client.search_runs([client.get_experiment_by_name("run").experiment_id])
    metrics = {each.data.params["purpose"]: each.data.metrics for each in runs}
    assert metrics["action_influence"]["effect_sign"] == 1
    assert metrics["audit"]["soft_tree_fidelity"] == rows[1]["fidelity"]


def test_splits_share_no_state_and_the_test_split_never_explores(study):
    splits = {
        folder.name.rpartition("-")[0]: pq.read_table(folder).to_pydict()
        for folder in (study / "run/stages/episodes").iterdir()
    }
    assert len(splits) == 3
    assert all(set(a["input"]).isdisjoint(b["input"]) for a, b in combinations(splits.values(), 2))
    assert any(splits["mapper_train"]["explores"])
    assert not any(splits["test"]["explores"])


def test_edited_rules_are_used_and_kept_until_they_are_deleted(study, tmp_path):
    folder = shutil.copytree(study, tmp_path / "copy")
    rules, before = folder / "run/rules.owl", read_run(Location.of(folder / "run"))["bundles"][0]
    mined = rules.read_text()
    edited = mined.replace(": PushLeft, Pursues", ": ?").replace(": PushRight, Pursues", ": PushLeft, Pursues")
    rules.write_text(edited := edited.replace(": ?", ": PushRight, Pursues"))
    after = run_in(folder)
    assert rules.read_text() == edited
    assert after["audit"]["contradicted"] == before["audit"]["justified"]
    assert after["section"]["fidelity"] == pytest.approx(1 - before["section"]["fidelity"])
    rules.unlink()
    assert run_in(folder)["audit"]["justified"] == before["audit"]["justified"]
    assert rules.read_text() == mined
