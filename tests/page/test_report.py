"""The report, from a stored run whose figures are replaced by those of other kinds of study."""

import json
import re
import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import cemap
from cemap.explain.explanation import Highlight
from cemap.formats import write_manifest
from cemap.study.report import gallery
from cemap.study.report.page import render_report
from cemap.study.results import RESULTS
from tests import lights
from tests.conftest import DATA
from tests.page.browser import DESKTOP, PHONE, watched

SYNTAX = re.compile(r"has some |not \(|High[A-Z]|Play[A-Z]|None|nan\b")
OUTPOST = json.loads((DATA / "bundle-v2" / "manifest.json").read_text())


@pytest.fixture
def page(tab):
    with watched(tab, "about:"):
        yield tab


def run_of(folder, entries, results=()):
    """Each entry has its bundle's `folder`, and may have a `gallery`."""
    record = json.loads((DATA / "run-v1" / "run.json").read_text())
    (folder / "gallery").mkdir()
    for entry in entries:
        shutil.copytree(entry.pop("folder"), folder / "bundles" / entry["name"])
        shown = {"examples": [], "worst": []} | entry.pop("gallery", {})
        write_manifest(gallery.gallery_path(folder, entry["name"]), gallery.FORMAT, gallery.VERSION, shown)
    (folder / "run.json").write_text(json.dumps(record | {"bundles": entries}))
    schema = pq.read_schema(DATA / "run-v1" / RESULTS)
    pq.write_table(pa.Table.from_pylist(list(results), schema), folder / RESULTS)
    return render_report(folder)


def read(page, html):
    """The report's text, once it is known to fit both widths."""
    page.set_content(html)
    for size, tables in ((DESKTOP, ".scroll"), (PHONE, ".scroll:has(table)")):
        page.set_viewport_size(size)
        assert page.locator(tables).evaluate_all("all => all.filter(each => each.scrollWidth > each.clientWidth)") == []
        assert page.locator("html").evaluate("each => each.scrollWidth") <= size["width"]
    page.set_viewport_size(DESKTOP)
    return " ".join(page.locator("body").inner_text().split())


def in_order(text, *parts):
    positions = [text.index(part) for part in parts]
    return positions == sorted(positions)


@pytest.fixture(scope="module")
def cheat(tmp_path_factory):
    """Takes any two lights for Go, even if one is blue. Some of its examples are labelled falsely."""
    images, labels, _ = lights.pictures(300, seed=0)
    explainer = cemap.fit(lights.network(weights=(1, 1, 1)), images, labels, lights.ONTOLOGY, "Go", few_labels=False)
    explainer.save(folder := tmp_path_factory.mktemp("cheat"))
    dark = images[~labels["has some Red"] & ~labels["Go"] & ~labels["has some Blue"] & labels["has some Green"]][:1]
    cards = gallery._cards(explainer._bundle, ["dark.png"], dark, [{"has some Red": True}])
    audit = explainer.audit(*lights.pictures(300, seed=1)[:2]).to_dict()
    return {"folder": folder, "complexity": None, "audit": audit, "gallery": {"examples": cards, "worst": cards}}


def test_a_report_opens_with_the_summary_and_says_shortcuts_and_weak_concepts_in_words(page, cheat, tmp_path):
    audit = cheat["audit"] | {"weak_concepts": ["has some Green"], "labels_by": "model:<siglip>"}
    audit["summary"] = "These reasons <b>hide</b> a shortcut."
    text = read(page, run_of(tmp_path, [cheat | {"name": "go", "main_class": "Go", "audit": audit}]))
    assert in_order(text, audit["summary"], "model-labelled, by <siglip>", "Shortcut:", "Examples", "the controls?")
    assert page.locator("tr", has_text="Shortcut").filter(has_text="blue").count() == 1
    assert "green" in page.locator("tr", has_text="Weak").inner_text()
    assert re.search(r"The reason is false. The labels say: has (a|some)[a-z ]+red", text)
    wrong = audit["mistakes"]
    assert f"flags {round(wrong['caught']['share'] * wrong['count'])} of {wrong['count']} (" in text
    assert not SYNTAX.search(text)
    assert in_order(text, "Held-out inputs are", "A control gives", audit["summary"], "effect is", "Effects: has")
    assert in_order(text, "AUROC is the chance", "an AUROC of")
    assert in_order(text, "Belief is the chance", "Mean belief")


def test_several_bundles_are_set_side_by_side_with_their_controls(page, cheat, tmp_path):
    clean = cheat["audit"] | {"shortcuts": [], "correct": 0.123}
    entries = [cheat | {"name": "a", "main_class": "First"}, cheat | {"name": "b", "main_class": "<2>", "audit": clean}]
    text = read(page, run_of(tmp_path, entries))
    first, second = page.locator("table").first.locator("tr").all_inner_texts()[1:]
    assert ("shortcut" in first, "shortcut" in second) == (True, False)
    assert in_order(second, "<2>", "12.3%", f"{clean['controls']['output_only']:.1%}")
    assert text.count("Can its reasons be trusted?") == 2


