"""The web page in Chromium, in front of the real routes, mappers and reasoner."""

import re
from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

import cemap
from cemap.logic import Observation, Reasoner, read_ontology
from cemap.serving.guards import digest_of
from tests.conftest import DATA
from tests.page.browser import DESKTOP, PHONE, fail_once, tab_to, watched
from tests.page.conftest import MARKUP, REVIEW, STATE
from tests.page.service import listening

BUILDINGS = DATA / "run-v1" / "bundles" / "commercial-c6"
SAMPLES = sorted((DATA / "run-v1" / "samples").iterdir())
EXPLAIN, FOLLOWS = "**/explain?*", "**/consequences?*"
SYNTAX = re.compile(r"has some |not \(|SubClassOf|EquivalentTo|High[A-Z]|undefined|NaN|\[object")
EVERY_FLIP = """async () => {
  const panel = document.getElementById("follows"), answers = [];
  const boxes = [...document.querySelectorAll(".readings input")];
  const texts = (selector, within = panel) => [...within.querySelectorAll(selector)].map((each) => each.textContent);
  for (const box of boxes) {
    box.click();
    await new Promise((done) => new MutationObserver(done).observe(panel, { childList: true }));
    const ticked = boxes.filter((each) => each.checked).map((each) => each.parentNode.textContent);
    const conflicts = [...panel.querySelectorAll(".conflict")].map((each) => texts("li", each));
    answers.push({ ticked, conclusions: texts("h4"), conflicts });
    box.click();
  }
  return answers;
}"""


@pytest.fixture
def page(tab, url):
    with watched(tab, "http://127.0.0.1:"):
        yield tab


@pytest.fixture
def show(page, url):
    def show(bundle):
        page.goto(f"{url}/?{urlencode({'bundle': bundle})}")
        expect(page.locator("#reason")).to_be_visible()

    return show


def altered(page, pattern, change):
    """Changes what the service really answers."""

    def handle(route):
        content = route.fetch().json()
        change(content)
        route.fulfill(json=content)

    page.route(pattern, handle)


def test_every_single_flip_of_every_sample_gets_the_reasoners_answer(page, show):
    ontology = read_ontology(BUILDINGS / "ontology" / "ontology.owl")
    reasoner, verdicts = Reasoner(ontology), []
    concepts = [each.concept for each in cemap.load(BUILDINGS).explain(SAMPLES[0]).observations]

    def observation(said):
        """From "Has no tiled roof"."""
        _, article, noun = said.split(" ", 2)
        name = "Sign" if noun == "pole sign" else noun.title().replace(" ", "")
        return Observation(ontology.parse(f"has some {name}"), article != "no")

    show("commercial-c6")
    for sample in SAMPLES:
        page.get_by_role("button", name=sample.name).click()
        expect(page.get_by_role("checkbox")).to_have_count(len(concepts))
        for shown in page.evaluate(EVERY_FLIP):
            ticked = {observation(said).concept for said in shown["ticked"]}
            world = [Observation(concept, concept in ticked) for concept in map(ontology.parse, concepts)]
            verdicts.append(verdict := reasoner.verdict(world, ontology.parse("Commercial")))
            titles = {"entailed": ["Commercial building"], "refuted": ["Not a commercial building"]}
            assert (shown["conclusions"], bool(shown["conflicts"])) == (
                titles.get(verdict, []),
                verdict == "inconsistent",
            )
            for conflict in shown["conflicts"]:
                assert set(map(observation, conflict)) <= set(world)
                assert not reasoner.consistent(list(map(observation, conflict)))
    assert len(verdicts) == 12 * 16
    assert {"entailed", "refuted", "inconsistent"} <= set(verdicts)


def test_a_sample_is_explained_by_keyboard_and_in_words(page, show):
    expected = cemap.load(BUILDINGS).explain(SAMPLES[1])
    show("commercial-c6")
    tab_to(page, page.get_by_role("button", name=SAMPLES[1].name))
    page.keyboard.press("Enter")
    expect(page.locator("#reason")).to_have_text(expected.text)
    expect(page.locator("#reason")).to_be_in_viewport()
    expect(page.locator("#verdict")).to_have_text(expected.verdict.capitalize())
    expect(page.locator("#figures")).to_contain_text("Nothing that it clearly saw implies this output")
    assert not SYNTAX.search(page.locator("main").inner_text())
    assert expected.verdict == "unsupported"
    expect(page.locator("#details")).not_to_contain_text("in bold")


def test_each_cited_concept_has_its_map_or_is_said_to_have_none(page, show):
    def cite(explanation):
        facts = [("Awning", True), ("Table", True), ("Car", False)]
        claims = [{"concept": f"has some {name}", "holds": holds, "probability": 0.9} for name, holds in facts]
        explanation["justifications"][0]["observations"] = claims
        explanation["heat_maps"] = {"has some Awning": [[0, 1], [0, 0]], "has some Car": [[0, 0], [0, 0]]}

    altered(page, EXPLAIN, cite)
    show("commercial-c6")
    expect(page.locator("figcaption")).to_have_text(["What the network sees", "Has an awning"])
    expect(page.locator("#seen")).to_contain_text("There is no map that can be trusted for “has a table”.")


