"""A thick film's denominators: its white cells, each counted once, and the fields that it spans."""

import math
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from device_runtime.counting.census import white_cell_count
from device_runtime.counting.thick_film import FIRST_TARGET, WhiteCount
from device_runtime.errors import SmearkitError
from device_runtime.records.slide.fields import Fields
from device_runtime.records.slide.slides import Slides
from device_runtime.records.slide.stale_views import StaleViewError
from device_runtime.records.store.database import Database
from device_runtime.records.store.rows import Field, ThickField, WhiteCell
from device_runtime.reports.languages import _

MAX_WHITE_CELLS = 300
"""In one field."""
_SAME_CELL = 0.4  # In white-cell diameters.
Point = tuple[float, float]


class WhiteCells:
    def __init__(self, database: Database, slides: Slides, fields: Fields) -> None:
        self._database, self._slides, self._fields = database, slides, fields

    def _thick_fields(self, slide_id: int) -> list[tuple[Field, ThickField]]:
        """In order. Always read afresh, since the operator corrects them."""
        query = "SELECT * FROM fields WHERE slide_id = ? AND thick IS NOT NULL ORDER BY number"
        return [(x, x.thick) for x in self._database.select(Field, query, slide_id) if x.thick]

    def counted_fields(self, slide_id: int) -> dict[int, ThickField]:
        """By field id."""
        return {x.id: thick for x, thick in self._thick_fields(slide_id) if not x.discarded}

    def examined(self, slide_id: int) -> tuple[float, WhiteCount, bool]:
        """The fields read, their white cells, and whether any was crowded."""
        fields = list(self.counted_fields(slide_id).values())
        return self.fields_read(slide_id), _count(fields), any(x.crowded for x in fields)

    def standing(self, field: Field) -> list[WhiteCell]:
        """The field's own, as the operator's word in any field has left them."""
        struck = _struck(self.counted_fields(field.slide_id).values())
        return [replace(x, struck=x.struck or x.number in struck) for x in field.white_cells]

    def as_shown(self, field: Field) -> dict[str, object]:
        """What a field's picture shows of its white cells."""
        if not field.thick:
            return {}
        counted = self.counted_fields(field.slide_id)
        earlier = {x.number for n in counted if n < field.id for x in counted[n].white_cells}
        earlier.discard(None)
        cells = [
            {"x": x.x, "y": x.y, "struck": x.struck}
            | {"added": x.number is None, "repeat": x.number in earlier}
            for x in self.standing(field)
        ]
        return {"white_cells": cells, "white_cell_diameter": field.thick.diameter}

    def check(self, field_id: int, points: Sequence[Point], seen: int | None = None) -> None:
        """The operator's word on where all of a field's white cells are, in the stored picture.

        `seen` is how many stood there when the operator looked.
        """
        with self._database.transaction():
            field = self._fields.get(field_id)
            self._slides.begin_change(field.slide_id)
            if not field.thick or field.discarded:
                raise SmearkitError(_("Only a counted field of a thick film has white cells."))
            if len(points) > MAX_WHITE_CELLS:
                raise SmearkitError(
                    _("A field holds at most {limit} white cells.", limit=MAX_WHITE_CELLS)
                )
            picture = self._fields.cell_map(field_id)
            for point in points:
                picture.require_inside(*point)
            points = [x for x in points if picture.is_sharp_at(*x)]  # Blood counts only there.
            if seen not in (None, sum(not cell.struck for cell in self.standing(field))):
                raise StaleViewError
            cells = _as_pointed_at(field.thick, points)
            self._restore_elsewhere(field, {cell.number for cell in cells if not cell.struck})
            checked = replace(field.thick, white_cells=cells, checked=True)
            self._database.update("fields", field_id, {"thick": checked})

    def _restore_elsewhere(self, field: Field, kept: set[int | None]) -> None:
        """The latest word on a cell stands in each field that shows it."""
        for other, thick in self._thick_fields(field.slide_id):
            if kept & _struck([thick]):
                cells = tuple(
                    replace(x, struck=False) if x.number in kept else x for x in thick.white_cells
                )
                restored = replace(thick, white_cells=cells)
                self._database.update("fields", other.id, {"thick": restored})

    def fields_read(self, slide_id: int) -> float:
        """A place that was discarded and captured again counts as it did at first, and once."""
        fields = self._thick_fields(slide_id)
        places = {x.place for x, _thick in fields if not x.discarded}
        return sum(thick.new_share for x, thick in fields if x.number in places)


def _as_pointed_at(field: ThickField, points: Sequence[Point]) -> tuple[WhiteCell, ...]:
    """The model's cells stay in the record. Those that no point claims are struck out."""
    found = [cell for cell in field.white_cells if cell.number is not None]
    unclaimed, added = found.copy(), []
    for point in dict.fromkeys(points):
        gaps = [math.dist(point, (cell.x, cell.y)) for cell in unclaimed]
        if min(gaps, default=math.inf) < _SAME_CELL * field.diameter:
            del unclaimed[gaps.index(min(gaps))]
        else:
            added.append(WhiteCell(*point))
    return *(replace(cell, struck=cell in unclaimed) for cell in found), *added


def _struck(fields: Iterable[ThickField]) -> set[int | None]:
    return {cell.number for field in fields for cell in field.white_cells if cell.struck}


def _count(fields: Sequence[ThickField]) -> WhiteCount:
    struck, found, proposed = _struck(fields), set[int](), set[int]()
    added = early = 0
    for field in fields:
        numbers = [cell.number for cell in field.white_cells if cell.number is not None]
        added += len(field.white_cells) - len(numbers)
        found.update(set(numbers) - struck)
        proposed.update(numbers if field.checked else ())
        if not early and len(found) + added >= FIRST_TARGET:
            early = len(found) + added

    def count(numbers: set[int]) -> int:
        cells = (cell for field in fields for cell in field.white_cells)
        return white_cell_count((x.number, x.cut) for x in cells if x.number in numbers)

    return WhiteCount(
        count(found & proposed) + added, count(found - proposed), count(proposed), early
    )
