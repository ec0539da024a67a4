"""Adapting the model from the Station page, in a browser."""

import shutil

import pytest
from playwright.sync_api import expect

from tests.support.browsers import assert_fits
from tests.support.stations import served

pytestmark = pytest.mark.browser


def test_the_operator_adapts_accepts_and_goes_back_through_a_kill(page, reviewed_station, tmp_path):
    data = shutil.copytree(reviewed_station / "data", tmp_path / "data")
    options = "--camera", "none", "--bundle", reviewed_station / "dull.zip"
    with served(data, *options) as station:
        page.goto(f"{station.address}/#station")
        expect(page.locator("#caught-plot circle")).to_have_count(3)
        given = station.ask("/api/status")["bundle"]
        page.get_by_role("button", name="Adapt the model").tap()
        expect(page.locator("#adapting")).to_be_visible()
    with served(data, *options) as station:
        page.goto(f"{station.address}/#station")
        expect(page.locator("#comparison")).to_contain_text("Parasites on the first page")
        assert_fits(page)
        page.get_by_role("button", name="Use the new model").tap()
        expect(page.locator("#about")).not_to_contain_text(given)
        page.get_by_role("button", name="Go back to the earlier model").tap()
        expect(page.locator("#about")).to_contain_text(given)
        expect(page.locator("#model-standing")).to_have_text("The model has not been adapted here")
