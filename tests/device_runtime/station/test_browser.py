import csv
import io
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.stations import TRICKY_TEXTS, served

pytestmark = pytest.mark.browser
expect.set_options(timeout=30_000)
QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    assert chromium, "Chromium is not on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def page(browser):
    """A phone. Any script error, or request to another site, fails the test."""
    context = browser.new_context(viewport={"width": 360, "height": 740}, has_touch=True)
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
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def start(page, **texts):
    for name, text in texts.items():
        page.locator(f"[name={name}]").fill(text)
    page.get_by_role("button", name="Start").tap()
    expect(page.locator("#capture-button")).to_be_visible()


@pytest.mark.real_data
def test_a_real_slide_from_start_to_csv(page, smears, tmp_path):
    (tmp_path / "camera").mkdir()
    for number in (171905, 171908, 171912):
        shutil.copy(smears / f"fields/iml/PA{number}.JPG", tmp_path / "camera")
    with served(tmp_path / "data", "--camera", tmp_path / "camera") as station:
        page.goto(station.address)
        start(page, sample_id="KE-17", red_cells="4,5")
        expect(page.locator("#live")).to_be_visible()
        expect(page.locator("#focus-text")).to_contain_text("best")
        page.locator("#capture-button").tap()
        expect(page.locator("#capture-message")).to_contain_text("Field 1 saved")
        page.locator("#fields button").first.focus()  # The pedal must not press this instead.
        page.keyboard.press("Space")
        expect(page.locator("#capture-message")).to_contain_text("Field 2 saved")
        expect(page.locator("#field-dialog")).to_be_hidden()
        page.locator("#hands-free").check()
        expect(page.locator("#fields li")).to_have_count(3)
        assert_fits(page)

        page.locator("#tab-review").tap()
        flags = len(station.ask("/api/slides/1")["marks"])
        assert flags >= 2
        for done in range(flags):
            expect(page.locator("#mark-title")).to_contain_text(f"{flags - done} to review")
            expect(page.locator("#verdicts")).not_to_have_attribute("aria-busy", "true")
            expect(page.locator("#mark-picture")).to_have_js_property("complete", True)
            if done:
                page.keyboard.press("3")
            else:
                page.locator("#verdicts [data-verdict=parasite]").tap()
        expect(page.locator("#mark-title")).to_contain_text("all reviewed")
        expect(page.locator("#standing-outcome")).to_have_text("Parasites confirmed")
        assert_fits(page)

        page.locator("#tab-result").tap()
        page.locator("#finish").tap()
        expect(page.locator("#reopen")).to_be_visible()
        with page.expect_popup() as report:
            page.locator("#report").tap()
        expect(report.value.locator("body")).to_contain_text("from 4.5 million red cells")
        assert len(re.findall(rb"/Type /Page\b", report.value.pdf(format="A4"))) == 1

        page.locator("#nav-station").tap()
        with page.expect_download() as download:
            page.get_by_text("Spreadsheet (CSV)").tap()
        [row] = csv.DictReader(io.StringIO(download.value.path().read_text("utf-8-sig")))
        assert (row["sample_id"], row["outcome"], row["parasites"], row["fields"]) == (
            "KE-17",
            "parasites_confirmed",
            "1",
            "3",
        )


def test_typed_text_stays_text_behind_the_pin(page, tmp_path):
    (tmp_path / "pin").write_text("13572468\r\n")
    with served(tmp_path, "--camera", "none", "--pin-file", tmp_path / "pin") as station:
        page.goto(station.address)
        page.locator("[name=pin]").fill("13572468")
        page.keyboard.press("Enter")
        for text in TRICKY_TEXTS:
            start(page, sample_id=text, operator=text, notes=text)
            expect(page.locator("#sample")).to_have_text(text)
            page.locator("#tab-result").tap()
            expect(page.locator("#figures dd").last).to_have_text(text)
            page.locator("#finish").tap()
            page.locator("#next-slide").tap()
            page.locator("#search").fill(text)
            expect(page.locator("#slides b")).to_have_text([text])
            assert_fits(page)


def test_uploading_marking_by_keyboard_and_discarding(page, tmp_path, slide_folder):
    with served(tmp_path, "--camera", "none") as station:
        page.goto(station.address)
        start(page, sample_id="S1")
        page.locator("#upload").set_input_files(sorted(slide_folder.iterdir())[:2])
        expect(page.locator("#fields button")).to_have_count(2)
        page.locator("#fields button").first.press("Enter")
        page.locator("#field-picture").press("ArrowRight")
        page.locator("#field-actions [data-verdict=parasite]").press("Enter")
        expect(page.locator("#standing-outcome")).to_have_text("Parasites confirmed")
        page.locator("#discard").tap()
        expect(page.locator("#fields")).to_contain_text("discarded")
        expect(page.locator("#standing-outcome")).not_to_have_text("Parasites confirmed")
        station.process.kill()
        expect(page.locator("#offline")).to_be_visible()
