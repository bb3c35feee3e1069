"""From the labels that people have, with no ontology or with one that is only partly right."""

import json

import numpy as np
import pandas as pd
import pytest
import torch
from torch import nn

import cemap
from cemap.cli import main
from cemap.fitting.meaning import meaning_of
from cemap.labels import read_labels
from cemap.labels.vocabulary import ontology_of_outputs
from cemap.logic import read_ontology
from cemap.logic.reasoning.hermit import unsatisfiable_classes
from tests.logic.hermit_oracle import needs_java

OUTPUTS, COLOURS = ["Unripe", "Ripe"], np.array(["red", "green", "unknown"])
HEAD = """
Prefix: : <http://example.org/fruit#>
Prefix: cemap: <urn:cemap:>
Ontology: <http://example.org/fruit>
AnnotationProperty: cemap:soft
ObjectProperty: hasColour
  Characteristics: Functional
DataProperty: weight
  Characteristics: Functional
Class: Fruit
Class: Red
Class: Green
  DisjointWith: Red
Class: Bruised
Class: Unripe
  SubClassOf: Fruit
  DisjointWith: Ripe
Class: Ripe
  SubClassOf: Fruit
"""
DEFINITION = "  EquivalentTo: Fruit and (hasColour some Red) and (weight some xsd:decimal[> 100])\n"
SOFT = "Class: RedFruit\n  EquivalentTo: hasColour some Red\n  SubClassOf: Annotations: cemap:soft true Ripe\n"


def fruit(count, seed):
    """The network calls a fruit ripe if it is red and weighs over 100."""
    random = np.random.default_rng(seed)
    colour, weight = random.choice(3, count, p=[0.5, 0.3, 0.2]), random.choice([60, 80, 100, 120, 140, 160, 180], count)
    bruised = random.random(count) < 0.4
    x = np.column_stack([np.eye(3)[colour], (weight - 110) / 10, bruised]) + 0.03 * random.standard_normal((count, 5))
    labels = pd.DataFrame({"colour": COLOURS[colour], "weight": weight, "bruised": np.where(bruised, "yes", "no")})
    return torch.tensor(x).float(), labels, (colour == 0) & (weight > 100)


def network():
    model = nn.Sequential(nn.Linear(5, 5), nn.Hardtanh(0, 1), nn.Linear(5, 2))
    values = [torch.eye(5) * 2, [-0.5] * 5, [[0] * 5, [10, 0, 0, 10, 0]], [0, -15]]
    for parameter, value in zip(model.parameters(), values, strict=True):
        parameter.data = torch.as_tensor(value, dtype=torch.float32)
    return model


X, LABELS, IS_RIPE = fruit(500, 0)
NEW_X, NEW_LABELS, NEW_IS_RIPE = fruit(120, 1)
RIPE = int(np.argmax(NEW_IS_RIPE))


@pytest.fixture(scope="module")
def learned():
    labels = LABELS.assign(picker=[f"Picker number {n}" for n in range(len(X))])
    with pytest.warns(UserWarning, match="ignored.*'picker'"):
        return cemap.fit(network(), X, labels, outputs=OUTPUTS)


@pytest.fixture
def ontology(tmp_path):
    def save(text):
        (tmp_path / "fruit.omn").write_text(HEAD + text)
        return tmp_path / "fruit.omn"

    return save


def test_a_learned_rule_is_given_in_the_words_of_the_table_and_says_that_it_is_learned(learned):
    explanation = learned.explain(NEW_X[RIPE])
    reason = explanation.to_dict()["justifications"][0]
    cited = {(each["column"], each["value"], each["above"], each["holds"]) for each in reason["observations"]}
    assert {(column, value, holds) for column, value, _, holds in cited} == {
        ("colour", "red", True),
        ("weight", None, True),
    }
    assert all(100 <= above < 120 for column, _, above, _ in cited if column == "weight")
    assert (reason["precision"], [each["source"] for each in reason["rules"]]) == (1, ["learned"])
    assert explanation.text.startswith("Ripe, because its colour is red and its weight is above 1")
    assert "learned rule" in explanation.text


