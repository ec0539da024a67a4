"""Screen a field and add it to a slide, so that what earlier fields showed is not counted again."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from device_runtime.counting.census import Sightings
from device_runtime.errors import FieldRejectedError, PictureError, RejectionError
from device_runtime.imaging.files.pictures import PictureSource
from device_runtime.imaging.views import Position, View
from device_runtime.model.bundle import Bundle
from device_runtime.records.records import Records
from device_runtime.records.store.rows import Field, Slide
from device_runtime.records.store.stored_field import StoredField
from device_runtime.rejections import Reason
from device_runtime.screening.field import screen_field
from device_runtime.screening.places import Place
from device_runtime.screening.slide_map import Identified, SlideMap
from device_runtime.screening.summary import is_too_wide
from device_runtime.system.files import FileIdentity
from device_runtime.system.threads import available_cores

_THREADS = max(1, available_cores() - 1)  # One is left to the live view.
FULLY_STORED_CELLS = 6000
_OTHER_FILM = Reason.THIN_FILM, Reason.THICK_FILM


class FieldAdder:
    """For one slide. It remembers discarded fields too, so that one can be counted again."""

    def __init__(self, records: Records, slide: Slide) -> None:
        self._records, self.slide, self._last = records, slide, 0
        self._map = SlideMap()
        self._first_of_place: dict[int, int] = {}
        self._diameter: float | None = None

    def add(
        self,
        bundle: Bundle,
        source: str,
        picture: "PictureSource | RejectionError",
        file: FileIdentity | None,
        position: Position | None = None,
    ) -> Field:
        fields = self._records.fields
        for field in fields.of_slide(self.slide.id, after=self._last):
            if not field.rejection:
                self._remember(field)
            self._last = field.number
        found = screen_field(bundle, picture, threads=_THREADS, diameter=self._diameter)
        self._diameter = self._diameter or found.diameter * found.reduction
        place = found.place(position)
        known = self._map.identify(place, fields.discarded(self.slide.id))
        if known.takes_place_of:  # That one may itself have replaced another.
            known = replace(known, takes_place_of=self._first_of_place[known.takes_place_of])
        seen = Sightings(known.candidates, found.scores, found.flagged, found.clarity, known.dusty)
        with self._records.database.transaction():
            census = self._records.counted_cells.of(self.slide).census
            if known.covered_by and not census.is_improved_by(seen):
                raise FieldRejectedError(Reason.ALREADY_COUNTED, field=known.covered_by)
            is_long = len(census.ranking) > FULLY_STORED_CELLS
            detailed = census.within_reach(seen) if is_long else None
            stored = StoredField.of(found, place, known, detailed)
            repeats = len(seen.cells) - census.new_cells(seen)
            return fields.add_accepted(self.slide.id, source, file, stored, seen.cells, repeats)

    def record(
        self, bundle: Bundle, source: str, view: View, file: FileIdentity | None
    ) -> Iterator[Field]:
        """The view, or else its tiles. What is not counted is recorded with its reason."""
        try:
            yield self.add(bundle, source, view.picture, file, view.position)
        except RejectionError as error:
            if view.tiles and is_too_wide(bundle, view, error.rejection):
                for tile in view.tiles(0):
                    yield from self.record(bundle, source, tile, file)
                return
            if file and (isinstance(error, PictureError) or error.rejection.reason in _OTHER_FILM):
                file = FileIdentity(file.name, None)  # It does not belong to this slide.
            yield self._records.fields.add_rejected(self.slide.id, source, file, error.rejection)

    def _remember(self, field: Field) -> None:
        fields = self._records.fields
        (numbers, boxes), stored = fields.sightings(field), fields.place(field.id)
        place = Place.decode(stored) if stored else Place.of_cells(boxes)
        found = np.array([x.number for x in field.white_cells if x.number is not None], int)
        self._map.add(field.number, place, Identified(numbers, found))
        self._first_of_place[field.number] = field.place
