import pytest

from device_runtime.screening.field import screen_field
from device_runtime.screening.repeats import SeenFields
from device_runtime.synthetic.fields import draw_field


@pytest.fixture(scope="module")
def boxes_at(bundle):
    film = draw_field(5, (1700, 900)).pixels
    return lambda x, y: screen_field(bundle, film[y : y + 600, x : x + 800].copy()).boxes


@pytest.mark.parametrize("shift", [(0, 0), (7, 3), (60, 45), (250, 120)])
def test_a_shifted_field_is_recognised_among_others(boxes_at, shift):
    seen = SeenFields()
    seen.add("first", boxes_at(0, 0))
    assert seen.repeated(boxes_at(880, 200)) is None
    seen.add("far", boxes_at(880, 200))
    assert seen.repeated(boxes_at(*shift)) == "first"
    seen.forget("first")
    assert seen.repeated(boxes_at(0, 0)) is None


def test_unrelated_fields_are_never_taken_for_repeats():
    seen = SeenFields()
    for seed in range(60):
        boxes = draw_field(seed, (400, 300)).outlines.boxes(400, 300)
        assert seen.repeated(boxes) is None
        seen.add(seed, boxes)
