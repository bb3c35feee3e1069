"""What earlier releases stored still opens. Never regenerate these files: they stand for those that users have kept."""

import json
import shutil

import pytest

import cemap
from cemap.cli import main
from tests.conftest import DATA


def test_a_version_1_run_still_reports_and_explains(tmp_path):
    run = shutil.copytree(DATA / "run-v1", tmp_path / "run")
    assert main(["report", str(run)]) == 0
    (bundle,) = json.loads((run / "run.json").read_text())["bundles"]
    page, sample = (run / "report.html").read_text(), min((run / "samples").iterdir())
    assert f"{bundle['audit']['correct']:.1%}" in page
    assert "DARTS-CM order 2" in page
    assert cemap.load(run / "bundles" / bundle["name"]).explain(sample).output.concept == "Commercial"


def test_a_version_1_data_set_can_be_audited(capsys):
    (bundle,) = (DATA / "run-v1" / "bundles").iterdir()
    assert main(["audit", str(bundle), "--json"]) == 0
    said = capsys.readouterr()
    then, now = json.loads((bundle / "manifest.json").read_text())["audit"], json.loads(said.out)
    assert "saved with it" not in said.err
    assert (now["examples"], now["main_accuracy"]) == (then["examples"], pytest.approx(then["main_accuracy"]))


@pytest.mark.parametrize("method", ["ontology", "soft_tree", "grey_box", "action_influence"])
def test_a_version_2_bundle_answers_as_it_did_when_it_was_saved(method, tmp_path):
    cemap.load(DATA / "bundle-v2").save(tmp_path / "again")
    then = json.loads((DATA / "bundle-v2-explanations.json").read_text())[method]
    for folder in (DATA / "bundle-v2", tmp_path / "again"):
        now = cemap.load(folder).explain([7, 1, 2, 0], method=method).to_dict()
        assert now.keys() >= then.keys()
        assert now["output"] == pytest.approx(then["output"], abs=1e-4)
        assert rounded(without_new_keys(now["evidence"], then["evidence"])) == rounded(then["evidence"])


def test_a_version_3_bundle_keeps_its_tokeniser_rules_local_mappers_and_what_if(tmp_path):
    model, then = f"{DATA / 'words_model.py'}:Words", json.loads((DATA / "bundle-v3-explanation.json").read_text())
    cemap.load(DATA / "bundle-v3", model).save(tmp_path / "again")
    for folder in (DATA / "bundle-v3", tmp_path / "again"):
        explainer = cemap.load(folder, model)
        now = explainer.explain(then["input"]).to_dict()
        for key in ("output", "observations", "evidence"):
            assert rounded(without_new_keys(now[key], then["explanation"][key])) == rounded(then["explanation"][key])
        assert (len(explainer.rules), now["justifications"][0]["support"]) == (5, 30)
        assert rounded(explainer.what_if([then["input"]], {"colour": "red"}).tolist()) == rounded(then["what_if"])
        assert explainer.explain("the green light is blue", heat_maps=True).highlights["Blue"][0].start == 19
        assert "finds that its colour is green cannot" in explainer.explain(then["input"], heat_maps=True).warnings[0]


def without_new_keys(now, then):
    if isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in then}
    return [without_new_keys(*pair) for pair in zip(now, then, strict=True)] if isinstance(then, list) else now


def rounded(value):
    return json.loads(json.dumps(value), parse_float=lambda text: round(float(text), 2))
