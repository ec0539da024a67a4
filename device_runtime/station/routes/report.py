"""A slide's printable report."""

from flask import Blueprint, Response

from device_runtime.counting.verdicts import by_weight
from device_runtime.records.changes import Kind
from device_runtime.records.records import Records
from device_runtime.reports.languages import N_
from device_runtime.reports.pages import render_page
from device_runtime.reports.slide_wording import DRAWN_NOTICE, VERDICT_NAMES
from device_runtime.station.history import history
from device_runtime.station.routes.exchange import ID

_REPORTED_CELLS = 12
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
_CLOCKS = {
    "browser": N_("browser"),
    "station": N_("station"),
    "station, unverified": N_("station, unverified"),
}
_CORRECTIONS = (Kind.AMENDED, Kind.REOPENED, Kind.VOIDED, Kind.REINSTATED, Kind.COPY_KEPT)


def report_routes(records: Records) -> Blueprint:
    routes, reviews = Blueprint("report", __name__), records.reviews

    @routes.get(f"/slides/<{ID}:slide_id>/report")
    def report(slide_id: int) -> Response:
        with records.database.transaction():
            slide, marks = records.slides.get(slide_id), []
            statement, fields = records.worded_result(slide), records.fields.of_slide(slide_id)
            told, station = history(records, slide), records.stations.get(slide.station_id)
            if slide.is_workable:
                marks = reviews.standing_marks(slide) + reviews.unjudged_flags(slide)
        marks.sort(key=lambda mark: by_weight(mark.verdict))
        corrected = any(entry.kind in _CORRECTIONS for entry in told["trail"])
        page = render_page(
            "device_runtime.station",
            "report.html",
            slide=slide,
            station=station,
            clock=_CLOCKS.get(slide.time_source, "–"),
            statement=statement,
            history=told,
            changes=[
                x for x in told["trail"] if corrected and x.kind in (*_CORRECTIONS, Kind.FINISHED)
            ],
            fields=fields,
            shown=[(mark, records.marks.jpeg(mark.id)) for mark in marks[:_REPORTED_CELLS]],
            verdict_names=VERDICT_NAMES,
            drawn_notice=DRAWN_NOTICE,
        )
        return Response(page, headers={"Content-Security-Policy": _POLICY})

    return routes
