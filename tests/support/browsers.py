"""Chromium as a phone, and the steps that several tests take in it."""

import re
import shutil
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

expect.set_options(timeout=30_000)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@contextmanager
def chromium_browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@contextmanager
def phone(browser, locale="en-GB"):
    """A phone. Any script error, or request to another site, fails the test."""
    context = browser.new_context(
        viewport={"width": 360, "height": 740}, has_touch=True, locale=locale
    )
    faults = []
    context.on("weberror", lambda error: faults.append(error.error))
    context.on(
        "request",
        lambda r: re.match(r"(blob:)?http://127\.0\.0\.1:|data:", r.url) or faults.append(r.url),
    )
    context.on(
        "dialog",
        lambda dialog: (
            dialog.accept() if dialog.type == "confirm" else faults.append(dialog.message)
        ),
    )
    yield context.new_page()
    context.close()
    assert faults == []


def assert_fits(page):
    """No sideways scrolling, and nothing to tap that is under 44 pixels."""
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert page.evaluate(
        "[...document.querySelectorAll('dialog')].every(x => x.scrollWidth <= x.clientWidth)"
    )
    small = """targets => targets.filter(target => {
        const { width, height } = target.getBoundingClientRect();
        return width && Math.min(width, height) < 43.99;
    }).map(target => target.outerHTML)"""
    assert page.eval_on_selector_all("a, button, input, textarea, select", small) == []


def wait_for_page(page, number):
    expect(page.locator("#page-title")).to_contain_text(f"Page {number} ")
    expect(page.locator("#confirm-page")).to_be_enabled()


def start(page, **texts):
    expect(page.locator("#start")).to_be_visible()
    assert_fits(page)
    for name, text in texts.items():
        page.locator(f"[name={name}]").fill(text)
    page.get_by_role("button", name="Start").tap()
    expect(page.locator("#capture-button")).to_be_visible()
