import tempfile
from pathlib import Path

import click

from device_runtime.bundle import load_bundle
from device_runtime.drawing.slide import DRAWN_NOTICE, write_drawn_slide
from device_runtime.files import write_atomically
from device_runtime.slide import judge_slide
from device_runtime.slide_files import screen_slide
from device_runtime.slide_report import slide_report
from device_runtime.statements import describe
from toolkit.commands import options


@click.command()
@options.bundle
@click.option(
    "--report",
    type=options.FILE,
    default="smearkit-demo.html",
    show_default=True,
    callback=options.check_report_name,
)
@click.option("--fields", type=click.IntRange(1, 200), default=12, show_default=True)
def demo(bundle_path: Path | None, report: Path, fields: int) -> None:
    """Screen a drawn slide and write its report. Needs no data and no network."""
    bundle = load_bundle(bundle_path)
    with tempfile.TemporaryDirectory() as folder:
        files = write_drawn_slide(Path(folder), fields)
        slide = screen_slide(bundle, files, pictures=True)
    result = judge_slide(slide.tally, bundle.rates)
    page = slide_report(slide, result, bundle, calibrated=False, notice=DRAWN_NOTICE)
    write_atomically(report, page)
    click.echo(f"{DRAWN_NOTICE}\n\n{describe(result).as_text()}\n\nReport: {report}")
