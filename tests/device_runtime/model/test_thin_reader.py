"""Nothing that may be a parasite vanishes before it is scored, and nothing counts twice."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from scipy.special import logit

from device_runtime.imaging.illumination import lit_view
from device_runtime.imaging.outlines import RAYS, Outlines, directions
from device_runtime.model.scoring import Judgement
from device_runtime.model.thin.finder import FoundCells, Suspicion
from device_runtime.model.thin.suspects import Suspects, surroundings_of
from device_runtime.screening.field import screen_field
from device_runtime.synthetic import distractors, parasites
from device_runtime.synthetic.canvas import Canvas, Stain
from device_runtime.synthetic.fields import Look, draw_field
from tests.support.bundles import with_rules
from toolkit.evaluation.degrading import DEGRADATIONS
from toolkit.recipes.field.diet import drawn_mimics, drawn_parasites

LOOK, SIDE = Look(white_cells=0, platelets=0), 140
PLACES = np.array([(150, 150), (400, 150), (650, 150), (150, 450), (400, 450), (650, 450)])


def field_with(draw, seed=0):
    """A healthy field, with six of `draw`'s things on bare glass among its cells."""
    pixels, rng = draw_field(5, (800, 600), look=LOOK).pixels.copy(), np.random.default_rng(seed)
    axis = (np.arange(SIDE, dtype=np.float32) - SIDE / 2) / (LOOK.diameter / 2)
    canvas = Canvas(axis[None], axis[:, None], 2 / LOOK.diameter)
    for x, y in PLACES - SIDE // 2:
        light = np.exp(-draw(canvas, Stain.giemsa(), rng)) * LOOK.lamp
        pixels[y : y + SIDE, x : x + SIDE] = (light + rng.normal(0, 1.5, light.shape)).clip(0, 255)
    return pixels


def only(found, seen):
    parts = {
        name: getattr(found, name)[seen] for name in ("outlines", "confidence", "share_inside")
    }
    return replace(found, **parts, explained=1)


def near_each_place(centres):
    return (np.linalg.norm(centres[:, None] - PLACES, axis=2) < 45).sum(axis=0).tolist()


def dense_schizont(canvas, stain, rng):
    body = canvas.shape(np.full(64, 1.15), soft=0.1)
    merozoites = np.max([canvas.dot(rng.uniform(-0.75, 0.75, 2), 0.14) for _ in range(16)], axis=0)
    pigment = parasites.pigment(canvas, stain, rng) + canvas.dot((0.1, 0), 0.3) * stain.pigment
    return body * (0.6 * stain.cytoplasm + merozoites * stain.chromatin + pigment)


@pytest.mark.parametrize("draw", [parasites.crescent, dense_schizont])
def test_a_parasite_that_is_no_red_cell_ranks_first_and_once(bundle, draw):
    screened = screen_field(bundle, field_with(draw))
    assert near_each_place(screened.outlines.centres[np.argsort(-screened.scores)[:6]]) == [1] * 6
    assert screened.flagged.sum() <= 6
    assert set(bundle.classes.likeliest(screened.classes[screened.flagged])) == {"older_stage"}


@pytest.mark.parametrize("draw", [parasites.crescent, dense_schizont])
def test_five_in_six_of_such_parasites_are_flagged(bundle, draw):
    fields = [screen_field(bundle, field_with(draw, seed)) for seed in range(12)]
    flagged = np.array([near_each_place(one.outlines.centres[one.flagged]) for one in fields])
    assert flagged.max() == 1
    assert flagged.mean() >= 5 / 6


def red_cell(canvas, stain):
    return canvas.shape(np.ones(64), soft=0.1) * stain.haemoglobin


def platelet_in_its_halo(canvas, stain, rng):
    platelet = drawn_mimics.granular_platelet(canvas, stain, rng, 0.22, (0.3, 0))
    halo = canvas.shape(np.full(64, 0.36), (0.3, 0), 0.15)
    return red_cell(canvas, stain) * (1 - halo) + platelet


def three_rings(canvas, stain, rng):
    places = (Canvas(canvas.x - x, canvas.y - y, canvas.pixel) for x, y in 0.5 * directions(3))
    rings = sum(drawn_parasites.plump_ring(place, stain, rng) for place in places)
    return red_cell(canvas, stain) + rings


