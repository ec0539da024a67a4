"""A slide's fields, their pictures, and the files that they came from."""

from dataclasses import replace

import numpy as np

from device_runtime.array_types import Array
from device_runtime.errors import SmearkitError
from device_runtime.records.slide.slides import Slides
from device_runtime.records.store.database import Database, only, random_uid
from device_runtime.records.store.rows import Field, QuestionState, Slide
from device_runtime.records.store.stored_field import CellMap, StoredField
from device_runtime.rejections import Rejection
from device_runtime.reports.languages import _
from device_runtime.system.files import FileIdentity

MAX_FIELDS = 5000
COUNTED = "fields.slide_id = ? AND NOT discarded AND rejection IS NULL"


class Fields:
    def __init__(self, database: Database, slides: Slides) -> None:
        self._database, self._slides = database, slides

    def get(self, field_id: int) -> Field:
        query = "SELECT * FROM fields WHERE id = ?"
        return only(self._database.select(Field, query, field_id), _("There is no such field."))

    def of_slide(self, slide_id: int, after: int = 0) -> list[Field]:
        """Those with a number above `after`, in order."""
        query = "SELECT * FROM fields WHERE slide_id = ? AND number > ? ORDER BY number"
        return self._database.select(Field, query, slide_id, after)

    def discarded(self, slide_id: int) -> list[int]:
        """Their numbers."""
        query = "SELECT number FROM fields WHERE slide_id = ? AND discarded"
        return self._database.column(query, slide_id)

    def last_number(self, slide_id: int) -> int:
        query = "SELECT max(number) FROM fields WHERE slide_id = ?"
        return self._database.column(query, slide_id)[0] or 0

    def slides_holding(self, file: FileIdentity) -> list[Slide]:
        """The slides that were given this file, under any name, oldest first."""
        query = "SELECT DISTINCT slide_id FROM fields WHERE file_sha256 = ? ORDER BY slide_id"
        return [
            self._slides.get(slide_id) for slide_id in self._database.column(query, file.sha256)
        ]

    def add_rejected(
        self, slide_id: int, source: str, file: FileIdentity | None, rejection: Rejection
    ) -> Field:
        return self.get(self._add(slide_id, source, file, rejection=rejection, cell_count=0))

    def add_accepted(
        self,
        slide_id: int,
        source: str,
        file: FileIdentity | None,
        field: StoredField,
        numbers: Array,
        repeat_count: int,
    ) -> Field:
        """`numbers` (n,) are its cells' numbers on the slide."""
        with self._database.transaction():
            counts = {"cell_count": len(numbers), "repeat_count": repeat_count}
            own = {"field_id": self._add(slide_id, source, file, thick=field.thick, **counts)}
            self._database.insert("pictures", own | field.cells.as_row() | {"jpeg": field.jpeg})
            sightings = np.column_stack([numbers, field.boxes]).astype("<i4").tobytes()
            self._database.insert("sightings", own | {"cells": sightings, "place": field.place})
            for cell, jpeg in field.close_ups.items():
                flag = field.cells.mark_row(cell) | {"flagged": True, "jpeg": jpeg}
                self._database.insert("marks", own | flag)
            self._outdate_review_page(slide_id)
            return self.get(own["field_id"])

    def _add(self, slide_id: int, source: str, file: FileIdentity | None, **columns: object) -> int:
        with self._database.transaction():
            self._slides.begin_change(slide_id)
            if (number := self.last_number(slide_id) + 1) > MAX_FIELDS:
                raise SmearkitError(
                    _("A slide holds at most {limit} fields. Finish this one.", limit=MAX_FIELDS)
                )
            if file:
                columns |= {"file_name": file.name, "file_sha256": file.sha256}
            row = {"slide_id": slide_id, "number": number, "source": source, **columns}
            return self._database.insert("fields", row | {"uid": random_uid()})

    def set_discarded(self, field_id: int, discarded: bool) -> None:
        with self._database.transaction():
            field = self.get(field_id)
            self._slides.begin_change(field.slide_id)
            if field.rejection:
                raise SmearkitError(_("This field was never counted."))
            query = "UPDATE fields SET discarded = ? WHERE id = ?"
            self._database.execute(query, discarded, field_id)
            self._outdate_review_page(field.slide_id)

    def _outdate_review_page(self, slide_id: int) -> None:
        query = "UPDATE questions SET state = ? WHERE slide_id = ? AND state = ?"
        self._database.execute(query, QuestionState.OUTDATED, slide_id, QuestionState.WAITING)

    def cell_map(self, field_id: int) -> CellMap:
        query = (
            "SELECT width, height, cells, json_extract(thick, '$.diameter') "
            "FROM pictures JOIN fields ON fields.id = field_id WHERE field_id = ?"
        )
        *row, white = only(self._database.execute(query, field_id), _("There is no such picture."))
        return replace(CellMap.from_row(*row), white_diameter=white or 0)

    def jpeg(self, field_id: int) -> bytes:
        """At the size that its cell map gives, even if it is stored small."""
        query = "SELECT jpeg FROM pictures WHERE field_id = ?"
        jpeg = only(self._database.column(query, field_id), _("There is no such picture."))
        cells = self.cell_map(field_id)
        return cells.patches.laid_on(jpeg, (cells.width, cells.height)) if cells.patches else jpeg

    def sightings(self, field: Field) -> tuple[Array, Array]:
        """Its cells' numbers on the slide (n,), and their boxes (n, 4) in the picture as given."""
        query = "SELECT cells FROM sightings WHERE field_id = ?"
        for stored in self._database.column(query, field.id):
            table = np.frombuffer(stored, "<i4").reshape(-1, 5).astype(np.int64)
            return table[:, 0], table[:, 1:]
        # Version 1 linked no cells, and kept their places only in the stored picture.
        query = "SELECT total(cell_count) FROM fields WHERE slide_id = ? AND number < ?"
        first = int(self._database.column(query, field.slide_id, field.number)[0])
        return first + np.arange(field.cell_count), self.cell_map(field.id).boxes

    def place(self, field_id: int) -> bytes | None:
        """None for a thin film's field from before version 5."""
        query = "SELECT place FROM sightings WHERE field_id = ?"
        return next(iter(self._database.column(query, field_id)), None)

    def flagged(self, field: Field) -> Array:
        """(n,) of whether the model flagged each cell."""
        flagged = np.zeros(field.cell_count, bool)
        query = "SELECT cell FROM marks WHERE field_id = ? AND flagged"
        flagged[self._database.column(query, field.id)] = True
        return flagged
