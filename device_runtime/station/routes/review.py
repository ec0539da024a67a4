"""The review: its pages of cells, and the operator's verdicts."""

from flask import Blueprint, Response

from device_runtime.counting.reviewing.plan import looks_left, pages_left
from device_runtime.counting.verdicts import Call, Verdict
from device_runtime.records.records import Records
from device_runtime.records.slide.stale_views import require_as_seen
from device_runtime.records.store.rows import Mark
from device_runtime.station.routes.exchange import (
    ID,
    Json,
    SentId,
    jpeg,
    mark_json,
    seen_values,
    seen_verdicts,
    sent,
    stamp,
)


def review_routes(records: Records) -> Blueprint:
    routes, reviews = Blueprint("review", __name__), records.reviews

    def cell_json(mark: Mark) -> Json:
        _, boxes = records.fields.sightings(records.fields.get(mark.field_id))
        proposed = records.fields.cell_map(mark.field_id).stage(mark.cell)
        return mark_json(mark) | {"box": boxes[mark.cell].tolist(), "proposed_stage": proposed}

    def page_json(slide_id: int, *, further: bool = False) -> Json:
        with records.database.transaction():
            cells, slide = reviews.page(slide_id, further=further), records.slides.get(slide_id)
            if not slide.is_workable:
                counts = "pages_done", "looks_left", "pages_left", "unjudged"
                return {"cells": [], "marked": []} | dict.fromkeys(counts, 0)
            review = reviews.state(slide)
            return {
                "cells": list(map(cell_json, cells)),
                "pages_done": len(reviews.answered_pages(slide_id)),
                "looks_left": looks_left(review),
                "pages_left": pages_left(review),
                "unjudged": int(review.unjudged.sum()),
                "marked": [
                    mark_json(mark)
                    for mark in reviews.standing_marks(slide)
                    if mark.verdict != Verdict.NOT_PARASITE
                ],
            }

    @routes.get(f"/api/slides/<{ID}:slide_id>/review")
    def page(slide_id: int) -> Json:
        return page_json(slide_id)

    @routes.post(f"/api/slides/<{ID}:slide_id>/review")
    def confirm_page(slide_id: int) -> Json:
        reviews.answer(slide_id, sent("verdicts", dict[SentId, Call]), seen_verdicts(), stamp())
        return page_json(slide_id)

    @routes.post(f"/api/slides/<{ID}:slide_id>/review/undo")
    def undo_page(slide_id: int) -> Json:
        with records.database.transaction():
            pages_done = len(reviews.answered_pages(slide_id))
            require_as_seen(seen_values() or {}, {"pages_done": pages_done})
            undone = reviews.undo_page(slide_id, stamp())
        return page_json(slide_id) | {"undone": undone}

    @routes.post(f"/api/slides/<{ID}:slide_id>/review/further")
    def go_further(slide_id: int) -> Json:
        return page_json(slide_id, further=True)

    @routes.get(f"/marks/<{ID}:mark_id>.jpg")
    def close_up(mark_id: int) -> Response:
        return jpeg(records.marks.jpeg(mark_id))

    @routes.post(f"/api/marks/<{ID}:mark_id>")
    def verdict(mark_id: int) -> Json:
        call: str = sent("verdict", Call)  # type: ignore[arg-type]
        replaced = records.marks.give_verdict(mark_id, call, seen_verdicts(), stamp())
        return {"replaced": replaced} if replaced else {}

    return routes
