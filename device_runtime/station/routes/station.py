"""The page itself, the station's state and light, shutting down, and the downloads."""

import subprocess
from collections.abc import Iterable

from flask import Blueprint, Response, render_template, request

from device_runtime.errors import CameraError, SmearkitError
from device_runtime.records.backup import backup
from device_runtime.records.reviewed_cells import reviewed_cells
from device_runtime.records.spreadsheet import csv_lines
from device_runtime.reports.slide_wording import DISCLAIMER
from device_runtime.station.microscope import Microscope
from device_runtime.station.options import StationOptions
from device_runtime.station.routes.exchange import MAX_UPLOAD_BYTES, Json
from device_runtime.synthetic.slide import DRAWN_NOTICE


def _download(chunks: Iterable[bytes], name: str, mimetype: str) -> Response:
    return Response(
        chunks, mimetype=mimetype, headers={"Content-Disposition": f"attachment; filename={name}"}
    )


def _camera_json(microscope: Microscope) -> Json:
    try:
        frame = microscope.feed.latest()
    except CameraError as error:
        return {"name": None, "has_blank": False, "file": None, "problem": str(error)}
    name, file = frame.camera, frame.file and frame.file.name
    return {"name": name, "has_blank": microscope.has_blank(name), "file": file, "problem": None}


def station_routes(microscope: Microscope, options: StationOptions) -> Blueprint:
    routes, records = Blueprint("station", __name__), microscope.records

    @routes.get("/")
    def page() -> str:
        return render_template("station.html", disclaimer=DISCLAIMER, drawn_notice=DRAWN_NOTICE)

    @routes.get("/api/status")
    def status() -> Json:
        notice, slide = options.notice_file, records.slides.open()
        return {
            "revision": microscope.revision,
            "open_slide": slide and {"id": slide.id, "sample_id": slide.sample_id},
            "camera": _camera_json(microscope),
            "hands_free": microscope.hands_free.slide_id is not None,
            "hands_free_message": microscope.hands_free.message,
            "bundle": microscope.bundle.name,
            "free_bytes": microscope.intake.free_bytes,
            "max_upload_bytes": MAX_UPLOAD_BYTES,
            "can_shut_down": bool(options.shutdown_command),
            "notice": notice.read_text(encoding="utf-8") if notice and notice.exists() else "",
        }

    @routes.post("/api/blank")
    def blank() -> Json:
        microscope.take_blank()
        return {}

    @routes.post("/api/shutdown")
    def shut_down() -> Json:
        if not options.shutdown_command:
            raise SmearkitError("This computer is not set up to be switched off from here.")
        microscope.hands_free.stop()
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
    def whole_backup() -> Response:
        return _download(backup(records), "smearkit-backup.zip", "application/zip")

    @routes.get("/reviewed-cells.zip")
    def training_cells() -> Response:
        return _download(reviewed_cells(records), "reviewed-cells.zip", "application/zip")

    return routes
