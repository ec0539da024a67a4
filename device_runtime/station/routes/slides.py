"""Finding, starting and finishing slides, and a slide's result and report."""

import msgspec
from flask import Blueprint, Response, request

from device_runtime.counting.verdicts import by_weight
from device_runtime.model.calibration import rates_in_use
from device_runtime.records.entries import SlideEntry
from device_runtime.records.rows import Slide
from device_runtime.records.search import NEWEST, PAGE, search_slides
from device_runtime.reports.pages import render_page
from device_runtime.reports.slide_wording import VERDICT_NAMES
from device_runtime.station.microscope import Microscope
from device_runtime.station.options import StationOptions
from device_runtime.station.routes.exchange import ID, Json, field_json, form, mark_json, now
from device_runtime.synthetic.slide import DRAWN_NOTICE

_REPORTED_CELLS = 12
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
)


def slide_routes(microscope: Microscope, options: StationOptions) -> Blueprint:
    routes, records = Blueprint("slides", __name__), microscope.records

    def summary(slide: Slide) -> Json:
        row = msgspec.to_builtins(slide)
        del row["worded_result"]
        return row | {"result": records.worded_result(slide)}

    @routes.get("/api/slides")
    def search() -> Json:
        before = min(NEWEST, max(0, request.args.get("before", NEWEST, int)))
        slides = search_slides(records.database, request.args.get("q", "")[:200], before)
        return {"slides": [summary(slide) for slide in slides], "more": len(slides) == PAGE}

    @routes.post("/api/slides")
    def start() -> Json:
        entry, bundle = SlideEntry.from_form(form()), microscope.bundle
        rates = rates_in_use(bundle, records.database.data_dir)
        return {"id": records.slides.start(entry, now(), bundle, rates, options.settings)}

    @routes.get(f"/api/slides/<{ID}:slide_id>")
    def slide(slide_id: int) -> Json:
        latest = request.args.get("latest", None, int)
        with records.database.transaction():
            details, last = (
                summary(records.slides.get(slide_id)),
                records.fields.last_number(slide_id),
            )
            after = 0 if latest is None else min(last, max(0, last - latest))
            details["fields"] = list(map(field_json, records.fields.of_slide(slide_id, after)))
            if latest is None:
                details["marks"] = list(map(mark_json, records.marks.of_slide(slide_id)))
            return details

    @routes.post(f"/api/slides/<{ID}:slide_id>/finish")
    def finish(slide_id: int) -> Json:
        microscope.finish(slide_id, now()[0])
        return {}

    @routes.post(f"/api/slides/<{ID}:slide_id>/reopen")
    def reopen(slide_id: int) -> Json:
        records.slides.reopen(slide_id)
        return {}

    @routes.get(f"/slides/<{ID}:slide_id>/report")
    def report(slide_id: int) -> Response:
        with records.database.transaction():
            slide = records.slides.get(slide_id)
            statement, fields = records.worded_result(slide), records.fields.of_slide(slide_id)
            marks = records.reviews.standing_marks(slide) + records.reviews.unjudged_flags(slide)
        marks.sort(key=lambda mark: by_weight(mark.verdict))
        page = render_page(
            "device_runtime.station",
            "report.html",
            slide=slide,
            statement=statement,
            fields=fields,
            shown=[(mark, records.marks.jpeg(mark.id)) for mark in marks[:_REPORTED_CELLS]],
            verdict_names=VERDICT_NAMES,
            drawn_notice=DRAWN_NOTICE,
        )
        return Response(page, headers={"Content-Security-Policy": _REPORT_POLICY})

    return routes