def test_the_audit_counts_what_the_labels_show(learned):
    def is_true(claim, row):
        cell = row[claim.column]
        return claim.holds == (
            cell == claim.value if claim.value else cell > claim.above if claim.above else cell == "yes"
        )

    rows = zip(learned.explain_batch(NEW_X), NEW_LABELS.to_dict("records"), strict=True)
    correct = [e.verdict == "justified" and all(is_true(c, row) for c in e.reason.observations) for e, row in rows]
    audit = learned.audit(NEW_X, NEW_LABELS).to_dict()
    assert audit["correct"] == pytest.approx(np.mean(correct))
    assert audit["correct"] > 0.95
    assert (audit["rules"]["count"], audit["rules"]["precision"]) == (len(learned.rules), 1)


@pytest.mark.parametrize("suffix", [".ttl", ".owl", ".ofn"])
def test_saved_rules_give_the_same_explanations(learned, tmp_path, suffix):
    learned.save_ontology(path := tmp_path / f"rules{suffix}")
    edited = learned.with_ontology(path)
    assert edited.methods["ontology"] == {}
    assert sorted(edited.rules) == sorted(learned.rules)
    assert [e.text for e in edited.explain_batch(NEW_X[:20])] == [e.text for e in learned.explain_batch(NEW_X[:20])]


@needs_java
def test_hermit_finds_the_saved_rules_consistent(learned, tmp_path):
    learned.save_ontology(tmp_path / "rules.owl")
    assert not unsatisfiable_classes(read_ontology(tmp_path / "rules.owl"))


def test_the_command_edits_a_bundle_without_its_model(learned, tmp_path, capsys):
    learned.save(bundle := tmp_path / "bundle")
    assert main(["ontology", str(bundle)]) == 0
    assert capsys.readouterr().out.splitlines() == learned.rules
    path = tmp_path / "rules.ofn"
    assert main(["ontology", str(bundle), "--save", str(path)]) == 0
    lines = path.read_text().splitlines()
    path.write_text("\n".join(line for line in lines if not ("SubClassOf" in line and "Unripe" not in line)))
    with pytest.warns(UserWarning, match=r"Ripe +0%"):
        assert main(["ontology", str(bundle), "--use", str(path), "--out", str(tmp_path / "edited")]) == 0
    assert cemap.load(tmp_path / "edited", model=network()).explain(NEW_X[RIPE]).verdict == "unsupported"


def test_an_ontology_that_lacks_a_mapped_concept_is_refused(learned, ontology):
    with pytest.raises(cemap.CemapError, match="needs colour"):
        learned.with_ontology(ontology(""))


def test_headings_find_properties_and_values_their_fillers(ontology):
    labels = read_labels(LABELS, read_ontology(ontology(DEFINITION)), outputs=OUTPUTS, count=len(X))
    colour, weight, bruised = labels.attributes
    assert colour.values == {"green": "hasColour some Green", "red": "hasColour some Red", "unknown": None}
    assert (weight.thresholds, bruised.concepts) == ((100,), ("Bruised",))
    assert (labels.columns["hasColour some Red"] == (LABELS.colour == "red")).all()
    assert (labels.columns[weight.concepts[0]] == (LABELS.weight > 100)).all()


def test_a_value_that_the_ontology_lacks_is_named_with_its_row(ontology):
    labels = LABELS.assign(colour=LABELS.colour.mask(LABELS.index == 7, "mauve"))
    with pytest.raises(cemap.CemapError, match=r"row 7.*'colour'.*'mauve'"):
        read_labels(labels, read_ontology(ontology(DEFINITION)), outputs=OUTPUTS, count=len(X))


