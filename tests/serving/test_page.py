"""Playing tic-tac-toe on the page of a real `cemap serve`. tests/page has the rest of the page."""

import pytest
from playwright.sync_api import expect

from tests.page.browser import DESKTOP, PHONE, fail_once, one_tab, watched

MOVE = "**/move?*"


@pytest.fixture(scope="module")
def tab():
    with one_tab() as tab:
        yield tab


@pytest.fixture
def page(tab, server):
    with watched(tab, server.url):
        tab.goto(f"{server.url}/?bundle=game")
        expect(marks(tab, "X")).to_have_count(1)
        yield tab


def marks(page, mark):
    return page.locator("#board button", has_text=mark)


def play(page):
    page.locator("#board button[aria-disabled=false]").first.press("Enter")


def ask_why_not(page):
    page.get_by_label("Why not").select_option(index=1)
    expect(page.locator("#contrast")).to_contain_text("play")


def test_a_game_is_played_to_its_end_with_each_move_explained_in_words(page):
    turn = page.locator("#turn")
    for moves in range(2, 6):
        expect(page.locator("#reason")).to_contain_text("played")
        expect(page.locator("main")).not_to_contain_text("PlayTop", use_inner_text=True)
        play(page)
        expect(marks(page, "X").nth(moves - 1).or_(page.get_by_text("You win."))).to_be_visible()
        if "Your move" not in turn.inner_text():
            break
    assert turn.inner_text().endswith(("X wins.", "You win.", "A draw."))


def test_the_reason_and_why_not_are_on_one_screen_with_the_board(page):
    ask_why_not(page)
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        for part in ("#board", "#reason", "#contrast"):
            expect(page.locator(part)).to_be_in_viewport(ratio=0.99)


def test_a_best_move_that_the_rules_do_not_call_for_is_not_shown_as_a_fault(page):
    def contradict(route):
        turn = route.fetch().json()
        assert turn["explanation"]["decision"]["right"]  # every opening is a best move
        turn["explanation"]["verdict"] = "contradicted"
        route.fulfill(json=turn)

    page.route(MOVE, contradict)
    page.get_by_role("button", name="New game").click()
    expect(page.locator("#verdict")).to_have_text("Also a best move")
    expect(page.locator("#figures")).to_contain_text("The rules prefer another move")


def test_a_failed_move_is_taken_back_and_the_last_explanation_still_works(page):
    fail_once(page, MOVE)
    play(page)
    expect(page.get_by_role("alert")).to_have_text("The queue is full.")
    expect(marks(page, "O")).to_have_count(0)
    ask_why_not(page)
    page.get_by_role("checkbox").first.click()
    expect(page.locator("#follows")).to_contain_text("reasoner's answer")
    page.get_by_role("button", name="Try again").click()
    expect(marks(page, "X")).to_have_count(2)


def test_a_new_game_during_a_move_does_not_bring_the_old_board_back(page):
    play(page)
    expect(marks(page, "X")).to_have_count(2)
    held = []
    page.route(MOVE, lambda route: held.append(route))
    for step in (lambda: play(page), page.get_by_role("button", name="New game").click):
        with page.expect_request(MOVE):
            step()
    expect(page.locator("#turn")).to_have_text("X is choosing…")
    assert page.locator("#board").inner_text().strip() == ""
    assert len(held) == 2
    for route in reversed(held):
        route.continue_()
    expect(marks(page, "X")).to_have_count(1)
    expect(marks(page, "O")).to_have_count(0)
