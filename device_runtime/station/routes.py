"""The station's pages and JSON interface. docs/station.md lists them."""

import json
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, render_template, request

from device_runtime.cameras.focus import focus_level
from device_runtime.counting.thin_film import Settings
from device_runtime.errors import CameraError, SmearkitError
from device_runtime.imaging.previews import encode_jpeg, shrink
from device_runtime.model.calibration import rates_in_use
from device_runtime.records import archives
from device_runtime.records.entries import SlideEntry, moment
from device_runtime.records.records import PAGE, Row
from device_runtime.records.spreadsheet import csv_lines
from device_runtime.reports.pages import render_page
from device_runtime.reports.slide_wording import DISCLAIMER
from device_runtime.station.microscope import Microscope
from device_runtime.synthetic.slide import DRAWN_NOTICE

MAX_UPLOAD_BYTES = 40_000_000
MAX_FORM_BYTES = 20_000
_REPORTED_CELLS = 12
_ID = "int(max=1000000000000)"


@dataclass(frozen=True)
class StationOptions:
    settings: Settings = field(default_factory=Settings)
    shutdown_command: tuple[str, ...] = ()
    notice_file: Path | None = None


def sent(name: str, kind: type | tuple[type, ...]) -> Any:
    """One value of the request's JSON object."""
    value = form().get(name)
    if not isinstance(value, kind):
        raise SmearkitError(f"The request lacks a proper {name}.")
    return value


def form() -> dict[str, Any]:
    try:
        values = request.get_json()
    except RecursionError:
        values = None
    if not isinstance(values, dict):
        raise SmearkitError("The request is not a JSON object.")
    return values


def _now() -> tuple[str, str]:
    return moment(request.headers.get("X-Browser-Time"))


def _jpeg(content: bytes) -> Response:
    return Response(content, mimetype="image/jpeg")


def _download(chunks: Iterable[bytes], name: str, mimetype: str) -> Response:
    return Response(
        chunks, mimetype=mimetype, headers={"Content-Disposition": f"attachment; filename={name}"}
    )


def slide_routes(microscope: Microscope, options: StationOptions) -> Blueprint:
    routes, records = Blueprint("slides", __name__), microscope.records

    def summary(slide: Row) -> Row:
        return slide | {"rules": json.loads(slide["rules"]), "result": records.result(slide)}

    @routes.get("/api/slides")
    def search() -> Row:
        before = min(2**62, max(0, request.args.get("before", 2**62, int)))
        slides = records.search(request.args.get("q", "")[:200], before)
        return {"slides": [summary(slide) for slide in slides], "more": len(slides) == PAGE}

    @routes.post("/api/slides")
    def start() -> Row:
        entry, bundle = SlideEntry.from_form(form()), microscope.bundle
        rates = rates_in_use(bundle, records.database.data_dir)
        return {"id": records.start(entry, _now(), bundle, rates, options.settings)}

    @routes.get(f"/api/slides/<{_ID}:slide_id>")
    def slide(slide_id: int) -> Row:
        with records.database.transaction():
            details = {"fields": records.fields(slide_id), "marks": records.marks(slide_id)}
            return summary(records.slide(slide_id)) | details

    @routes.post(f"/api/slides/<{_ID}:slide_id>/capture")
    def capture(slide_id: int) -> Row:
        return microscope.capture(slide_id)

    @routes.post(f"/api/slides/<{_ID}:slide_id>/upload")
    def upload(slide_id: int) -> Row:
        request.max_content_length = MAX_UPLOAD_BYTES
        return microscope.upload(slide_id, request.get_data(cache=False))

    @routes.post(f"/api/slides/<{_ID}:slide_id>/hands-free")
    def hands_free(slide_id: int) -> Row:
        records.require_open(slide_id)
        microscope.hands_free_slide = slide_id if sent("on", bool) else None
        microscope.hands_free_message = ""
        return {}

    @routes.post(f"/api/slides/<{_ID}:slide_id>/finish")
    def finish(slide_id: int) -> Row:
        records.require_open(slide_id)
        microscope.hands_free_slide, microscope.hands_free_message = None, ""
        records.finish(slide_id, _now()[0])
        return {}

    @routes.post(f"/api/slides/<{_ID}:slide_id>/reopen")
    def reopen(slide_id: int) -> Row:
        records.reopen(slide_id)
        return {}

    @routes.get(f"/slides/<{_ID}:slide_id>/report")
    def report(slide_id: int) -> Response:
        details = slide(slide_id)
        order = ("parasite", "gametocyte", "unsure", None, "not_parasite")
        marks = sorted(details["marks"], key=lambda mark: order.index(mark["verdict"]))
        page = render_page(
            "device_runtime.station",
            "report.html",
            slide=details,
            statement=details["result"],
            shown=[
                mark | {"jpeg": records.mark_jpeg(mark["id"])} for mark in marks[:_REPORTED_CELLS]
            ],
            drawn_notice=DRAWN_NOTICE,
        )
        policy = (
            "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'"
        )
        return Response(page, mimetype="text/html", headers={"Content-Security-Policy": policy})

    return routes


