from dataclasses import replace
from xml.etree import ElementTree

from cemap.explain.explanation import Claim, Conflict, Explanation, Output, Reading, Reason, Rule

NAME, AXIOM = "size some integer[<5]", "<script>A</script> SubClassOf B & C"
CLAIMS = (Claim(NAME, False, 0.75),)
EXPLANATION = Explanation(
    output=Output("B", True, 0.9),
    verdict="justified",
    complete=True,
    observations=(Reading(NAME, 0.25),),
    justifications=(Reason(CLAIMS, (AXIOM,), 0.75, ""),),
    opposing=(),
    conflicts=(Conflict(CLAIMS, (AXIOM,)),),
    change=None,
    text="B, because it is <i>.",
)


def test_a_notebook_shows_the_reason_and_keeps_names_as_text():
    page = ElementTree.fromstring(EXPLANATION._repr_html_())
    shown = list(page.itertext())
    assert shown[0] == EXPLANATION.text
    assert [each.text for each in page.iter("b")] == ["Justified:", "Belief 0.75:"]
    assert shown[shown.index(NAME) + 1] == "no"
    assert (shown.count(AXIOM), shown[-2]) == (2, NAME)
    assert [meter.get("value") for meter in page.iter("meter")] == ["0.750", "0.750", "0.250"]


def test_a_notebook_tells_a_learned_rule_from_an_axiom_and_shows_effects_and_warnings():
    claims = (Claim("Round", True, 0.9, column="granules", value="round", effect=0.42),)
    reason = Reason(claims, (AXIOM,), 0.9, "", precision=0.94, rules=(Rule(AXIOM, "learned"),), assumptions=("Cell",))
    explanation = replace(EXPLANATION, justifications=(reason,), conflicts=(), warnings=("It is <blank>.",))
    shown = "".join(ElementTree.fromstring(explanation._repr_html_()).itertext())
    for part in ("Warning: It is <blank>.", "Precision 94.0%", "every input: Cell", "granules: round", "0.42"):
        assert part in shown
    assert f"Learned from the network's outputs: {AXIOM}" in shown
    assert "Axioms" not in shown
