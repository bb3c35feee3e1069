"""The web page, in Chromium."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.conftest import DATA
from tests.serving.conftest import IMAGE, MARKUP, ROUTE

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser, server):
    """At a phone's width. It must never scroll sideways, fail in a script, or ask another host for anything."""
    page, faults = browser.new_page(viewport={"width": 360, "height": 700}), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog))
    page.on("request", lambda request: request.url.startswith((server.url, "data:")) or faults.append(request.url))
    page.goto(server.url)
    yield page
    assert page.locator("html").evaluate("each => each.scrollWidth") <= 360
    assert faults == []
    page.close()


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("each => each === document.activeElement"):
            return
    pytest.fail("The keyboard does not reach it")


def explain_values(page, bundle, text):
    page.get_by_label("Bundle").select_option(bundle)
    page.get_by_label("type its values").fill(text)
    page.get_by_role("button", name="Explain").click()


def test_a_sample_is_explained_by_keyboard(page, client):
    expected = client.post(ROUTE, content=IMAGE).json()
    (reason, *_) = expected["justifications"] or expected["opposing"]
    tab_to(page, page.get_by_label("Bundle"))
    page.keyboard.press("ArrowDown")
    tab_to(page, page.get_by_role("button", name="first.png"))
    page.keyboard.press("Enter")
    expect(page.locator("#reason")).to_have_text(expected["text"])
    expect(page.locator("#verdict")).to_have_text(expected["verdict"])
    expect(page.locator(".proof li")).to_have_count(1 + len(reason["steps"]))
    expect(page.get_by_role("checkbox")).to_have_count(16)
    expect(page.locator("canvas")).to_have_count(sum(each["holds"] for each in reason["observations"]))


def test_a_dropped_file_is_explained_and_a_bad_one_is_reported(page):
    page.get_by_label("Drop or paste").set_input_files(DATA / "lights.ttl")
    expect(page.get_by_role("alert")).to_contain_text("not an image")
    dropped = page.evaluate_handle(
        "bytes => { const d = new DataTransfer(); d.items.add(new File([new Uint8Array(bytes)], 'a')); return d; }",
        list(IMAGE),
    )
    page.dispatch_event("#drop", "drop", {"dataTransfer": dropped})
    expect(page.locator("#output")).to_contain_text("Commercial")
    expect(page.get_by_role("alert")).to_be_hidden()


def test_flipping_an_observation_shows_what_follows(page):
    explain_values(page, "vectors", "[1, 1, 0]")
    expect(page.locator("#output")).to_have_text("Go")
    tab_to(page, page.get_by_label("has some Green"))
    page.keyboard.press("Space")
    expect(page.locator("#follows b")).to_have_text("not (Go)")
    page.keyboard.press("Space")
    expect(page.locator("#follows")).to_be_hidden()


def test_another_method_explains_the_same_input(page):
    explain_values(page, "vectors", "[1, 1, 0]")
    page.get_by_label("Method").select_option("soft_tree")
    expect(page.locator("#reason")).to_contain_text("The soft tree agrees")
    expect(page.get_by_alt_text("The soft tree")).to_be_visible()


def test_names_and_labels_stay_text(page):
    explain_values(page, MARKUP, "[1, 1, 0]")
    expect(page.locator("#reason")).to_contain_text("<img src=x")
    expect(page.locator("img")).to_have_count(0)


def test_a_game_is_played_to_its_end_with_each_move_explained(page):
    page.get_by_label("Bundle").select_option("game")
    crosses, turn = page.locator("#board button", has_text="X"), page.locator("#turn")
    expect(crosses).to_have_count(1)
    page.get_by_label("Why not").select_option(index=1)
    expect(page.locator("#contrast")).not_to_be_empty()
    for moves in range(2, 6):
        expect(page.locator("#reason")).to_contain_text("played")
        page.locator("#board button[aria-disabled=false]").first.press("Enter")
        expect(crosses.nth(moves - 1).or_(page.get_by_text("You win."))).to_be_visible()
        if "Your move" not in turn.inner_text():
            break
    assert turn.inner_text().endswith(("X wins.", "You win.", "A draw."))


def test_the_page_asks_for_a_token(page):
    def guard(route):
        allowed = route.request.headers.get("authorization") == "Bearer secret"
        route.continue_() if allowed else route.fulfill(status=401, json={"detail": "No."})

    page.route("**/v1/**", guard)
    page.reload()
    for token, shown in [("wrong", page.get_by_text("The token is wrong.")), ("secret", page.get_by_label("Bundle"))]:
        page.get_by_label("Token").fill(token)
        page.keyboard.press("Enter")
        expect(shown).to_be_visible()
