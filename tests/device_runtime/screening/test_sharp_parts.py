"""Blood counts only where, and by the view in which, a parasite would show."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from device_runtime.counting.census import white_cell_count
from device_runtime.errors import FieldRejectedError
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.previews import encode_jpeg
from device_runtime.model.reader import box_centres
from device_runtime.records.store.stored_field import CellMap, StoredField
from device_runtime.screening.field import screen_field
from device_runtime.screening.quality import counted_part, off_the_rim
from device_runtime.screening.slide import screen_slide
from device_runtime.screening.slide_map import SlideMap
from device_runtime.synthetic.fields import draw_field
from tests.support.stations import station
from tests.support.thick_films import thick_field
from toolkit.datasets.fields import Label, LabelledField
from toolkit.evaluation.field_metrics import ScoredField


def with_blurred_rim(pixels, sigma):
    """Only the middle quarter stays sharp."""
    height, width = pixels.shape[:2]
    middle, spoilt = np.s_[height // 4 : -height // 4, width // 4 : -width // 4], pixels.copy()
    cv2.GaussianBlur(pixels, (0, 0), sigma, spoilt)
    spoilt[middle] = pixels[middle]
    return spoilt


def test_a_thick_films_blurred_rim_counts_neither_blood_nor_parasites(thick_bundle):
    drawn = thick_field(2, (960, 720), 60, 24)
    pixels = with_blurred_rim(drawn.pixels, 2.5)
    found = screen_field(thick_bundle, pixels)
    assert 0.15 < found.sharp_share < 0.4
    for boxes in found.white_boxes, found.boxes:
        assert np.abs(box_centres(boxes) / (960, 720) - 0.5).max() < 0.4
    assert screen_slide(thick_bundle, [pixels, thick_field(3).pixels]).tally.fields == 1
    stored = StoredField.of(found, seen=SlideMap().identify(found.place()))
    cells, shown = CellMap.from_row(**stored.cells.as_row()), read_picture(stored.jpeg).pixels
    assert (cells.is_sharp_at(480, 360), cells.is_sharp_at(40, 40)) == (True, False)
    assert shown[:60].mean() < 0.3 * shown[330:390, 450:510].mean()


@pytest.mark.parametrize("blur", [3.3, 4])
def test_a_thin_films_blurred_side_is_not_counted(bundle, blur):
    pixels = draw_field(3, (1200, 900), 0.05).pixels
    whole = screen_field(bundle, pixels)
    pixels[:, 740:] = cv2.GaussianBlur(pixels, (0, 0), blur)[:, 740:]
    found = screen_field(bundle, pixels)
    assert (whole.sharp_share, found.sharp_share) == (1, pytest.approx(0.6, abs=0.08))
    assert found.outlines.centres[:, 0].max() < 800


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)])
def test_a_place_is_counted_by_its_sharpest_view_though_that_adds_no_flag(bundle, order):
    pixels = draw_field(4, (800, 600)).pixels
    stack = [cv2.GaussianBlur(pixels, (0, 0), 2), pixels, cv2.GaussianBlur(pixels, (0, 0), 2.6)]
    slide = screen_slide(bundle, [stack[n] for n in order], pictures=True)
    assert [field.reason is None for field in slide.fields] == [n == 1 for n in order]
    sharp = screen_field(bundle, pixels).scores
    assert slide.review.ranking.scores == pytest.approx(np.sort(sharp)[::-1], abs=1e-6)
    assert {cell.field for cell in slide.shown_cells} == {order.index(1) + 1}


def test_the_station_takes_a_sharper_view_of_a_place_and_refuses_a_softer_one(bundle, tmp_path):
    pixels = draw_field(4, (800, 600)).pixels
    views = [encode_jpeg(cv2.GaussianBlur(pixels, (0, 0), sigma), 95) for sigma in (2, 0.1, 2.2)]
    with station(tmp_path, bundle) as operator:
        operator.start()
        ids = [operator.upload(view)["id"] for view in views]
        records = operator.records
        assert records.fields.get(ids[2]).rejection.reason == "already_counted"
        census = records.counted_cells.of(records.slides.open()).census
        assert np.mean([census.place(cell)[0] == 2 for cell in census.ranking.cells]) > 0.95


def test_dusty_glass_is_no_thick_film(thick_bundle):
    rng, light = np.random.default_rng(0), np.full((480, 640), 215, np.uint8)
    for x, y, radius, level in rng.integers((0, 0, 1, 105), (640, 480, 4, 180), (30, 4)).tolist():
        cv2.circle(light, (x, y), radius, level, -1)
    glass = cv2.GaussianBlur(light, (0, 0), 0.8)[..., None] + rng.normal(0, 2, (480, 640, 3))
    with pytest.raises(FieldRejectedError, match="blank"):
        screen_field(thick_bundle, glass.astype(np.uint8))


def test_what_stays_in_one_place_from_field_to_field_is_not_flagged(bundle, thick_bundle, tmp_path):
    first = thick_field(0, parasites=6)
    x, y, width, height = screen_field(thick_bundle, first.pixels).boxes[0].tolist()
    speck = np.s_[y - 3 : y + height + 3, x - 3 : x + width + 3]
    fields = [thick_field(seed, parasites=0).pixels.copy() for seed in range(1, 6)]
    clean = screen_slide(thick_bundle, fields).tally.flagged
    for pixels in fields:
        pixels[speck] = first.pixels[speck]
    assert sum(screen_field(thick_bundle, pixels).flagged.sum() for pixels in fields) >= clean + 4
    slide = screen_slide(thick_bundle, fields, pictures=True)
    assert slide.tally.flagged == sum(x.flagged.sum() for x in slide.fields) <= clean
    assert sum(cell.flagged for cell in slide.shown_cells) == slide.tally.flagged
    with station(tmp_path, bundle) as operator:
        operator.start(film="thick")
        for pixels in fields:
            operator.upload(cv2.imencode(".png", pixels[..., ::-1])[1].tobytes())
        census = operator.records.counted_cells.of(operator.records.slides.open()).census
        assert census.ranking.flagged == slide.tally.flagged


def test_a_white_cell_that_the_edge_cuts_counts_half_unless_another_view_has_it_whole(thick_bundle):
    drawn = thick_field(5, (960, 480), 12, 14)
    middles = box_centres(drawn.white_cells)[:, 0]
    edge = int(middles[np.abs(middles - 640).argmin()]) + 4
    found = screen_field(thick_bundle, drawn.pixels[:, :edge].copy())
    assert found.white_cut.any()
    assert (box_centres(found.white_boxes)[found.white_cut, 0] > edge - 20).all()
    assert white_cell_count([(0, False), (1, True), (2, True)]) == 2
    assert white_cell_count([(0, False), (1, True), (2, True), (1, False), (2, False)]) == 3


def test_a_white_cell_on_the_dark_rim_does_not_count(thick_bundle):
    found = screen_field(thick_bundle, thick_field(1).pixels)
    eyepiece = replace(found.view, hull=np.array([(0.5, 0), (1, 0.5), (0.5, 1), (0, 0.5)]))
    boxes = np.array([(304, 224, 32, 32), (152, 114, 32, 32), (144, 104, 32, 32)])
    left, cut = off_the_rim(replace(found, white_view_boxes=boxes), eyepiece)
    assert (left.white_view_boxes.tolist(), cut.tolist()) == (boxes[:2].tolist(), [False, True])


@pytest.mark.parametrize(("inside", "outside", "share"), [(9, 7, 0.16), (9, 12, 0.16), (3, 12, 1)])
def test_soft_cells_among_which_parasites_do_show_are_counted(infected, inside, outside, share):
    sharp = np.float32([(0.3, 0.3), (0.7, 0.3), (0.7, 0.7), (0.3, 0.7)])
    flags = np.array([(400, 300)] * inside + [(50, 50)] * outside)
    assert counted_part(lit_view(infected.pixels), sharp, flags)[1] == pytest.approx(
        share, abs=0.01
    )


def test_a_parasite_in_blood_that_was_left_out_is_no_miss_for_the_limit(tmp_path):
    labels = [Label("parasitized", (x, 40, 20, 20)) for x in (10, 50, 200)]
    truth = LabelledField(tmp_path, "here", "", labels)
    whole = ScoredField(truth, 0.5, True, np.array([(10, 40, 20, 20)]), np.array([0.9]))
    part = replace(whole, sharp_part=np.array([(0, 0), (100, 0), (100, 100), (0, 100)]))
    assert whole.scores_in_counted_blood.tolist() == [0.9, 0, 0]
    assert part.scores_in_counted_blood.tolist() == [0.9, 0]
    assert not len(ScoredField(truth, 0.5).scores_in_counted_blood)
