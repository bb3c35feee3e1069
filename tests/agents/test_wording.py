"""Anyone's ontology gets the same form, in its own words."""

import numpy as np
import pytest

from cemap.explain.agents import AgentJustifier
from cemap.explain.options import PLAIN, Options
from cemap.logic import read_ontology
from cemap.networks.outputs import Outputs

RULES = """
Prefix: : <http://example.org/cart#>
Prefix: rdfs: <http://www.w3.org/2000/01/rdf-schema#>
Ontology: <http://example.org/cart>
Class: Tilt Annotations: rdfs:label "{tilt}"
Class: Fast Annotations: rdfs:label "{fast}"
Class: Balance Annotations: rdfs:label "to keep the pole up"
Class: Right Annotations: rdfs:label "{right}" DisjointWith: PushLeft
Class: PushLeft
Class: Rule1 Annotations: rdfs:label "{rule}" EquivalentTo: Tilt and not Fast SubClassOf: Right{goal}
"""
WORDS = {"tilt": "has a tilt", "fast": "has speed above 0.4", "right": "push right", "rule": "first case", "goal": ""}


@pytest.fixture
def explain(tmp_path):
    def explain(scores=(0.1, 0.9), seen=(0.99, 0.01), options=PLAIN, **words):
        (tmp_path / "rules.owl").write_text(RULES.format(**WORDS | words), encoding="utf-8")
        outputs = Outputs("action", ("PushLeft", "Right"))
        justifier = AgentJustifier(read_ontology(tmp_path / "rules.owl"), outputs, ["Tilt", "Fast"], 0.5)
        return justifier.explain(np.array(scores), seen, options)

    return explain


@pytest.mark.parametrize(
    ("words", "text"),
    [
        ({}, "It saw a tilt and speed at most 0.4, so it pushed right."),
        ({"rule": "is covered by rule 1"}, "It saw a tilt and speed at most 0.4, so by rule 1 it pushed right."),
        (
            {"goal": ", Balance"},
            "It saw a tilt and speed at most 0.4 and wanted to keep the pole up, so it pushed right.",
        ),
        ({"rule": "to catch it"}, "It saw a tilt and speed at most 0.4 and wanted to catch it, so it pushed right."),
        ({"fast": "has a wall ahead"}, "It saw a tilt and no wall ahead, so it pushed right."),
        ({"fast": "the cart racing"}, "It saw a tilt but not the cart racing, so it pushed right."),
        ({"fast": "is racing"}, "It saw a tilt and that it is not racing, so it pushed right."),
        ({"right": "starboard"}, "It saw a tilt and speed at most 0.4, so it chose 'starboard'."),
    ],
)
def test_labels_supply_the_words(explain, words, text):
    assert explain(**words).text == f"{text} Its next choice was to push left, 0.80 lower in probability."


def test_an_action_against_the_rules_gets_no_motive(explain):
    explanation = explain(scores=(0.9, 0.1), goal=", Balance")
    assert (explanation.verdict, explanation.decision.goal) == ("contradicted", None)
    assert explanation.text.startswith(
        "It pushed left, although it saw a tilt and speed at most 0.4, which is a reason"
    )


def test_an_action_that_no_rule_covers(explain):
    explanation = explain(seen=(0.01, 0.01))
    assert explanation.verdict == "unsupported"
    assert explanation.text.startswith("It pushed right, but nothing that it saw is a reason for that.")


def test_why_not_and_an_output_that_was_not_chosen_read_alike(explain):
    text = "It saw a tilt and speed at most 0.4, which is a reason not to push left. "
    text += "It rated that 0.80 lower in probability."
    assert explain(options=Options(why_not="pushleft")).contrast.text == text
    assert explain(options=Options(output="PushLeft")).text == text