@pytest.mark.parametrize(("draw", "flags"), [(platelet_in_its_halo, 0), (three_rings, 6)])
def test_a_platelet_on_a_cell_is_told_from_rings(bundle, draw, flags):
    assert screen_field(bundle, field_with(draw)).flagged.sum() == flags


@pytest.mark.parametrize("parasite", [drawn_parasites.bare_ring, drawn_parasites.condensed])
def test_a_parasite_with_no_clear_loop_ranks_above_grit_and_pits(bundle, parasite):
    def highest(mark):
        def draw(canvas, stain, rng):
            return red_cell(canvas, stain) + mark(canvas, stain, rng)

        fields = (screen_field(bundle, field_with(draw, seed)) for seed in range(3))
        return np.concatenate([np.sort(one.scores)[-len(PLACES) :] for one in fields])

    grit = highest(lambda canvas, _, rng: drawn_mimics.smudge(canvas, rng))
    pits = highest(lambda canvas, _, rng: drawn_mimics.fringed_pits(canvas, rng))
    assert np.mean(highest(parasite) > np.quantile([grit, pits], 0.9)) >= 0.8


def test_white_cells_are_neither_flagged_nor_counted(bundle):
    screened = screen_field(bundle, field_with(distractors.white_cell))
    assert near_each_place(screened.outlines.centres) == [0] * 6


def test_a_cell_that_the_finder_misses_is_still_scored_and_its_parasite_kept(bundle, infected):
    parasitized = infected.outlines.centres[infected.parasitized]

    def half_blind(view, _expected):
        found = bundle.finder(view)
        seen = (
            np.linalg.norm(found.outlines.centres[:, None] - parasitized, axis=2).min(axis=1) > 15
        )
        return only(found, seen)

    screened = screen_field(replace(bundle, finder=half_blind), infected.pixels)
    assert screened.flagged.sum() == pytest.approx(len(parasitized), abs=1)


