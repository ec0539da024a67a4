"""All the records of one data folder. Each method, here and in its parts, is one transaction."""

from typing import Any

import msgspec

from device_runtime.counting.thin_film import Tally, judge_slide
from device_runtime.records.counted_cells import CensusCache
from device_runtime.records.database import Database
from device_runtime.records.fields import Fields
from device_runtime.records.marks import Marks
from device_runtime.records.reviews import Reviews
from device_runtime.records.rows import Reading, Slide
from device_runtime.records.slides import Slides
from device_runtime.reports.slide_wording import reviewed_slide_json

DRAWN_SOURCE = "demo"


class Records:
    def __init__(self, database: Database) -> None:
        self.database = database
        self.slides = Slides(database)
        self.fields = Fields(database, self.slides)
        self.marks = Marks(database, self.slides, self.fields)
        self.counted_cells = CensusCache(database, self.fields)
        self.reviews = Reviews(database, self.slides, self.marks, self.counted_cells)

    def reading(self, slide: Slide) -> Reading:
        """The slide's result by today's rules."""
        with self.database.transaction():
            review = self.reviews.state(slide)
            sources = [field.source for field in self.counted_cells.of(slide).fields.values()]
        rates, settings = slide.rules.rates_in_use, slide.rules.settings
        result = judge_slide(Tally.of(review), rates, settings, slide.red_cells_per_ul)
        return Reading(result, len(sources), DRAWN_SOURCE in sources)

    def worded_result(self, slide: Slide) -> dict[str, Any]:
        """A finished slide's result as it was reported, or an open slide's as it stands."""
        if slide.worded_result:
            return slide.worded_result
        reading = slide.result or self.reading(slide)
        return reviewed_slide_json(reading.result) | {
            "fields": reading.fields,
            "drawn": reading.drawn,
        }

    def finish(self, slide_id: int, when: str) -> None:
        with self.database.transaction():
            self.slides.finish(slide_id, self.reading(self.slides.require_open(slide_id)), when)

    def setting(self, name: str) -> Any:
        stored = self.database.column("SELECT value FROM settings WHERE name = ?", name)
        return msgspec.json.decode(stored[0]) if stored else None

    def store_setting(self, name: str, value: Any) -> None:
        query = "INSERT OR REPLACE INTO settings VALUES (?, ?)"
        self.database.execute(query, name, msgspec.json.encode(value).decode())
