"""Screen the views of one slide, several at a time, and count each cell once."""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain

import numpy as np

from device_runtime.counting.census import Census, Sightings, white_cell_count
from device_runtime.counting.films import FACTS, Result
from device_runtime.counting.rates import ErrorRates
from device_runtime.counting.reviewing.review import Review
from device_runtime.counting.thick_film import ThickTally, WhiteCount
from device_runtime.counting.thin_film import Settings, Tally
from device_runtime.imaging.files.pictures import PictureSource
from device_runtime.imaging.views import View
from device_runtime.model.bundle import Bundle
from device_runtime.rejections import Reason, Rejection
from device_runtime.screening.gallery import Gallery, ShownCell
from device_runtime.screening.overlay import cell_close_up, field_overlay
from device_runtime.screening.slide_map import LEAST_SHARE_NEW, SlideMap
from device_runtime.screening.summary import FieldSummary, Summarised, field_jobs
from device_runtime.system.threads import available_cores, map_ahead


@dataclass(frozen=True)
class ScreenedSlide:
    """`shown_cells` are those that a review opens with, and further flags up to a limit."""

    fields: list[FieldSummary]
    tally: Tally | ThickTally
    shown_cells: list[ShownCell]
    review: Review

    def judge(
        self, rates: ErrorRates, settings: Settings, red_cells_per_ul: float | None = None
    ) -> Result:
        return self.tally.judge(self.review, rates, settings, red_cells_per_ul, None)


def screen_slide(
    bundle: Bundle,
    views: Iterable["View | PictureSource"],
    threads: int | None = None,
    *,
    pictures: bool = False,
) -> ScreenedSlide:
    """With `pictures`, keep what a report shows."""
    threads = threads or available_cores()
    each = max(1, threads // (operator.length_hint(views) or threads))
    named = (one if isinstance(one, View) else View(str(one), one) for one in views)
    jobs = field_jobs(bundle, named, pictures=pictures, threads=each)
    return count_once(bundle, map_ahead(operator.call, jobs, threads))


def count_once(bundle: Bundle, summaries: Iterable[Summarised]) -> ScreenedSlide:
    """One slide, from what `field_jobs` gave for each of its fields."""
    places, census, facts = SlideMap(), Census(), FACTS[bundle.film]
    gallery = Gallery(census, *facts.shown_cells)
    fields: list[FieldSummary] = []
    sightings: dict[int, Sightings] = {}
    white_sightings: list[tuple[int, bool]] = []
    fields_read = 0.0
    for number, (summary, screened) in enumerate(chain.from_iterable(summaries), start=1):
        fields.append(summary)
        if summary.place is None:
            continue
        known = places.identify(summary.place)
        seen = Sightings(
            known.candidates, summary.scores, summary.flagged, summary.clarity, known.dusty
        )
        if known.covered_by and not census.is_improved_by(seen):
            fields[-1] = _as_repeat(summary, of=fields[known.covered_by - 1])
            continue
        places.add(number, summary.place, known)
        census.add(number, seen)
        sightings[number], white_repeats = seen, known.white_cells < len(white_sightings)
        white_sightings += zip(known.white_cells.tolist(), summary.white_cut.tolist(), strict=True)
        fields_read += known.new_share
        overlay = b""
        if screened:
            screened = replace(screened, flagged=census.as_counted(seen)[1])
            overlay = field_overlay(screened, census.repeats(number, seen.cells), white_repeats)
            gallery.add(number, seen, partial(cell_close_up, screened))
        fields[-1] = replace(summary, white_repeats=white_repeats, overlay=overlay, place=None)
    for number, seen in sightings.items():  # Later fields may have taken its cells over.
        fields[number - 1] = _as_counted(census, number, seen, fields)
    review = Review(census.ranking, {})
    white = WhiteCount(unchecked=white_cell_count(white_sightings))
    tally = facts.tally(review, fields_read, white, any(one.crowded for one in fields))
    return ScreenedSlide(fields, tally, gallery.cells, review)


def _as_counted(
    census: Census, number: int, seen: Sightings, fields: list[FieldSummary]
) -> FieldSummary:
    """A blurred view that a sharper one has left with no flag, and hardly a cell, is dropped."""
    summary, repeats = fields[number - 1], census.repeats(number, seen.cells)
    scores, flagged = census.as_counted(seen)
    own = np.mean(~repeats) >= LEAST_SHARE_NEW or flagged[~repeats].any()
    if own or not summary.white_repeats.all():
        return replace(summary, scores=scores, flagged=flagged, repeats=repeats)
    heirs = [census.place(cell)[0] for cell in seen.cells[repeats].tolist()]
    census.drop(number)
    return _as_repeat(summary, of=fields[max(heirs, key=heirs.count) - 1])


def _as_repeat(summary: FieldSummary, of: FieldSummary) -> FieldSummary:
    return replace(
        summary,
        reason=Rejection(Reason.SAME_PICTURE, {"file": of.name}),
        repeat_of=of.file,
        repeats=np.ones_like(summary.repeats),
        white_repeats=np.ones_like(summary.white_repeats),
        place=None,
    )
