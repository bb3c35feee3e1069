import json

import numpy as np
import pytest
import torch
from PIL import Image

import cemap
from cemap.cli import main
from cemap.explain.audit import audit
from cemap.explain.audit.edits import Edit
from cemap.explain.justifiers import justifier_for
from tests import lights

RED, GREEN, BLUE = lights.CONCEPTS
IMAGES, LABELS, CORNERS = lights.pictures(300, seed=1)


def test_the_figures_are_those_of_the_explanations_themselves(cheat):
    """A tenth of the labels are wrong, so that some reasons count as false."""
    random = np.random.default_rng(0)
    labels = {name: LABELS[name] ^ (random.random(300) < 0.1) for name in lights.CONCEPTS}
    labels["Go"] = labels[RED] & labels[GREEN]
    explanations, found = cheat.explain_batch(IMAGES), cheat.audit(IMAGES, labels)
    true = [
        each.verdict == "justified"
        and all(labels[c.concept][n] == c.holds for c in each.justifications[0].observations)
        for n, each in enumerate(explanations)
    ]
    assert 0.4 < np.mean(true) < 0.8
    assert (found.examples, found.correct) == (300, pytest.approx(np.mean(true)))
    for verdict in ("justified", "unsupported", "contradicted"):
        assert found.to_dict()[verdict] == pytest.approx(np.mean([each.verdict == verdict for each in explanations]))
    assert found.main_accuracy == pytest.approx(np.mean([each.output.holds for each in explanations] == labels["Go"]))
    assert found.intervals["correct"][0] < found.correct < found.intervals["correct"][1]
    false = [n for n, each in enumerate(explanations) if each.verdict == "justified" and not true[n]]
    beliefs = sorted((explanations[n].reason.belief for n in false), reverse=True)
    assert [case["belief"] for case in found.worst] == pytest.approx(beliefs[:8])
    assert all(explanations[case["index"]].text == case["text"] for case in found.worst)
    assert sum(group["examples"] for group in found.reasons) == 300


def test_controls_know_only_what_they_are_shown(honest):
    """The output and the dense layer count red and green lights, so with one lit they cannot tell which."""
    found = honest.audit(IMAGES, LABELS)
    assert (found.main_accuracy, found.correct) == (1, 1)
    one_lit = np.mean(LABELS[RED] != LABELS[GREEN])
    assert found.controls["output_only"] < 1 - one_lit / 3
    assert found.controls["literal"] < 1 - one_lit / 3
    assert found.concepts[BLUE]["auroc"] == 1
    assert found.concepts[BLUE]["control_auroc"]["output_only"] == pytest.approx(0.5, abs=0.12)
    assert found.weak_concepts == []


def test_the_summary_says_when_the_output_alone_does_as_well(honest):
    """Go has only one reason."""
    going = {name: values[LABELS["Go"]] for name, values in LABELS.items()}
    assert "The output alone does as well" in honest.audit(IMAGES[LABELS["Go"]], going).summary
    assert "They beat the output alone" in honest.methods["ontology"]["summary"].replace("every control: ", "")


def test_a_mapper_with_nothing_to_read_is_called_out():
    images, labels, _ = lights.pictures(400, seed=0)
    explainer = cemap.fit(lights.network(), images, labels, lights.ONTOLOGY, "Go", layers=["3"], few_labels=False)
    found = explainer.audit(IMAGES, LABELS)
    assert BLUE in found.weak_concepts
    assert f"{BLUE} *" in str(found)
    for explanation in explainer.explain_batch(IMAGES[:20]):
        weak = {claim.concept for claim in explanation.evidence.observations} & {
            *explainer._bundle.audit["weak_concepts"]
        }
        assert any("weak mapper" in warning for warning in explanation.warnings) == bool(weak)


def test_a_shortcut_is_exposed_and_an_honest_network_is_not_accused(honest, cheat):
    clean, caught = honest.audit(IMAGES, LABELS), cheat.audit(IMAGES, LABELS)
    assert (clean.shortcuts, clean.concepts[BLUE]["use"]["strays"]["share"]) == ([], 0)
    assert clean.concepts[RED]["use"]["follows"]["share"] == 1
    assert BLUE in caught.shortcuts
    assert f"SHORTCUT: the network relies on {BLUE}" in str(caught)


