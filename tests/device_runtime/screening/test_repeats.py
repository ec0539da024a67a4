import json

import cv2
import numpy as np
import pytest
from PIL import Image

from device_runtime.screening.field import screen_field
from device_runtime.screening.places import Place
from device_runtime.screening.registration import FieldRegister
from device_runtime.screening.slide import screen_slide
from device_runtime.synthetic.fields import draw_field
from tests.support.commands import succeeds


@pytest.fixture(scope="module")
def film():
    return draw_field(5, (1700, 1300), 0.05).pixels


def view(film, x, y, degrees=0, zoom=1, mirrored=False):
    """800 × 600 pixels round a point, and the matrix that takes them back to the film."""
    turn = cv2.getRotationMatrix2D((400, 300), degrees, 1 / zoom)
    flip = np.array([[-1, 0, 800], [0, 1, 0], [0, 0, 1]]) if mirrored else np.eye(3)
    back = (turn + np.array([[0, 0, x - 400], [0, 0, y - 300]])) @ flip
    return cv2.warpAffine(
        film, back, (800, 600), flags=cv2.WARP_INVERSE_MAP | cv2.INTER_CUBIC
    ), back


def pattern_of(boxes):
    return Place.of_cells(boxes).pattern


def on_film(boxes, back):
    return ((boxes[:, :2] + boxes[:, 2:] / 2) @ back[:, :2].T + back[:, 2]) @ np.array([1, 1j])


@pytest.mark.parametrize(
    "moved",
    [
        {"x": 607, "y": 603},
        {"x": 1130, "y": 600},
        {"x": 850, "y": 720},
        {"x": 700, "y": 650, "degrees": 10},
        {"x": 700, "y": 650, "degrees": 180},
        {"x": 800, "y": 650, "degrees": 65, "mirrored": True},
        {"x": 650, "y": 600, "zoom": 1.4},
        {"x": 800, "y": 650, "zoom": 0.8, "degrees": 90},
    ],
    ids=str,
)
def test_the_cells_that_two_views_share_are_paired(bundle, film, moved):
    (first, first_back), (second, second_back) = view(film, 600, 600), view(film, **moved)
    theirs, mine = screen_field(bundle, first).boxes, screen_field(bundle, second).boxes
    register = FieldRegister()
    register.add(1, pattern_of(draw_field(6, (800, 600)).outlines.boxes(800, 600)))
    register.add(2, pattern_of(theirs))
    [overlap] = register.overlaps(pattern_of(mine))
    gaps = np.abs(on_film(mine, second_back)[:, None] - on_film(theirs, first_back))
    radius = np.median(theirs[:, 2:]) / 2
    assert overlap.field == 2
    assert gaps[overlap.mine, overlap.theirs].max() < radius
    assert len(overlap.mine) >= 0.95 * np.sum(gaps < 20)


def test_unrelated_fields_are_never_taken_for_repeats():
    register = FieldRegister()
    for seed in range(60):
        pattern = pattern_of(draw_field(seed, (400, 300)).outlines.boxes(400, 300))
        assert register.overlaps(pattern) == []
        register.add(seed, pattern)


@pytest.mark.parametrize(
    "centres", [[], [(0, 0)], [(0, 0)] * 6, [(60 * step, 0) for step in range(9)]], ids=len
)
def test_too_few_cells_or_a_row_of_them_make_no_pattern(centres):
    pattern = pattern_of(np.array([(*centre, 50, 50) for centre in centres]).reshape(-1, 4))
    register = FieldRegister()
    register.add(1, pattern)
    assert register.overlaps(pattern) == []


def test_screen_counts_a_drifting_place_once_and_says_which_cells_repeat(bundle, film, tmp_path):
    for step, x in enumerate((400, 400, 500, 600, 700)):
        Image.fromarray(view(film, x, 300)[0]).save(tmp_path / f"{step}.jpg", quality=92 - step)
    whole = screen_field(bundle, film[:600, :1100].copy())
    result = json.loads(succeeds("screen", tmp_path, "--json"))
    assert result["slide"]["cells"] == pytest.approx(len(whole.scores), rel=0.05)
    first, copy, *_, moved = result["fields"]  # Sharper views may take over one in between.
    assert (copy["repeat_of"], "repeat_of" in moved) == (first["file"], False)
    assert {cell["repeat"] for cell in copy["cells"]} == {True}
    counted = [c for field in result["fields"] for c in field["cells"] if not c.get("repeat")]
    assert len(counted) == result["slide"]["cells"]
    assert sum(cell["parasitized"] for cell in counted) == result["slide"]["flagged"]


@pytest.mark.parametrize("order", [1, -1])
def test_a_parasite_seen_in_either_view_stands_and_is_shown_once(bundle, infected, order):
    found, hidden = screen_field(bundle, infected.pixels), infected.pixels.copy()
    (x, y, width, height), healthy = found.boxes[found.scores.argmax()], found.scores.argmin()
    left, top, right, bottom = (
        found.boxes[healthy, :2].tolist()
        + (found.boxes[healthy, :2] + found.boxes[healthy, 2:]).tolist()
    )
    hidden[y : y + height, x : x + width] = cv2.resize(
        hidden[top:bottom, left:right], (width, height)
    )
    assert screen_field(bundle, hidden).flagged.sum() < found.flagged.sum()
    slide = screen_slide(bundle, [hidden, infected.pixels][::order], pictures=True)
    assert slide.tally.cells <= len(found.scores) + 1
    assert slide.tally.flagged == sum(x.flagged for x in slide.shown_cells) == found.flagged.sum()


def test_a_report_shows_the_top_48_cells_flagged_or_not(bundle, slide_folder):
    slide = screen_slide(bundle, sorted(slide_folder.iterdir()), pictures=True)
    scores = np.sort(np.concatenate([field.scores for field in slide.fields]))[::-1]
    assert 0 < slide.tally.flagged < 48
    assert [cell.score for cell in slide.shown_cells] == pytest.approx(scores[:48])
    assert all(cell.picture.startswith(b"\xff\xd8") for cell in slide.shown_cells)
