import itertools
import secrets

import pytest

from tests.support.browsers import chromium_browser, phone
from tests.support.drawn_data import field_jpeg
from tests.support.stations import station


@pytest.fixture(autouse=True)
def fixed_lots(monkeypatch):
    """A slide's uid seeds its review."""
    numbers = itertools.count(1)
    monkeypatch.setattr(secrets, "token_hex", lambda size: f"{next(numbers):0{2 * size}x}")


@pytest.fixture(scope="module")
def browser():
    with chromium_browser() as running:
        yield running


@pytest.fixture
def page(browser):
    with phone(browser) as opened:
        yield opened


@pytest.fixture
def operator(tmp_path, bundle):
    with station(tmp_path / "data", bundle) as running:
        yield running


@pytest.fixture
def reviewing(operator):
    """An open slide with one infected field."""
    operator.start()
    operator.upload(field_jpeg(1, 0.1))
    assert len(operator.slide["marks"]) >= 3
    return operator
