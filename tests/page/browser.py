"""Chromium, for the tests of the page and the report."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
PHONE, DESKTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
expect.set_options(timeout=30_000)


@contextmanager
def one_tab():
    """The tests of a file share a tab, since opening one costs more than most of them do."""
    if not CHROMIUM:
        pytest.skip("needs Chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM).new_page(reduced_motion="reduce")


@contextmanager
def watched(page, origin):
    """At a phone's width. It must never scroll sideways, fail in a script, or ask another host for anything."""
    faults = []
    listeners = {
        "pageerror": lambda error: faults.append(error),
        "dialog": lambda dialog: faults.append(dialog),
        "request": lambda request: request.url.startswith((origin, "data:")) or faults.append(request.url),
    }
    for event, listener in listeners.items():
        page.on(event, listener)
    page.set_viewport_size(PHONE)
    yield page
    page.unroute_all(behavior="ignoreErrors")
    for event, listener in listeners.items():
        page.remove_listener(event, listener)
    assert page.locator("html").evaluate("each => each.scrollWidth") <= page.viewport_size["width"]
    assert faults == []


def tab_to(page, target):
    expect(target).to_be_visible()
    for _ in range(60):
        page.keyboard.press("Tab")
        if target.evaluate("each => each === document.activeElement"):
            return
    pytest.fail("The keyboard does not reach it")


def fail_once(page, pattern):
    page.route(pattern, lambda route: route.fulfill(status=503, json={"detail": "The queue is full."}), times=1)
