import json
import shutil

import pytest
import torch

import cemap
from cemap.cli import main
from tests.conftest import DATA

IMAGE = DATA / "building.png"


def edit_manifest(bundle, change):
    manifest = json.loads((bundle / "manifest.json").read_text())
    change(manifest)
    (bundle / "manifest.json").write_text(json.dumps(manifest))


def test_a_version_1_bundle_answers_as_it_did_when_it_was_saved(stored_bundle):
    then = json.loads((DATA / "bundle-v1-explanation.json").read_text())
    now = cemap.load(stored_bundle).explain(IMAGE).to_dict()
    assert now.keys() >= then.keys()
    assert now["verdict"] == then["verdict"]
    for old, new in zip([then["output"], *then["observations"]], [now["output"], *now["observations"]], strict=True):
        assert {key: new[key] for key in old} == pytest.approx(old, abs=1e-4)


def test_a_saved_bundle_works_after_it_is_moved(stored_bundle, tmp_path):
    explainer = cemap.load(stored_bundle)
    shutil.rmtree(stored_bundle)
    explainer.save(tmp_path / "saved")
    explainer.save(tmp_path / "saved")
    moved = (tmp_path / "saved").rename(tmp_path / "elsewhere")
    assert cemap.load(moved).explain(IMAGE) == explainer.explain(IMAGE)
    assert {path.suffix for path in moved.rglob("*") if path.is_file()} == {".json", ".safetensors", ".owl"}
    assert str(tmp_path) not in (moved / "manifest.json").read_text()


def test_loading_leaves_the_random_state_alone(stored_bundle):
    before = torch.get_rng_state()
    cemap.load(stored_bundle)
    assert torch.equal(torch.get_rng_state(), before)


def test_saving_never_replaces_other_files(stored_bundle, tmp_path):
    explainer = cemap.load(stored_bundle)
    (tmp_path / "manifest.json").write_text('{"name": "a web app"}')
    with pytest.raises(cemap.CemapError, match="not in the cemap-bundle format"):
        explainer.save(tmp_path)
    (tmp_path / "manifest.json").unlink()
    with pytest.raises(cemap.CemapError, match="is not a bundle"):
        explainer.save(tmp_path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda b: (b / "mappers.safetensors").unlink(), "mappers.safetensors is missing"),
        (lambda b: (b / "network.safetensors").write_bytes(b"half"), "network.safetensors has changed"),
        (lambda b: (b / "manifest.json").write_text('{"form'), "not valid JSON"),
        (lambda b: (b / "manifest.json").unlink(), "is not a bundle"),
        (lambda b: edit_manifest(b, lambda m: m.update(version=99)), "from a newer cemap"),
        (lambda b: edit_manifest(b, lambda m: m.pop("network")), "network: Field required"),
        (lambda b: edit_manifest(b, lambda m: m["files"].update({"../x": ""})), "outside it"),
        (lambda b: edit_manifest(b, lambda m: m["mappers"][0].update(network="other")), "another network"),
        (lambda b: edit_manifest(b, lambda m: m["network"]["template"].update(filters=5)), "do not fit"),
    ],
)
def test_a_damaged_bundle_is_refused_with_the_reason(stored_bundle, capsys, damage, cause):
    damage(stored_bundle)
    assert main(["explain", str(stored_bundle), str(IMAGE)]) == 2
    assert cause in capsys.readouterr().err


def test_the_command_prints_what_python_returns(stored_bundle, capsys):
    assert main(["explain", str(stored_bundle), str(IMAGE), "--json"]) == 0
    explanation = cemap.load(stored_bundle).explain(IMAGE)
    assert json.loads(capsys.readouterr().out) == {"file": str(IMAGE), **explanation.to_dict()}
    assert main(["explain", str(stored_bundle), str(IMAGE)]) == 0
    assert explanation.text in " ".join(capsys.readouterr().out.split())


def test_a_batch_is_not_confused_with_one_image(stored_bundle):
    explainer = cemap.load(stored_bundle)
    assert explainer.explain_batch([]) == []
    assert len(explainer.explain_batch(torch.rand(70, 3, 16, 16))) == 70
    for one in (str(IMAGE), torch.rand(3, 16, 16)):
        with pytest.raises(cemap.CemapError, match="For one, use explain"):
            explainer.explain_batch(one)