def test_a_low_belief_flags_the_networks_mistakes(cheat):
    mistakes = cheat.audit(IMAGES, LABELS).mistakes
    assert mistakes["count"] == (LABELS[BLUE] & (LABELS[RED] != LABELS[GREEN])).sum()
    assert (mistakes["caught"]["share"], mistakes["false_alarms"]["share"], mistakes["auroc"]) == (1, 0, 1)


def test_interventions_and_heat_maps_agree_with_really_putting_a_light_out(honest):
    edits = []
    for colour, concept in enumerate(lights.CONCEPTS):
        for index in np.flatnonzero(LABELS[concept])[:20]:
            image = IMAGES[index].copy()
            image[..., colour][image[..., colour] > 100] = 0
            edits.append(Edit(int(index), concept, image))
    labels = {name: values.astype(float) for name, values in LABELS.items()}
    found = audit(honest._bundle, justifier_for(honest._bundle), IMAGES, labels, edits=edits).edits
    assert found["all"]["agreement"]["share"] == found["cited"]["changes"]["share"] == 1
    assert found["concepts"][BLUE]["changes"]["share"] == 0
    assert found["heat_map_hits"]["share"] == 1
    assert found["heat_map_mass"]["share"] > 0.7
    assert found["random_hits"]["share"] < 0.1


def test_a_heat_map_peaks_on_its_own_light(honest):
    going = np.flatnonzero(LABELS["Go"])[:10]
    for index, explanation in zip(going, honest.explain_batch(IMAGES[going], heat_maps=True), strict=True):
        assert explanation.heat_maps.keys() == {RED, GREEN}
        for corner, concept in zip(CORNERS[index], (RED, GREEN), strict=False):
            heat = np.array(explanation.heat_maps[concept])
            peak = np.array(np.unravel_index(heat.argmax(), heat.shape)) * lights.SIZE // len(heat)
            assert ((corner <= peak) & (peak < corner + lights.LIGHT)).all()


def test_an_unlabelled_concept_is_never_taken_as_true(honest):
    found = honest.audit(IMAGES, {name: LABELS[name] for name in (GREEN, BLUE)})
    cites_red = [any(c.concept == RED for c in each.reason.observations) for each in honest.explain_batch(IMAGES)]
    assert found.main_accuracy is None
    assert found.unverifiable == pytest.approx(np.mean(cites_red)) == pytest.approx(1 - found.correct)


def test_the_command_audits_a_folder_of_labelled_files(honest, tmp_path, capsys):
    honest.save(tmp_path / "bundle")
    (tmp_path / "new").mkdir()
    for n, image in enumerate(IMAGES[:60]):
        Image.fromarray(image).save(tmp_path / "new" / f"{n:02}.png")
    rows = [f"{n:02}.png," + ",".join(str(int(values[n])) for values in LABELS.values()) for n in range(59, -1, -1)]
    (tmp_path / "labels.csv").write_text("\n".join(["file,Red,Green,Blue,Go", *rows]))
    command = ["audit", str(tmp_path / "bundle"), "--model", "tests.lights:network", "--json"]
    assert main([*command, "--data", str(tmp_path / "new"), "--labels", str(tmp_path / "labels.csv")]) == 0
    printed = json.loads(capsys.readouterr().out)
    expected = honest.audit(IMAGES[:60], {name: values[:60] for name, values in LABELS.items()}).to_dict()
    assert (printed["examples"], printed["controls"], printed["correct"]) == (60, expected["controls"], 1)
    assert main(command) == 0
    printed = capsys.readouterr()
    assert json.loads(printed.out)["examples"] > 60
    assert "saved with it" in printed.err
    assert main([*command, "--labels", str(tmp_path / "labels.csv")]) == 2


def test_a_column_for_one_of_two_classes_scores_both_answers():
    """Where one of the two lights is blue, this network wrongly says Go, and it has no column for that answer."""
    model = lights.network(weights=(1, 1, 1)).append(torch.nn.Linear(1, 2, bias=False))
    model[-1].weight.data = torch.tensor([[-1.0], [1.0]])
    labels = {name: LABELS[name] for name in lights.CONCEPTS} | {"not Go": ~LABELS["Go"]}
    explainer = cemap.fit(model, IMAGES, labels, lights.ONTOLOGY, ["not Go", "Go"], few_labels=False)
    says_go = sum(LABELS[name].astype(int) for name in lights.CONCEPTS) >= 2
    assert explainer.audit(IMAGES, labels).main_accuracy == pytest.approx(np.mean(says_go == LABELS["Go"]))
