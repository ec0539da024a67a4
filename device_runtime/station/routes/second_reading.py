"""The second reader's pages, which show nothing of the first reading, and the month's agreement."""

import re

import msgspec
from flask import Blueprint, Response, request

from device_runtime.counting.agreement import Agreement
from device_runtime.counting.reviewing.plan import looks_left, pages_left
from device_runtime.counting.verdicts import Verdict
from device_runtime.errors import SmearkitError
from device_runtime.records.records import Records
from device_runtime.records.slide.entries import read_text
from device_runtime.records.slide.search import Query, search_slides
from device_runtime.records.slide.second_readings import (
    SecondReview,
    ShownCell,
    findings,
    read_twice_in,
    readers_agree,
)
from device_runtime.reports.agreement_wording import agreement_table, word_slide_agreement
from device_runtime.reports.languages import _
from device_runtime.station.routes.exchange import (
    ID,
    Json,
    SentId,
    asked_text,
    form,
    jpeg,
    now,
    sent,
)
from device_runtime.station.routes.slides import asked_before


def second_reading_routes(records: Records) -> Blueprint:
    routes = Blueprint("second_reading", __name__)

    def cell_json(cell: ShownCell) -> Json:
        place = records.fields.cell_map(cell.field_id).mark_row(cell.index)
        return {name: place[name] for name in ("x", "y", "diameter")} | {
            "id": cell.number,
            "field_id": cell.field_id,
            "field_number": cell.field_number,
            "cell": cell.index,
            "verdict": cell.verdict,
        }

    def page_json(slide_id: int, second: SecondReview) -> Json:
        review, slide = second.review, records.slides.get(slide_id)
        return {
            "sample_id": slide.sample_id,
            "film": slide.film,
            "cells": list(map(cell_json, second.cells)),
            "pages_done": second.pages_done,
            "looks_left": looks_left(review),
            "pages_left": pages_left(review),
            "judged": len(review.answers),
            "found": any(verdict.confirms for verdict in review.counts),
        }

    @routes.get("/api/second-readings")
    def unread() -> Json:
        query = Query(asked_text("q"), before=asked_before(), unread=True)
        slides, more = search_slides(records.database, query)
        names = "id", "film", "sample_id", "operator", "started_at"
        return {"slides": [{x: getattr(s, x) for x in names} for s in slides], "more": more}

    @routes.get(f"/api/slides/<{ID}:slide_id>/second-reading")
    def page(slide_id: int) -> Json:
        reader = read_text("reader", request.args.get("reader"))
        with records.database.transaction():
            return page_json(slide_id, SecondReview(records, slide_id, reader))

    @routes.post(f"/api/slides/<{ID}:slide_id>/second-reading")
    def confirm_page(slide_id: int) -> Json:
        reader = read_text("reader", form().get("reader"))
        with records.database.transaction():
            second = SecondReview(records, slide_id, reader)
            second.answer(sent("verdicts", dict[SentId, Verdict]), now()[0])
            return page_json(slide_id, second)

    @routes.get(f"/fields/<{ID}:field_id>/cells/<{ID}:cell>.jpg")
    def close_up(field_id: int, cell: int) -> Response:
        return jpeg(records.marks.jpeg_of_cell(field_id, cell))

    @routes.get("/api/agreement")
    def agreement() -> Json:
        if not re.fullmatch(r"[0-9]{4}-(0[1-9]|1[0-2])", month := asked_text("month")):
            raise SmearkitError(_("Give the month as YYYY-MM."))
        readings = read_twice_in(records, month)
        slides = Agreement.of(findings(reading) for _slide, reading in readings)
        cells = sum((reading.cells for _slide, reading in readings), Agreement())
        return {
            "slides": msgspec.to_builtins(slides) | {"kappa": slides.kappa},
            "cells": msgspec.to_builtins(cells) | {"kappa": cells.kappa},
            "table": agreement_table(slides, cells),
            "read_twice": [
                {
                    "id": slide.id,
                    "sample_id": slide.sample_id,
                    "words": word_slide_agreement(*findings(reading)),
                    "agree": readers_agree(reading) and not slide.disputed,
                }
                for slide, reading in readings
            ],
        }

    return routes
