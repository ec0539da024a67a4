"""The shipped bundle on real smears that neither its training nor its threshold saw."""

import cv2
import pytest

from device_runtime.errors import FieldRejectedError
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.screening.field import screen_field
from tests.support.commands import json_of
from toolkit.datasets.fields import load_fields
from toolkit.evaluation.field_metrics import field_metrics, passed_by_finder, score_fields

pytestmark = pytest.mark.real_data


def test_single_cells_score_as_the_manifest_says(smears, bundle):
    figures = json_of("evaluate", *sorted(smears.glob("nih-cells/*.zip")), "--unseen")["cells"]
    recorded = bundle.manifest.test.cells
    assert figures["cells"] == recorded.cells
    for name in ("sensitivity", "false_flag_rate", "sensitivity_at_1_percent"):
        assert figures[name] == pytest.approx(getattr(recorded, name), abs=0.003)


@pytest.mark.parametrize(
    "laboratory",
    ["iml", "mpidb", "bbbc041", "chula", "bccd", "barcelona", "raabin", "abbas", "nih-patients"],
)
def test_fields_score_as_the_manifest_says(smears, bundle, laboratory):
    """A change to the finder, cropper or quality check that moves these needs a new bundle."""
    figures = json_of("evaluate", smears / "fields" / laboratory, "--unseen")["laboratories"][
        laboratory
    ]
    recorded = bundle.manifest.test.laboratories[laboratory]
    assert figures["fields"] == recorded.fields
    assert figures["cells_counted"] == pytest.approx(recorded.cells_counted, rel=0.01)
    assert figures["false_flags"] <= recorded.false_flags + 1
    assert figures["sensitivity"] == pytest.approx(recorded.sensitivity, abs=0.03)
    assert figures["white_cells_flagged"] == 0


@pytest.fixture(scope="module")
def phone(smears):
    return json_of("evaluate", smears / "fields/nih")["laboratories"]["nih"]


def test_falciparum_rings_on_phone_pictures(phone):
    assert phone["cell_recall"] >= 0.95
    assert phone["sensitivity"] >= 0.75
    assert phone["sensitivity_at_15"] >= 0.75
    assert phone["false_flags"] <= 6  # So that the shortfall below cannot grow unseen.


@pytest.mark.xfail(strict=True, reason="The shipped bundle has 6 false flags there, and may have 5")
def test_crystals_on_phone_pictures_are_seldom_flagged(phone):
    assert phone["false_flags_per_1000"] <= 5


def test_the_finder_passes_over_no_parasite_that_the_close_look_would_flag(smears, bundle):
    fields = load_fields(smears / "fields/iml")[::6] + load_fields(smears / "fields/nih")
    scored = score_fields(bundle, fields)
    assert field_metrics(scored).sensitivity > 0.8
    assert passed_by_finder(bundle, scored) == 1


@pytest.mark.parametrize("laboratory", ["chula", "bccd", "barcelona", "raabin"])
def test_a_clean_laboratory_is_not_suspected(smears, laboratory):
    assert json_of("screen", smears / "fields" / laboratory)["slide"]["outcome"] == "review_needed"


@pytest.fixture(scope="module")
def spoiled(smears):
    return json_of("evaluate", smears / "fields/iml", "--unseen", "--spoiled")["spoiled"]["iml"]


SHORT = pytest.mark.xfail(strict=True, reason="The shipped bundle keeps 61 of 72, and needs 62")


@pytest.mark.parametrize(
    "state", [pytest.param("hazy", marks=SHORT), "pale", "blurred", "half blurred", "coarse"]
)
def test_spoiled_fields_that_are_accepted_keep_their_parasites(spoiled, state):
    assert spoiled[state]["caught"] >= 0.85 * spoiled[state]["caught_when_clear"] > 30


@pytest.mark.parametrize(
    ("cause", "spoil"),
    [
        ("blurred", lambda pixels: cv2.GaussianBlur(pixels, (0, 0), 6)),
        ("too dark", lambda pixels: pixels // 5),
        ("overexposed", lambda pixels: cv2.convertScaleAbs(pixels, alpha=2)),
        ("too small", lambda pixels: cv2.resize(pixels, (320, 240), interpolation=cv2.INTER_AREA)),
    ],
)
def test_a_spoiled_real_field_is_rejected(smears, bundle, cause, spoil):
    with pytest.raises(FieldRejectedError, match=cause):
        screen_field(bundle, spoil(read_picture(smears / "fields/iml/PA171905.JPG").pixels))