def test_learned_rules_fill_only_the_gaps_and_assumptions_are_shown(ontology):
    explainer = cemap.fit(network(), X, LABELS, ontology(DEFINITION), OUTPUTS, learn_rules=True)
    assert explainer.rules
    assert all("unripe" in rule for rule in explainer.rules)
    explanation = explainer.explain(NEW_X[RIPE])
    assert (explanation.reason.rules, explanation.reason.assumptions) == ((), ("Fruit",))
    assert "assuming that it is a fruit" in explanation.text
    assert explainer.audit(NEW_X, NEW_LABELS).to_dict()["correct"] > 0.95

    with pytest.warns(UserWarning, match=r"Unripe +0%"):
        soft = explainer.with_ontology(ontology(SOFT + "Class: Heavy EquivalentTo: weight some xsd:decimal[> 100]"))
    reason, is_red = soft.explain(NEW_X[RIPE]).reason, NEW_LABELS.colour == "red"
    assert [rule.source for rule in reason.rules] == ["soft"]
    assert reason.precision == pytest.approx(4 / 7, abs=0.12)
    assert soft.audit(NEW_X, NEW_LABELS).to_dict()["rules"]["precision"] == pytest.approx(NEW_IS_RIPE[is_red].mean())


def test_the_check_needs_no_model_and_proposes_an_axiom_that_mends_the_gap(ontology, tmp_path, capsys):
    LABELS.assign(label=np.where(IS_RIPE, "Ripe", "Unripe")).to_csv(labels := tmp_path / "labels.csv", index=False)

    def check(text, *flags):
        status = main(
            ["check", str(ontology(text)), "--labels", str(labels), "--outputs", "Unripe,Ripe", "--json", *flags]
        )
        return status, json.loads(capsys.readouterr().out)

    status, found = check(DEFINITION)
    unripe, ripe = found["outputs"]
    assert (status, found["assumed"], ripe["justified"], unripe["justified"]) == (1, ["Fruit"], IS_RIPE.sum(), 0)
    body = unripe["axiom"].partition(" SubClassOf ")[0]
    _, mended = check(f"{DEFINITION}Class: Mend EquivalentTo: {body} SubClassOf: Unripe")
    assert mended["outputs"][0]["justified"] == unripe["axiom_adds"] > 0

    orchard = DEFINITION.replace("Fruit and", "Picked and") + "Class: Picked\n"
    assert check(orchard)[1]["outputs"][1]["missing"] == ["Picked"]
    assert check(orchard, "--given", "Picked")[1]["outputs"][1]["justified"] == IS_RIPE.sum()


def test_labels_with_several_outputs_at_once_show_that_the_model_is_multilabel():
    def kind(first, second):
        columns = {"Unripe": first.astype(float), "Ripe": second.astype(float)}
        return meaning_of(network()(X).detach().numpy(), False, tuple(OUTPUTS), None, columns, None, None).kind

    assert kind(~IS_RIPE, IS_RIPE) == "multiclass"
    assert kind((LABELS.bruised == "yes").to_numpy(), IS_RIPE) == "multilabel"


@pytest.mark.parametrize(
    ("columns", "values"),
    [
        (["food"], ["Positive", "Negative", "unknown"]),
        (["food", "service"], ["Positive", "Negative"]),
        (["food", "service"], ["Positive", "Negative", "unknown"]),
        (["food", "label"], ["Positive", "Negative"]),
    ],
)
def test_a_category_that_shares_its_name_with_an_output_is_not_that_output(columns, values):
    labels = pd.DataFrame(np.random.default_rng(0).choice(values, (60, len(columns))), columns=columns)
    outputs = ["NEGATIVE", "POSITIVE"]
    found = read_labels(labels, ontology_of_outputs(outputs), outputs=outputs, count=60, invent=True)
    assert found.class_column == ("label" if "label" in columns else None)
    assert [each.column for each in found.attributes] == [name for name in columns if name != "label"]
    assert found.columns['food value "Positive"'].tolist() == (labels.food == "Positive").tolist()
