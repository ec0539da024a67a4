import pytest

from device_runtime.model.bundle import DEFAULT_BUNDLE
from device_runtime.system.files import data_dir
from tests.formats.examples import V1
from tests.support.commands import refusal

pytestmark = pytest.mark.real_data


@pytest.mark.parametrize("path", [DEFAULT_BUNDLE, V1 / "bundle.zip"], ids=["default", "0.1.0"])
def test_a_slide_with_one_cell_in_eighty_infected_calibrates_nothing(smears, path):
    fields = [x for x in smears.glob("fields/iml/*.JPG") if "PA171800" <= x.stem <= "PA171909"]
    assert "too many for a clean slide" in refusal("calibrate", *fields, "--bundle", path)
    assert not list(data_dir().iterdir())
