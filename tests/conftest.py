import os
from pathlib import Path

import pytest
from hypothesis import settings
from PIL import Image

from device_runtime.model.bundle import load_bundle
from device_runtime.synthetic.fields import draw_field

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def private_folders(request, tmp_path_factory, monkeypatch):
    """No test sees the user's records or calibrations. Only downloads share the user's cache."""
    monkeypatch.setenv("SMEARKIT_DATA_DIR", str(tmp_path_factory.mktemp("data")))
    monkeypatch.delenv("SMEARKIT_BUNDLE", raising=False)
    if not request.node.get_closest_marker("installs"):
        monkeypatch.setenv("SMEARKIT_CACHE_DIR", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture(scope="session")
def bundle():
    return load_bundle()


@pytest.fixture(scope="session")
def infected():
    return draw_field(7, (800, 600), parasitaemia=0.08)


@pytest.fixture(scope="session")
def slide_folder(tmp_path_factory):
    """Three infected fields. Tests must not change it."""
    folder = tmp_path_factory.mktemp("slide")
    for number in range(3):
        Image.fromarray(draw_field(number, (800, 600), 0.06).pixels).save(
            folder / f"f{number}.jpg", quality=93
        )
    return folder


@pytest.fixture(scope="session")
def smears():
    """The public smears. A test that asks for them fails without them; it is never skipped."""
    folder = Path(os.environ.get("SMEARKIT_TEST_DATA", Path(__file__).parents[2] / "shared/data"))
    assert (folder / "fields").is_dir(), f"{folder} is missing; see docs/development.md"
    return folder