def test_overlapping_cells_share_out_what_lies_between_them(infected):
    pair = Outlines(np.array([(300.0, 300), (330, 300)]), np.full((2, RAYS), 28.0))
    found = FoundCells(pair, np.array([0.9, 0.8]), np.ones(2), 1, None)
    own = surroundings_of(lit_view(infected.pixels), found, pair).outlines.rays
    assert own[0, 0] == own[1, RAYS // 2] == pytest.approx(15, abs=2.5)
    assert own[0, RAYS // 2] == own[1, 0] == 28


@pytest.mark.parametrize("name", DEGRADATIONS)
def test_a_spoiled_field_keeps_its_parasites(bundle, name):
    drawn = draw_field(11, (900, 700), 0.25)
    screened = screen_field(bundle, DEGRADATIONS[name](drawn.pixels, LOOK.diameter))
    assert 0.85 <= screened.flagged.sum() / drawn.parasitized.sum() <= 1.05


def test_a_ring_where_two_cells_touch_is_flagged_once(bundle):
    def two_cells_and_a_ring(canvas, stain, rng):
        cells = [canvas.shape(np.ones(64), (x, 0), 0.1) for x in (-0.93, 0.93)]
        loop = canvas.dot((0, 0), 0.3) - canvas.dot((0, 0), 0.2)
        ring = (
            loop * stain.cytoplasm * 0.6
            + canvas.dot((0, rng.choice([-0.24, 0.24])), 0.12) * stain.chromatin
        )
        return np.maximum(*cells) * stain.haemoglobin + ring

    screened = screen_field(bundle, field_with(two_cells_and_a_ring))
    assert near_each_place(screened.outlines.centres) == [2] * 6
    assert near_each_place(screened.outlines.centres[screened.flagged]) == [1] * 6


def test_a_parasite_that_lies_under_two_outlines_counts_once(bundle):
    def twice(view, _expected):
        found = bundle.finder(view)
        twins = Outlines.discs(np.vstack([PLACES - 6, PLACES + 6]), np.full(12, 62.0))
        far = np.linalg.norm(found.outlines.centres[:, None] - PLACES, axis=2).min(axis=1) > 55
        pairs = zip(vars(found.outlines[far]).values(), vars(twins).values(), strict=True)
        outlines = Outlines(*map(np.vstack, pairs))
        sure, whole = np.full(len(outlines), 0.9), np.ones(len(outlines))
        return FoundCells(outlines, sure, whole, 1, found.suspicion)

    screened = screen_field(replace(bundle, finder=twice), field_with(dense_schizont))
    assert max(near_each_place(screened.outlines.centres[screened.scores > 0.5])) == 1


def test_a_spot_belongs_to_the_likelier_of_the_cells_that_share_it():
    suspects = Suspects(None, None, rows=np.array([0, 1, 2, 1]), spots=np.array([0, 0, 1, 2]))
    assert suspects.owners(np.array([0.9, 0.99, 0.1, 0.5])).tolist() == [False, True, True, False]
    assert suspects.owners(np.array([0.99, 0.9, 0.1, 0.5])).tolist() == [True, True, True, False]


def test_only_what_the_finder_suspects_is_looked_at_closely(bundle, infected):
    found = screen_field(bundle, infected.pixels)
    seen = bundle.reader.recall(found.view, found.view_boxes, found.diameter)
    closely = np.isnan(seen.settled)
    assert closely[found.flagged].all()
    assert closely.mean() < 0.3
    assert seen.settled[~closely] == pytest.approx(found.scores[~closely])


def test_clutter_lowers_every_score_alike_and_takes_nothing_off_the_list(bundle):
    pixels = field_with(dense_schizont)
    plain, cluttered = (
        screen_field(with_rules(bundle, usual_clutter=usual, most_discount=9), pixels)
        for usual in (None, -50)
    )
    assert np.array_equal(plain.view_boxes, cluttered.view_boxes)
    assert logit(plain.scores) - logit(cluttered.scores) == pytest.approx(9, abs=1e-3)


def test_the_likeliest_spots_get_a_close_look_however_low_they_are_rated(bundle):
    drawn = draw_field(11, (900, 700), 0.03)
    flags = [
        screen_field(with_rules(bundle, least_suspicion=1, least_looks=share), drawn.pixels).flagged
        for share in (0, 0.1)
    ]
    assert (flags[0].sum(), flags[1].sum()) == (0, drawn.parasitized.sum()) != (0, 0)


@pytest.mark.parametrize(("most", "gains"), [(0.1, True), (0, False)])
def test_a_soft_field_is_sharpened_unless_it_is_cluttered(bundle, most, gains):
    pixels = DEGRADATIONS["blurred"](draw_field(11, (900, 700), 0.25).pixels, LOOK.diameter)
    rules = {"most_middling": most, "soft_rim": 0}
    plain, sharpened = (
        screen_field(with_rules(bundle, **rules, sharpened_between=between), pixels).scores.sum()
        for between in ((0, 0), (0.5, 1))
    )
    assert sharpened > plain if gains else sharpened == plain


@pytest.mark.parametrize("ink", [(0, 0, 255), (160, 0, 160), (0, 0, 0)])
def test_a_time_stamp_and_a_scale_bar_are_not_flagged(bundle, ink):
    picture = Image.fromarray(draw_field(5, (800, 600), look=LOOK).pixels)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(20)
    for top in 20, 200, 400:
        pen.text((15, top), "2026-08-30 09:46:08  60X  20 um", ink, font)
    pen.line((600, 570, 780, 570), ink, 3)
    assert not screen_field(bundle, np.array(picture)).flagged.any()


@pytest.mark.parametrize(("score", "listed"), [(0.3, False), (0.6, True)])
def test_a_leftover_that_the_edge_cuts_is_listed_only_if_it_is_likely(bundle, score, listed):
    pixels = draw_field(5, (800, 600), look=LOOK).pixels.copy()
    pixels[270:330, :25] = pixels[270:330, 370:430] = (90, 40, 130)

    @dataclass
    class AllAlike:
        classes, extractor = bundle.classes, bundle.scorer.extractor
        preprocessing = bundle.scorer.preprocessing

        def judge(self, cells, *_):
            count = len(cells)
            return Judgement(np.full(count, score), self.classes.only("ring"), True, 0)

    def clear_of_the_stains(view, _expected):
        found = bundle.finder(view)
        seen = np.abs(found.outlines.centres[:, 1] - 300) > 80
        odds = np.full((150, 200), -9.0)
        odds[75, [2, 100]] = 5
        return replace(only(found, seen), suspicion=Suspicion(odds, np.array([4, 4])))

    stand_in = replace(bundle, scorer=AllAlike(), finder=clear_of_the_stains)
    centres = screen_field(stand_in, pixels).outlines.centres
    at_edge, inside = (np.linalg.norm(centres - (x, 300), axis=1).min() < 25 for x in (0, 400))
    assert (at_edge, inside) == (listed, True)
