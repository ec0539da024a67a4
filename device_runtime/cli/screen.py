import json
from pathlib import Path

import click

from device_runtime.cli import options
from device_runtime.counting.films import FACTS, Film
from device_runtime.counting.thin_film import RED_CELL_RANGE, Settings
from device_runtime.model.bundle import load_bundle
from device_runtime.model.calibration import rates_in_use
from device_runtime.reports.fields import field_json, field_line, require_readable, skipped_line
from device_runtime.reports.slide_wording import describe, slide_json
from device_runtime.screening.slide import screen_slide
from device_runtime.sources.files import list_slide
from device_runtime.system.files import write_atomically
from device_runtime.system.threads import prepare_for_threads


@click.command()
@options.paths
@options.film
@options.bundle
@options.threads
@options.as_json
@click.option(
    "--report",
    type=options.FILE,
    callback=options.check_report_name,
    help="Write a page, FILE.html.",
)
@click.option(
    "--red-cells",
    type=click.IntRange(*RED_CELL_RANGE),
    help="The patient's red cells per µL.  [default: 5000000]",
)
@click.option("--one-slide", is_flag=True, help="Count pictures from several folders as one slide.")
@options.target_cells
@options.exclude_per_ul
@options.warn_percent
@options.data_dir
def screen(
    paths: tuple[Path, ...],
    film: str,
    bundle_path: Path | None,
    threads: int | None,
    as_json: bool,
    report: Path | None,
    red_cells: int | None,
    one_slide: bool,
    target_cells: int,
    exclude_per_ul: float | None,
    warn_percent: tuple[float, float],
    data_dir: Path,
) -> None:
    """Screen one slide: its pictures or their folder, a video, or a stitched scan."""
    options.refuse_options("goes with a thin film", *FACTS[Film(film)].unused_settings)
    prepare_for_threads()
    files = list_slide(paths, across_folders=one_slide)
    for path in files.skipped:
        click.echo(click.format_filename(skipped_line(path)), err=True)
    bundle = load_bundle(options.bundle_path_for(film, bundle_path), film)
    rates = rates_in_use(bundle, data_dir)
    calibrated = rates.calibrated
    slide = screen_slide(bundle, files.views, threads, pictures=report is not None)
    require_readable(slide.fields)
    result = slide.judge(rates, Settings(target_cells, warn_percent, exclude_per_ul), red_cells)
    if as_json:
        delegated = bundle.scorer.extractor.delegated
        about = {"name": bundle.name, "calibrated": calibrated, "xnnpack": delegated}
        # Field by field, so that a long slide's JSON is never in memory at once.
        click.echo(f'{{"slide": {json.dumps(slide_json(result))},\n "bundle": {json.dumps(about)},')
        for number, field in enumerate(slide.fields):
            click.echo(("," if number else ' "fields": [') + json.dumps(field_json(field, film)))
        click.echo(f'],\n "skipped": {json.dumps(list(map(str, files.skipped)))}}}')
    else:
        for field in slide.fields:
            click.echo(click.format_filename(field_line(field, film)))
        click.echo(f"\n{describe(result).as_text()}")
    if report:
        from device_runtime.reports.slide_page import slide_report

        page = slide_report(slide, result, bundle, calibrated=calibrated)
        write_atomically(report, page, private=True)
        click.echo(f"Report: {report}", err=True)