def test_a_file_is_named_and_explained_and_a_bad_one_is_reported(page, show):
    show("commercial-c6")
    page.get_by_label("Choose a file").set_input_files(DATA / "lights.ttl")
    expect(page.get_by_role("alert")).to_contain_text("not an image")
    expect(page.locator("#chosen")).to_have_text("lights.ttl")
    expect(page.get_by_role("checkbox")).to_have_count(0)
    dropped = page.evaluate_handle(
        "bytes => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(bytes)], 'a.png')); return d; }",
        list(SAMPLES[0].read_bytes()),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    expect(page.locator("#output")).to_contain_text("ommercial building")
    expect(page.locator("#chosen")).to_have_text("a.png")
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_failed_flip_leaves_no_earlier_conclusion(page, show):
    show("outpost")
    page.get_by_role("checkbox").nth(0).click()
    expect(page.locator("#follows").locator("h4, .conflict").first).to_be_visible()
    fail_once(page, FOLLOWS)
    page.get_by_role("checkbox").nth(1).click()
    expect(page.locator("#follows")).to_have_text("The queue is full.Try again")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#follows").locator("h4, .conflict").first).to_be_visible()
    page.get_by_role("button", name="Undo changes").click()
    expect(page.locator("#follows")).to_contain_text("Change any answer")


@pytest.mark.parametrize("size", [PHONE, DESKTOP])
def test_the_flips_panel_covers_no_box(page, show, size):
    page.set_viewport_size(size)
    show("commercial-c6")
    page.get_by_label("Has a pipe").click()
    expect(page.locator("#follows").locator("h4, .conflict").first).to_be_visible()
    on_top = """boxes => boxes.map((box) => {
      box.focus();
      const { x, y, width, height } = box.getBoundingClientRect();
      return document.elementFromPoint(x + width / 2, y + height / 2) === box;
    })"""
    assert page.get_by_role("checkbox").evaluate_all(on_top) == [True] * 16


def test_a_sample_fills_the_form_of_a_state_and_the_form_is_accepted(page, show):
    explainer = cemap.load(DATA / "bundle-v2")
    show("outpost")
    for name, value in zip(["wood", "barracks", "soldiers", "towers razed"], STATE, strict=True):
        expect(page.locator("#typed").get_by_label(name)).to_have_value(str(value))
    page.locator("#typed").get_by_label("soldiers").fill("12")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("#reason")).to_have_text(explainer.explain([7.1, 1, 12, 0]).text)
    expect(page.locator(".values dd")).to_have_text(["7.1", "1", "12", "0"])
    assert not SYNTAX.search(page.locator("main").inner_text())


@pytest.mark.parametrize("method", ["soft_tree", "grey_box", "action_influence"])
def test_each_surrogate_has_its_view_and_answers_why_not(page, show, method):
    show("outpost")
    page.get_by_label("Method").select_option(method)
    rival = "Attack"
    expected = cemap.load(DATA / "bundle-v2").explain(STATE, method=method, why_not=rival)
    expect(page.locator("#reason")).to_have_text(expected.text)
    expect(page.locator("#verdict")).to_have_text({True: ["Agrees"], False: ["Disagrees"], None: []}[expected.agrees])
    expect(page.get_by_alt_text("The soft tree")).to_have_count(int(method == "soft_tree"))
    expect(page.get_by_role("checkbox")).to_have_count(0)
    page.get_by_label("Why not").select_option(rival)
    expect(page.locator("#contrast")).to_have_text(expected.contrast.text)


def test_a_text_is_marked_where_its_concepts_were_seen(page, show):
    show("reviews")
    expect(page.get_by_label("Text")).to_have_value(REVIEW)
    expect(page.locator("#output")).to_have_text("Good review")
    expect(page.locator("blockquote mark", has_text=re.compile("^tasty$"))).to_be_visible()
    expect(page.locator("blockquote")).to_have_text(REVIEW)
    page.get_by_label("Text").fill("bland and rude")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("#output")).to_have_text("Bad review")


def test_a_column_of_categories_is_one_control_and_a_learned_rule_is_called_so(page, show):
    show("reviews")
    expect(page.locator("#figures")).to_contain_text(re.compile(r"Precision 100.0%.*learned rule"))
    expect(page.locator(".proof .badge").first).to_have_text("Learned rule")
    expect(page.locator("#effects")).to_contain_text(re.compile(r"Food is tasty\s*falls \d\d points"))
    expect(page.get_by_role("checkbox")).to_have_count(0)
    service = page.locator(".readings").get_by_label("Service")
    assert sorted(service.locator("option").all_inner_texts()) == ["kind", "rude", "unknown"]
    expect(service).to_have_value("kind")
    service.select_option("rude")
    expect(page.locator("#follows h4")).to_have_text("Bad review")
    expect(page.locator("#follows")).to_contain_text("Learned rule")


