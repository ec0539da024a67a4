"""One self-contained, printable page for a slide screened from files."""

from device_runtime.bundle import Bundle
from device_runtime.pages import render_page
from device_runtime.slide import SlideResult
from device_runtime.slide_files import ScreenedSlide
from device_runtime.statements import describe


def slide_report(
    slide: ScreenedSlide, result: SlideResult, bundle: Bundle, *, calibrated: bool, notice: str = ""
) -> bytes:
    return render_page(
        "device_runtime",
        "slide.html",
        statement=describe(result),
        fields=slide.fields,
        flags=slide.shown_flags,
        flagged=result.tally.flagged,
        bundle=bundle,
        calibrated=calibrated,
        notice=notice,
    )
