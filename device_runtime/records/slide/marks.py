"""Cells singled out by the model, the review or the operator, and the verdicts on them."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np

from device_runtime.counting.verdicts import Verdict, by_weight, read_call
from device_runtime.errors import SmearkitError
from device_runtime.imaging.files.pictures import read_picture
from device_runtime.imaging.previews import evened
from device_runtime.records.slide.entries import moment
from device_runtime.records.slide.fields import COUNTED, Fields
from device_runtime.records.slide.slides import Slides
from device_runtime.records.slide.stale_views import StaleViewError
from device_runtime.records.store.changes import Kind, Stamp, VerdictChange
from device_runtime.records.store.database import Database, NotFoundError, only
from device_runtime.records.store.rows import Look, Mark, QuestionState, Slide
from device_runtime.records.store.trail import Trail
from device_runtime.reports.languages import _
from device_runtime.screening.overlay import box_close_up

_MARKS = (
    "SELECT marks.id, field_id, number AS field_number, cell, x, y, diameter, score, flagged, "
    "verdict, author, stage FROM marks JOIN fields ON fields.id = field_id"
)
_WITH_NEIGHBOURS = 1.35
_FINGERTIP = 0.6
"""In white-cell diameters. A ring is far smaller, and a tap beside it must not count it twice."""
Seen: TypeAlias = Mapping[int, Verdict | None]
"""The verdicts that the operator had before them, by mark id. One that is left out had none."""


class Marks:
    def __init__(self, database: Database, slides: Slides, fields: Fields, trail: Trail) -> None:
        self._database, self._slides, self._fields = database, slides, fields
        self._trail = trail

    def _where(self, condition: str, *values: Any) -> list[Mark]:
        query = f"{_MARKS} WHERE {condition} ORDER BY score DESC, marks.id"
        return self._database.select(Mark, query, *values)

    def get(self, mark_id: int) -> Mark:
        return only(self._where("marks.id = ?", mark_id), _("There is no such cell."))

    def of_field(self, field_id: int) -> list[Mark]:
        return self._where("field_id = ?", field_id)

    def of_slide(self, slide_id: int) -> list[Mark]:
        """The flags and judged cells of the counted fields, most suspicious first."""
        return self._where(f"{COUNTED} AND (flagged OR verdict IS NOT NULL)", slide_id)

    def judged(self, slide_id: int) -> list[Mark]:
        return self._where(f"{COUNTED} AND verdict IS NOT NULL", slide_id)

    def awaited(self, slide_id: int) -> list[Mark]:
        """Those that the review has asked about, and has no answer for."""
        asked = "SELECT mark_id FROM questions WHERE slide_id = ? AND state != 'answered'"
        return self._where(f"marks.id IN ({asked}) AND NOT discarded", slide_id)

    def jpeg(self, mark_id: int) -> bytes:
        mark = self.get(mark_id)
        [stored] = self._database.column("SELECT jpeg FROM marks WHERE id = ?", mark_id)
        return self._close_up(mark.field_id, mark.x, mark.y, mark.diameter, stored)

    def jpeg_of_cell(self, field_id: int, cell: int) -> bytes:
        """Always cut from the field's picture, so that a flag looks like any other cell."""
        cells = self._fields.cell_map(field_id)
        if cell >= len(cells.scores):
            raise NotFoundError(_("There is no such cell."))
        row = cells.mark_row(cell)
        return self._close_up(field_id, row["x"], row["y"], row["diameter"])

    def jpeg_among_neighbours(self, mark_id: int) -> bytes:
        """At the scale of its field's usual cell, so that an enlarged one looks enlarged."""
        mark = self.get(mark_id)
        usual = np.median(self._fields.cell_map(mark.field_id).outlines.diameters)
        return self._close_up(mark.field_id, mark.x, mark.y, float(_WITH_NEIGHBOURS * usual))

    def _close_up(
        self, field_id: int, x: float, y: float, diameter: float, stored: bytes = b""
    ) -> bytes:
        """In even light. It is cut from the field's picture unless one is `stored`."""
        field, white = self._fields.jpeg(field_id), self._fields.cell_map(field_id).white_diameter
        if not (cut := stored):
            box = np.array([x, y, 0, 0]) + np.array([-0.55, -0.55, 1.1, 1.1]) * diameter
            cut = box_close_up(read_picture(field).pixels, box, white)
        return evened(cut, field, (x, y), white or diameter)

    def on_cell(self, field_id: int, cell: int) -> int:
        """The id of that cell's mark, which is made if there is none."""
        query = "SELECT id FROM marks WHERE field_id = ? AND cell = ?"
        known = self._database.column(query, field_id, cell)
        return (
            known[0]
            if known
            else self._add(field_id, self._fields.cell_map(field_id).mark_row(cell))
        )

    def _add(self, field_id: int, place: dict[str, Any]) -> int:
        row = place | {"field_id": field_id, "flagged": False, "jpeg": b""}
        return self._database.insert("marks", row)

    def _begin_change(self, mark_id: int, seen: Seen | None) -> tuple[Slide, Mark]:
        mark = self.get(mark_id)
        field = self._fields.get(mark.field_id)
        slide = self._slides.begin_change(field.slide_id)
        if field.discarded:
            raise SmearkitError(_("This field was discarded. Count it again to mark its cells."))
        if seen is not None and seen.get(mark_id) != mark.verdict:
            raise StaleViewError
        return slide, mark

    def give_verdict(
        self,
        mark_id: int,
        call: str,
        seen: Seen | None = None,
        stamp: Stamp | None = None,
        *,
        on_page: bool = False,
    ) -> Verdict | None:
        """Returns the other verdict that it replaces, if any. That one stays in the trail."""
        verdict, stage = read_call(call)
        with self._database.transaction():
            slide, mark = self._begin_change(mark_id, seen)
            query = "UPDATE questions SET state = ?, overruled = overruled OR ? WHERE mark_id = ?"
            self._database.execute(query, QuestionState.ANSWERED, not on_page, mark_id)
            stamp, replaced = stamp or Stamp(moment()[0]), None
            if mark.verdict != verdict:
                replaced = self._replace(mark, verdict, self._trail.author(slide, stamp))
            self._database.update("marks", mark_id, {"stage": stage})
            if replaced:
                self._trail.add(slide, Kind.VERDICT_CHANGED, stamp, verdict=replaced)
            return replaced.before if replaced else None

    def withdraw(
        self, slide: Slide, instead: Mapping[Mark, Verdict | None], stamp: Stamp | None
    ) -> None:
        """Take these marks' verdicts back. They stay in the trail."""
        stamp = stamp or Stamp(moment()[0])
        author = self._trail.author(slide, stamp)
        replaced = (self._replace(x, new, author) for x, new in instead.items() if x.verdict != new)
        if withdrawn := tuple(filter(None, replaced)):
            self._trail.add(slide, Kind.VERDICTS_WITHDRAWN, stamp, withdrawn=withdrawn)

    def _replace(self, mark: Mark, verdict: Verdict | None, author: str) -> VerdictChange | None:
        """The only place where a verdict is written. Returns what the trail must keep."""
        written = {"verdict": verdict, "author": verdict and author, "stage": None}
        self._database.update("marks", mark.id, written)
        if mark.verdict is None:
            return None
        return VerdictChange(mark.field_number, mark.cell, mark.verdict, verdict, mark.author)

    def mark_at(
        self,
        field_id: int,
        x: float,
        y: float,
        verdict: Verdict,
        seen: Seen | None = None,
        stamp: Stamp | None = None,
    ) -> int:
        """Give a verdict on the cell at a point of the stored picture, found or not."""
        with self._database.transaction():
            cells = self._fields.cell_map(field_id)
            cells.require_inside(x, y)
            least = _FINGERTIP * cells.white_diameter
            if (cell := cells.cell_at(x, y, least)) is None:
                diameter = least or cells.usual_diameter
                mark_id = self._on_unfound_cell(field_id, x, y, diameter, len(cells.scores))
            else:
                mark_id = self.on_cell(field_id, cell)
            self.give_verdict(mark_id, verdict, seen, stamp)
        return mark_id

    def _on_unfound_cell(self, field_id: int, x: float, y: float, diameter: float, end: int) -> int:
        unfound = [mark for mark in self.of_field(field_id) if mark.score is None]
        for mark in unfound:
            if abs(complex(mark.x - x, mark.y - y)) < mark.diameter / 2:
                return mark.id
        cell = max((mark.cell + 1 for mark in unfound), default=end)
        return self._add(field_id, {"cell": cell, "x": x, "y": y, "diameter": diameter})

    def is_operators_own(self, mark: Mark) -> bool:
        """Whether its verdict was given apart from the review's pages, and so can be removed."""
        query = "SELECT 1 FROM questions WHERE mark_id = ? AND look = ? AND NOT overruled"
        return bool(mark.verdict) and not self._database.column(query, mark.id, Look.FIRST)

    def remove(self, mark_id: int, seen: Seen | None = None, stamp: Stamp | None = None) -> None:
        """A flag stays, unjudged. So does a cell of a page, which is asked about again."""
        with self._database.transaction():
            slide, mark = self._begin_change(mark_id, seen)
            if not self.is_operators_own(mark):
                raise SmearkitError(
                    _("Only a mark that you added can be removed. Call this cell “not a parasite”.")
                )
            self.withdraw(slide, {mark: None}, stamp)
            query = "DELETE FROM questions WHERE mark_id = ? AND look != ?"
            self._database.execute(query, mark_id, Look.FIRST)
            query = "UPDATE questions SET state = ?, overruled = 0 WHERE mark_id = ?"
            self._database.execute(query, QuestionState.WAITING, mark_id)
            query = (
                "DELETE FROM marks WHERE id = ? AND NOT flagged "
                "AND NOT EXISTS (SELECT 1 FROM questions WHERE mark_id = marks.id)"
            )
            self._database.execute(query, mark_id)

    def set_field_discarded(
        self, field_id: int, discarded: bool, stamp: Stamp | None = None
    ) -> None:
        """What was seen in a cell passes to another field that counts it. A dismissal does not."""
        with self._database.transaction():
            field = self._fields.get(field_id)
            self._fields.set_discarded(field_id, discarded)
            if not discarded or field.discarded:
                return
            numbers = self._fields.sightings(field)[0]
            findings = {
                int(numbers[mark.cell]): mark
                for mark in self.of_field(field_id)
                if mark.score is not None and mark.verdict not in (None, Verdict.NOT_PARASITE)
            }
            for other in self._fields.of_slide(field.slide_id):
                if findings and not (other.discarded or other.rejection):
                    for cell, number in enumerate(self._fields.sightings(other)[0].tolist()):
                        if found := findings.pop(number, None):
                            self._pass_on(found, self.get(self.on_cell(other.id, cell)), stamp)

    def _pass_on(self, found: Mark, heir: Mark, stamp: Stamp | None) -> None:
        if found.verdict and by_weight(found.verdict) < by_weight(heir.verdict):
            self.give_verdict(heir.id, found.stage or found.verdict, stamp=stamp)
            self._database.update("marks", heir.id, {"author": found.author})