def test_a_row_is_a_form_a_number_has_ranges_and_names_stay_text(page, show):
    show(MARKUP)
    form, readings = page.locator("#typed"), page.locator(".readings")
    expect(form.get_by_label("income")).to_have_value("80.1")
    expect(page.locator("#output")).to_have_text("Approval")
    readings.get_by_label("Income").select_option(index=0)
    expect(readings.get_by_label("Income")).to_have_value(re.compile(r"at most [\d.]+$"))
    expect(page.locator("#follows h4")).to_have_text("Refusal")
    form.get_by_label(MARKUP).fill("1")
    page.get_by_role("button", name="Explain").click()
    expect(page.locator("#output")).to_have_text("Refusal")
    expect(readings.get_by_label("Record")).to_have_value(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_warnings_assumptions_and_model_labelled_labels_are_said(page, show):
    def doubt(explanation):
        explanation["warnings"] = ["This input is unlike the others."]
        explanation["justifications"][0]["assumptions"] = ["Outpost"]

    altered(page, EXPLAIN, doubt)
    altered(
        page, "**/v1/bundles?*", lambda found: found[1]["audit"].update(labels_by="model:siglip", summary="Trust it.")
    )
    show("outpost")
    expect(page.locator("#answer")).to_contain_text("Warning. This input is unlike the others.")
    expect(page.locator(".proof")).to_contain_text("Assumed of every input: Outpost.")
    expect(page.locator("#audit")).to_contain_text(re.compile(r"model-labelled.*siglip.*99.5%.*91.5%.*Trust it"))


def test_a_row_has_a_field_for_each_type_of_column_and_other_arrays_are_json(page, show):
    types = {"age": "number", "job": "text", "owner": "boolean", "debt": "number"}
    columns = [{"name": name, "type": kind, "categories": ["nurse"] * (kind == "text")} for name, kind in types.items()]

    def reshape(bundles):
        bundles[0].update(form="table", columns=columns)
        bundles[1]["inputs"][0]["shape"] = [2, 2]

    altered(page, "**/v1/bundles?*", reshape)
    show("commercial-c6")
    page.get_by_label("age", exact=True).fill("-3.5")
    page.get_by_label("job").fill("007")
    page.get_by_label("owner").select_option("false")
    with page.expect_request(EXPLAIN) as sent:
        page.get_by_role("button", name="Explain").click()
    assert sent.value.post_data_json == {"input": {"age": -3.5, "job": "007", "owner": False, "debt": None}}
    page.get_by_label("Bundle").select_option("outpost")
    expect(page.get_by_label("as JSON")).not_to_have_value("")
    page.get_by_label("as JSON").fill("[1, 2")
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_role("alert")).to_have_text("The values are not valid JSON. Type an array of 2 × 2 numbers.")


def test_outputs_that_can_hold_together_are_each_explained(page, show):
    altered(page, "**/v1/bundles?*", lambda found: found[1]["glossary"].update(kind="multilabel"))
    show("outpost")
    page.get_by_label("What about").select_option("Build")
    expect(page.locator("#contrast")).to_have_text(cemap.load(DATA / "bundle-v2").explain(STATE, output="Build").text)


def test_a_reload_keeps_the_bundle(page, show):
    show("commercial-c6")
    page.get_by_label("Bundle").select_option(MARKUP)
    page.reload()
    expect(page.get_by_label("Bundle")).to_have_value(MARKUP)


def test_a_request_that_hangs_is_given_up(page, show):
    show("outpost")
    page.evaluate("() => { const real = setTimeout; window.setTimeout = (work, delay) => real(work, delay / 100); }")
    page.route(EXPLAIN, lambda route: None)
    page.get_by_role("button", name="Explain").click()
    expect(page.get_by_role("alert")).to_have_text("The service took too long to answer.")
    expect(page.get_by_text("Explaining…")).to_have_count(0)


def test_a_wrong_token_is_called_wrong_and_a_401_brings_the_prompt_back(page, service):
    def enter(token):
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")

    with listening(replace(service, token=digest_of("s3cret"))) as url:
        page.goto(f"{url}/?bundle=outpost")
        for token in ("пароль ✓", "wrong", "é"):
            enter(token)
            expect(page.get_by_role("alert")).to_have_text("The token is wrong.")
        enter(" s3cret ")
        expect(page.locator("#reason")).to_be_visible()
        page.route(FOLLOWS, lambda route: route.fulfill(status=401, json={"detail": "No."}), times=1)
        page.get_by_role("checkbox").first.click()
        enter("s3cret")
        expect(page.get_by_role("checkbox").first).to_be_focused()
        expect(page.locator("#follows").locator("h4, .conflict").first).to_be_visible()
