"""One self-contained, printable page for a slide screened from files."""

from device_runtime.counting.films import Result
from device_runtime.model.bundle import Bundle
from device_runtime.reports.fields import field_counts
from device_runtime.reports.pages import render_page
from device_runtime.reports.slide_wording import describe
from device_runtime.screening.slide import ScreenedSlide


def slide_report(
    slide: ScreenedSlide,
    result: Result,
    bundle: Bundle,
    *,
    calibrated: bool,
    notice: str = "",
) -> bytes:
    return render_page(
        "device_runtime.reports",
        f"{result.film}_slide.html",
        statement=describe(result),
        fields=slide.fields,
        cells=slide.shown_cells,
        field_counts=field_counts,
        flagged=result.tally.flagged,
        bundle=bundle,
        calibrated=calibrated,
        notice=notice,
    )
