from xml.etree import ElementTree

from cemap.explain.explanation import Claim, Conflict, Explanation, Output, Reading, Reason


def test_a_notebook_shows_the_reason_and_keeps_names_as_text():
    name, axiom = "size some integer[<5]", "<script>A</script> SubClassOf B & C"
    claims = (Claim(name, False, 0.75),)
    explanation = Explanation(
        output=Output("B", True, 0.9),
        verdict="justified",
        complete=True,
        observations=(Reading(name, 0.25),),
        justifications=(Reason(claims, (axiom,), 0.75, ""),),
        opposing=(),
        conflicts=(Conflict(claims, (axiom,)),),
        change=None,
        text="B, because it is <i>.",
    )
    page = ElementTree.fromstring(explanation._repr_html_())
    shown = list(page.itertext())
    assert shown[:4] == ["Justified", ", belief 0.75", explanation.text, f"not ({name})"]
    assert (shown.count(axiom), shown[-2]) == (2, name)
    assert [meter.get("value") for meter in page.iter("meter")] == ["0.750", "0.750", "0.250"]
