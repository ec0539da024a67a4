import pytest

from tests.support.drawn_data import field_jpeg
from tests.support.stations import station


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
