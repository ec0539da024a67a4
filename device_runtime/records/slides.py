"""Starting, finishing and reopening slides. Only the open slide can change."""

import secrets
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from typing import Any

from device_runtime.counting.rates import ErrorRates
from device_runtime.counting.thin_film import Settings
from device_runtime.errors import SmearkitError
from device_runtime.model.bundle import Bundle
from device_runtime.records.database import Database, only
from device_runtime.records.entries import SlideEntry
from device_runtime.records.rows import Reading, Rules, Slide
from device_runtime.records.search import index_slide


class Slides:
    def __init__(self, database: Database) -> None:
        self._database = database

    def get(self, slide_id: int) -> Slide:
        query = "SELECT * FROM slides WHERE id = ?"
        return only(self._database.select(Slide, query, slide_id), "slide")

    def open(self) -> Slide | None:
        query = "SELECT * FROM slides WHERE finished_at IS NULL"
        return next(iter(self._database.select(Slide, query)), None)

    def require_open(self, slide_id: int) -> Slide:
        slide = self.get(slide_id)
        if slide.finished_at:
            raise SmearkitError("This slide is finished. Reopen it to change it.")
        return slide

    def _require_none_open(self) -> None:
        if slide := self.open():
            raise SmearkitError(f"Finish the open slide, {slide.sample_id}, first.")

    def start(
        self,
        entry: SlideEntry,
        when: tuple[str, str],
        bundle: Bundle,
        rates: ErrorRates,
        settings: Settings,
    ) -> int:
        with self._database.transaction():
            self._require_none_open()
            return self.add(
                {
                    **asdict(entry),
                    "uid": secrets.token_hex(8),
                    "started_at": when[0],
                    "time_source": when[1],
                    "bundle": bundle.name,
                    "bundle_identity": bundle.identity,
                    "rules": Rules(rates, settings, rates.calibrated),
                }
            )

    def add(self, row: Mapping[str, Any]) -> int:
        with self._database.transaction():
            slide = self.get(self._database.insert("slides", row))
            index_slide(self._database, slide)
        return slide.id

    def finish(self, slide_id: int, reading: Reading, when: str) -> None:
        query = "UPDATE slides SET finished_at = ?, result = ? WHERE id = ?"
        self._database.execute(query, when, reading, slide_id)

    def reopen(self, slide_id: int) -> None:
        with self._database.transaction():
            self.get(slide_id)
            self._require_none_open()
            self._database.execute(
                "UPDATE slides SET finished_at = NULL, result = NULL, worded_result = NULL "
                "WHERE id = ?",
                slide_id,
            )

    def __iter__(self) -> Iterator[Slide]:
        """Oldest first, a page at a time, so that an export never holds up the microscope."""
        last, query = 0, "SELECT * FROM slides WHERE id > ? ORDER BY id LIMIT 100"
        while slides := self._database.select(Slide, query, last):
            yield from slides
            last = slides[-1].id