def test_an_old_run_is_promised_no_interval_and_gets_no_chart_over_one_complexity(page):
    text = read(page, render_report(DATA / "run-v1"))
    assert ("Grey ranges" in text) == bool(page.locator(".range").count())
    assert "Grey ranges" not in text.partition("Main networks the paper")[0]
    assert not SYNTAX.search(text)
    assert "Loss by category" in text
    assert "Loss by complexity" not in text
    page.set_viewport_size(PHONE)
    page.wait_for_function("[...document.querySelectorAll('.chart')].every(each => each.height > each.width)")


def test_a_gym_report_begins_with_the_agent_and_shows_its_rules_and_surrogates(page, tmp_path):
    methods = {
        method: {"figures": figures, "picture": None, "examples": [{"name": "first.json", "text": f"By {method}."}]}
        for method, figures in cemap.load(DATA / "bundle-v2").methods.items()
        if method != "ontology"
    }
    section = {
        "template": "report-gym.html",
        "summary": ["Mean reward 38.", "The rules were mined."],
        **dict.fromkeys(["solved_at", "rival", "activation", "normalised", "clashes"]),
        "variables": ["wood", "barracks"],
        "rules": [
            {"name": "Rule 1", "action": "gather", "conditions": ["HighBarracks"], "support": 0.5, "precision": 1}
        ],
        "tolerance": 0.03,
        "most_words": 40,
        "simplicity": [
            {"conditions": "thresholds", "rules": 8, "fidelity": 0.9, "lost": 0.02, "words": 9, "chosen": True}
        ],
    }
    entry = {"folder": DATA / "bundle-v2", "name": "o", "main_class": "Outpost", "complexity": None, "section": section}
    surrogates = {"comparison": OUTPOST["comparison"], "methods": methods}
    text = read(page, run_of(tmp_path, [entry | {"audit": OUTPOST["audit"], "gallery": {"surrogates": surrogates}}]))
    assert page.locator("h3").first.inner_text() == "The agent"
    assert in_order(text, "Mean reward 38.", "Rule 1: gather if barracks above", "Thresholds Kept 8 9 90.0% 2.0")
    assert in_order(text, "Soft tree 98.5% 28 weights", "By soft_tree.", "model-labelled", "By action_influence.")
    assert not SYNTAX.search(text)


def test_the_tictactoe_report_lists_its_rules_and_sets_the_averages_beside_the_published_ones(page, tmp_path):
    def row(method, order, architecture, loss):
        design = {"method": method, "order": order, "architecture": architecture, "test_loss": loss, "val_loss": loss}
        return {
            "purpose": "comparison",
            "main_class": "Game",
            "concept": "XCentre",
            "trial": 0,
            "test_accuracy": 1,
            **design,
        }

    shares = ["wins", "losses", "losses_to_minimax", "optimal", "justified", "chance", "blunders_justified"]
    figures, sets = dict.fromkeys(shares, 0.5), {"train": 4, "validation": 2, "test": 2}
    section = {"template": "report-tictactoe.html", "positions": 2423, "boards": sets, "balanced": sets}
    section |= {"strength": figures | {"games": 40, "positions_met": 9}, "coverage": figures}
    section["rules"] = [
        {"goal": "to win", "share": 0.31, "followed": 0.99},
        {"goal": "to block", "share": 0, "followed": None},
    ]
    entry = {"folder": DATA / "bundle-v2", "name": "t", "main_class": "Game", "complexity": None, "section": section}
    results = [row("manual", None, "b", 0.1), row("manual", None, "b", 0.2), row("manual", None, "a", 0.4)]
    text = read(page, run_of(tmp_path, [entry | {"audit": OUTPOST["audit"]}], results))
    assert page.locator("h3").first.inner_text() == "The agent"
    assert "To win 31.0% 99.0% To block 0.0% –" in text
    assert "Manual (b) 1.50e-01 1.0000 2.41e-04 1" in text


def test_a_text_is_cut_into_passages_by_its_heaviest_highlights():
    highlights = {"food": [Highlight(2, 7, 0.9), Highlight(8, 10, 0.01)], "service": [Highlight(5, 10, 0.5)]}
    assert gallery.passages("🍜 tasty ok!", highlights) == [
        ("🍜 ", None),
        ("tasty", "food"),
        (" ok", "service"),
        ("!", None),
    ]
    long = gallery.passages("a" * 5000, {"food": [Highlight(4000, 4002, 1)]})
    assert long == [("a" * gallery.CHARACTERS, None), ("…", None)]
