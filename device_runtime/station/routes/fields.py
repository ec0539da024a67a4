"""One field: its picture and cells, discarding it, and the operator's own marks."""

import numpy as np
from flask import Blueprint, Response, request

from device_runtime.counting.verdicts import Verdict
from device_runtime.imaging.previews import evened
from device_runtime.records.records import Records
from device_runtime.station.routes.exchange import (
    ID,
    Json,
    jpeg,
    mark_json,
    seen_verdicts,
    sent,
    stamp,
)


def field_routes(records: Records) -> Blueprint:
    routes = Blueprint("fields", __name__)

    @routes.get(f"/api/fields/<{ID}:field_id>")
    def cells(field_id: int) -> Json:
        with records.database.transaction():
            found, field = records.fields.cell_map(field_id), records.fields.get(field_id)
            counted = records.counted_cells.of(records.slides.get(field.slide_id))
            numbers = counted.numbers.get(field.number, np.empty(0, int))
            repeats = np.flatnonzero(counted.census.repeats(field.number, numbers))
            marks = [
                mark_json(mark) | {"removable": records.marks.is_operators_own(mark)}
                for mark in records.marks.of_field(field_id)
                if mark.flagged or mark.verdict
            ]
            white = records.white_cells.as_shown(field)
        diameters = found.outlines.diameters
        return white | {
            "width": found.width,
            "height": found.height,
            "cell_diameter": float(np.median(diameters)) if len(diameters) else 0,
            "centres": found.outlines.centres.round(1).tolist(),
            "outlines": found.outlines.corners().round().astype(int).tolist(),
            "repeats": repeats.tolist(),
            "marks": marks,
        }

    @routes.get(f"/fields/<{ID}:field_id>.jpg")
    def picture(field_id: int) -> Response:
        stored = records.fields.jpeg(field_id)
        if request.args.get("light") != "even":
            return jpeg(stored)
        found = records.fields.cell_map(field_id)
        return jpeg(evened(stored, stored, (0, 0), max(found.width, found.height)))

    @routes.post(f"/api/fields/<{ID}:field_id>/discard")
    def discard(field_id: int) -> Json:
        records.marks.set_field_discarded(field_id, sent("discarded", bool), stamp())
        return {}

    @routes.post(f"/api/fields/<{ID}:field_id>/marks")
    def mark(field_id: int) -> Json:
        x, y = sent("x", float), sent("y", float)
        verdict, seen = sent("verdict", Verdict), seen_verdicts()
        return {"id": records.marks.mark_at(field_id, x, y, verdict, seen, stamp())}

    @routes.post(f"/api/marks/<{ID}:mark_id>/remove")
    def remove(mark_id: int) -> Json:
        records.marks.remove(mark_id, seen_verdicts(), stamp())
        return {}

    return routes
