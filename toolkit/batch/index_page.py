"""The page that links to each slide's report."""

from collections.abc import Sequence

from device_runtime.reports.pages import render_page
from device_runtime.reports.slide_wording import describe
from device_runtime.reports.statements import DISCLAIMER
from toolkit.batch.progress import SlideRow
from toolkit.batch.running import report_name
from toolkit.batch.tables import path_of


def index_page(rows: Sequence[SlideRow], bundle_name: str) -> bytes:
    slides = [
        {
            "path": path_of(row),
            "page": report_name(path_of(row)),
            "result": row.either_result,
            "thick": row.thick_result,
            "statement": row.either_result and describe(row.either_result),
            "reason": row.reason,
        }
        for row in rows
    ]
    return render_page(
        "toolkit", "batch_index.html", slides=slides, bundle=bundle_name, disclaimer=DISCLAIMER
    )