def review_routes(microscope: Microscope) -> Blueprint:
    routes, records = Blueprint("review", __name__), microscope.records

    @routes.get(f"/api/fields/<{_ID}:field_id>")
    def cells(field_id: int) -> Row:
        found = records.cell_map(field_id)
        return {
            "width": found.width,
            "height": found.height,
            "centres": found.outlines.centres.round(1).tolist(),
            "outlines": found.outlines.corners().round().astype(int).tolist(),
        }

    @routes.get(f"/fields/<{_ID}:field_id>.jpg")
    def field_picture(field_id: int) -> Response:
        return _jpeg(records.field_jpeg(field_id))

    @routes.get(f"/marks/<{_ID}:mark_id>.jpg")
    def mark_picture(mark_id: int) -> Response:
        return _jpeg(records.mark_jpeg(mark_id))

    @routes.post(f"/api/fields/<{_ID}:field_id>/discard")
    def discard(field_id: int) -> Row:
        microscope.set_discarded(field_id, sent("discarded", bool))
        return {}

    @routes.post(f"/api/fields/<{_ID}:field_id>/marks")
    def mark(field_id: int) -> Row:
        x, y = sent("x", (int, float)), sent("y", (int, float))
        return {"id": records.mark_at(field_id, x, y, sent("verdict", str))}

    @routes.post(f"/api/marks/<{_ID}:mark_id>")
    def verdict(mark_id: int) -> Row:
        records.give_verdict(mark_id, sent("verdict", str))
        return {}

    return routes


def station_routes(microscope: Microscope, options: StationOptions) -> Blueprint:
    routes, records = Blueprint("station", __name__), microscope.records

    @routes.get("/")
    def page() -> str:
        return render_template("station.html", disclaimer=DISCLAIMER, drawn_notice=DRAWN_NOTICE)

    @routes.get("/api/status")
    def status() -> Row:
        try:
            name = microscope.feed.latest().camera
            camera = {"name": name, "has_blank": microscope.has_blank(name), "problem": None}
        except CameraError as error:
            camera = {"name": None, "has_blank": False, "problem": str(error)}
        notice, slide = options.notice_file, records.open_slide()
        return {
            "revision": microscope.revision,
            "open_slide": slide and {"id": slide["id"], "sample_id": slide["sample_id"]},
            "camera": camera,
            "hands_free": microscope.hands_free_slide is not None,
            "hands_free_message": microscope.hands_free_message,
            "bundle": microscope.bundle.name,
            "free_bytes": microscope.free_bytes,
            "max_upload_bytes": MAX_UPLOAD_BYTES,
            "can_shut_down": bool(options.shutdown_command),
            "notice": notice.read_text(encoding="utf-8") if notice and notice.exists() else "",
        }

    @routes.get("/live.jpg")
    def live() -> Response:
        preview = shrink(microscope.feed.latest().pixels, 800)
        response = _jpeg(encode_jpeg(preview, 70))
        response.headers["X-Focus"] = f"{focus_level(preview):.3f}"
        return response

    @routes.post("/api/blank")
    def blank() -> Row:
        microscope.take_blank()
        return {}

    @routes.post("/api/shutdown")
    def shut_down() -> Row:
        if not options.shutdown_command:
            raise SmearkitError("This computer is not set up to be switched off from here.")
        microscope.hands_free_slide = None
        try:
            subprocess.run(options.shutdown_command, check=True, timeout=20, capture_output=True)
        except (OSError, subprocess.SubprocessError) as error:
            raise SmearkitError("The Pi refused to shut down. Everything is saved.") from error
        return {}

    @routes.get("/records.csv")
    def spreadsheet() -> Response:
        lines = csv_lines(records, decimal_comma=request.args.get("decimal") == "comma")
        return _download(lines, "smearkit-records.csv", "text/csv")

    @routes.get("/backup.zip")
    def backup() -> Response:
        return _download(archives.backup(records), "smearkit-backup.zip", "application/zip")

    @routes.get("/reviewed-cells.zip")
    def reviewed_cells() -> Response:
        return _download(archives.reviewed_cells(records), "reviewed-cells.zip", "application/zip")

    return routes
