"""All the records of one data folder. Each method, here and in its parts, is one transaction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from msgspec import structs

from device_runtime.counting.films import FACTS
from device_runtime.counting.ranking import Ranking
from device_runtime.counting.reviewing.review import Review
from device_runtime.counting.tally_counter import tally_by_eye
from device_runtime.counting.thick_film import ThickTally, WhiteCount
from device_runtime.counting.thin_film import Outcome, Tally
from device_runtime.records.exchange.copies import Copies
from device_runtime.records.slide import results
from device_runtime.records.slide.corrections import Corrections, amendable
from device_runtime.records.slide.counted_cells import CensusCache
from device_runtime.records.slide.fields import Fields
from device_runtime.records.slide.links import Links
from device_runtime.records.slide.marks import Marks
from device_runtime.records.slide.reviews import Reviews
from device_runtime.records.slide.slides import Slides
from device_runtime.records.slide.stale_views import require_as_seen
from device_runtime.records.slide.white_cells import WhiteCells
from device_runtime.records.store.changes import Kind, Stamp
from device_runtime.records.store.database import Database
from device_runtime.records.store.rows import Reading, Slide
from device_runtime.records.store.stations import Stations
from device_runtime.records.store.trail import Trail, as_stored
from device_runtime.records.store.upgrading import upgrade_slides

DRAWN_SOURCE = "demo"


def _judged(slide: Slide, review: Review, tally: Tally | ThickTally, sources: list[str]) -> Reading:
    """`sources` are those of its counted fields."""
    rules, counts = slide.rules, (slide.red_cells_per_ul, slide.white_cells_per_ul)
    aim = slide.exclude_per_ul or rules.settings.exclude_per_ul
    settings = replace(rules.settings, exclude_per_ul=aim)
    result = tally.judge(review, rules.rates_in_use, settings, *counts)
    return Reading.of(result, len(sources), DRAWN_SOURCE in sources)


def _unknown(slide: Slide) -> Reading:
    """For a slide that came with neither its result nor its fields."""
    review, tally_of = Review(Ranking(np.empty(0, int), 0), {}), FACTS[slide.film].tally
    result = _judged(slide, review, tally_of(review, 0, WhiteCount(), False), []).result
    return Reading.of(structs.replace(result, outcome=Outcome.REVIEW_NEEDED), 0, drawn=False)


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.stations = Stations(database)
        self.trail = Trail(database, self.stations)
        links = Links(database, self.trail)
        self.slides = Slides(database, self.stations, self.trail, links)
        self.corrections = Corrections(database, self.slides, self.trail, links)
        self.fields = Fields(database, self.slides)
        self.marks = Marks(database, self.slides, self.fields, self.trail)
        self.white_cells = WhiteCells(database, self.slides, self.fields)
        self.counted_cells = CensusCache(database, self.fields)
        self.reviews = Reviews(database, self.slides, self.marks, self.counted_cells)
        self.copies = Copies(database, self.fields, self.marks, self.reviews, self.trail)
        self.setting, self.store_setting = database.setting, database.store_setting
        upgrade_slides(database, self.copies, self.trail, self.stations)

    def reading(self, slide: Slide, review: Review | None = None) -> Reading:
        """The slide's result by today's rules, from its own review or another reader's."""
        with self.database.transaction():
            is_own, review = not review, review or self.reviews.state(slide)
            sources = [field.source for field in self.counted_cells.of(slide).fields.values()]
            tally = (
                tally_by_eye(slide.tally_keys)
                if slide.by_eye
                else FACTS[slide.film].tally(review, *self.white_cells.examined(slide.id))
            )
            reading = _judged(slide, review, tally, sources)
            if is_own and reading.result.tally.is_confirmed:
                return structs.replace(reading, stages=self.reviews.confirmed_stages(slide))
        return reading

    def worded_result(self, slide: Slide) -> dict[str, Any]:
        """A finished slide's result as it was reported, or an open slide's as it stands."""
        if slide.worded_result:
            return results.translated(self.figures(slide))
        return results.words_of(self._standing_reading(slide), slide)

    def figures(self, slide: Slide) -> dict[str, Any]:
        """The codes and numbers of `worded_result`."""
        if not slide.worded_result:
            return results.figures_of(self._standing_reading(slide))
        trail = self.trail.of(slide.uid) if slide.amended else []
        given = (x.values["red_cells_per_ul"] for x in trail if x.kind == Kind.STARTED)
        then = next(given, slide.red_cells_per_ul)
        return results.worded_at_red_cells(slide.worded_result, then, slide.red_cells_per_ul)

    def _standing_reading(self, slide: Slide) -> Reading:
        if slide.is_workable and not slide.finished_at:
            return self.reading(slide)
        stored = slide.result or _unknown(slide)
        return results.at_blood_counts(stored, slide)

    @contextmanager
    def as_seen(self, slide_id: int, seen: Mapping[str, Any] | None) -> Iterator[Slide]:
        """A transaction, refused unless the slide's values and figures are still those `seen`."""
        with self.database.transaction():
            slide = self.slides.get(slide_id)
            if seen:
                now = self.figures(slide) | amendable(slide)
                require_as_seen(seen, as_stored(now))
            yield slide

    def finish(self, slide_id: int, when: str, seen: Mapping[str, Any] | None = None) -> None:
        with self.as_seen(slide_id, seen):
            slide = self.slides.require_open(slide_id)
            self.slides.finish(slide, self.reading(slide), Stamp(when))
