from contextlib import ExitStack

import pytest

from tests.support.records import opened


@pytest.fixture
def folder(tmp_path):
    """Opens the records of that name."""
    with ExitStack() as stack:
        yield lambda name: stack.enter_context(opened(tmp_path / name))
