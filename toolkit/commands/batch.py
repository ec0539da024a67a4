import json
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

import click

from device_runtime.cli import options
from device_runtime.counting.films import Film
from device_runtime.counting.thin_film import Settings
from device_runtime.errors import SmearkitError
from device_runtime.model.bundle import load_bundle
from device_runtime.model.calibration import rates_in_use
from device_runtime.reports.statements import DISCLAIMER
from device_runtime.system.files import write_atomically
from device_runtime.system.threads import prepare_for_threads
from toolkit.batch import tables
from toolkit.batch.coco_export import write_coco
from toolkit.batch.folders import SlideFolder, find_slides
from toolkit.batch.index_page import index_page
from toolkit.batch.progress import open_progress
from toolkit.batch.running import Batch, Method, Screened
from toolkit.batch.unreviewed import can_suspect, finding_of, references_of, validate_batch
from toolkit.commands import reference_options
from toolkit.reference.reading import References
from toolkit.validation.findings import reference_cells
from toolkit.validation.report import Report, page_beside

_Command = TypeVar("_Command", bound=Callable[..., Any])


def _output(
    name: str, ending: str, text: str, *, required: bool = False
) -> Callable[[_Command], _Command]:
    check = options.must_end_in(ending)
    return click.option(name, type=options.FILE, callback=check, required=required, help=text)


@click.command()
@click.argument("folders", nargs=-1, required=True, type=options.PATH, metavar="FOLDER...")
@_output(
    "--out", ".csv", "The table to write, TABLE.csv, with a row for each slide.", required=True
)
@click.option(
    "--reports", type=options.FOLDER, help="Write each slide's page, and index.html, here."
)
@_output("--cells", ".csv", "Write a table with a row for each cell, FILE.csv.")
@_output("--coco", ".json", "Write the cells as COCO labels, FILE.json.")
@reference_options.truth()
@reference_options.columns
@click.option(
    "--review",
    type=options.FOLDER,
    metavar="DATA_DIR",
    help="Put the slides into this data folder, to be reviewed at a station that serves it.",
)
@click.option("--each-file", is_flag=True, help="Every picture is a slide by itself, as a scan is.")
@options.film
@options.bundle
@options.thick_bundle("For the thick films of a study with both.  [default: the thick model]")
@options.threads
@options.as_json
@options.target_cells
@options.exclude_per_ul
@options.warn_percent
@options.data_dir
def batch(
    folders: tuple[Path, ...],
    out: Path,
    reports: Path | None,
    cells: Path | None,
    coco: Path | None,
    truth: Path | None,
    headers: dict[str, str],
    review: Path | None,
    each_file: bool,
    film: str,
    bundle_path: Path | None,
    thick_bundle: Path | None,
    threads: int | None,
    as_json: bool,
    target_cells: int,
    exclude_per_ul: float | None,
    warn_percent: tuple[float, float],
    data_dir: Path,
) -> None:
    """Screen every folder of pictures below these as one slide. Run it again to resume."""
    if not truth:
        options.refuse_options("goes with --truth", "headers")
    if film == Film.THICK:
        options.refuse_options("goes with thin films", "target_cells")
    kept = out.with_suffix(".progress")
    named = [path for path in (out, cells, coco, truth, reports, review) if path]
    if len({path.resolve() for path in named}) < len(named):
        raise SmearkitError("--out, --cells and --truth must be different files")
    own = [*named, kept, kept.with_suffix(".progress-journal"), page_beside(out)]
    slides = find_slides(folders, Film(film), own, each_file=each_file)
    references = references_of(slides, truth, headers) if truth else None
    given = {Film.THICK: thick_bundle}
    given[Film(film)] = options.bundle_path_for(film, bundle_path) or given.get(Film(film))
    settings, methods = Settings(target_cells, warn_percent, exclude_per_ul), {}
    for one in {slide.film for slide in slides}:
        bundle = load_bundle(given.get(one), one)
        methods[one] = Method(bundle, rates_in_use(bundle, data_dir), settings)
    prepare_for_threads()
    with open_progress(kept) as progress:
        work = Batch(methods, progress, reports, threads)
        waiting = [slide for slide in slides if not work.is_done(slide)]
        if done := len(slides) - len(waiting):
            click.echo(f"{done} of {len(slides)} slides were screened earlier", err=True)
        _follow("Slides", work.screen(waiting), done, len(slides))
        screened = [(slide, progress.row(slide.path)) for slide in slides]
        _write_slides(out, screened, references)
        if cells:
            rows = (row for x in slides for row in tables.cell_values(x, progress.cells(x.path)))
            tables.write_table(cells, tables.CELL_COLUMNS, rows)
        if coco:
            write_coco(coco, screened, progress)
    if reports:
        write_atomically(reports / "index.html", index_page(screened), private=True)
    if not any(row.figures for _, row in screened):
        raise SmearkitError(f"no slide could be screened; {out} gives the reasons")
    if review:
        from toolkit.batch.for_review import add_for_review  # It loads the whole station.

        counted = sum(row.fields_counted > 0 for _, row in screened)
        click.echo(f"For review with `smearkit serve --data-dir {review}`:", err=True)
        _follow("For review", add_for_review(review, screened, methods), 0, counted)
    report = validate_batch(screened, references) if references else None
    if report:
        click.echo(f"Validation: {report.save(out)}", err=True)
    click.echo(_as_json(screened, report) if as_json else _as_text(out, screened, report))


def _write_slides(out: Path, screened: Screened, references: References | None) -> None:
    rows = [tables.slide_values(*one) for one in screened]
    if references:
        for row, one in zip(rows, screened, strict=True):
            row |= reference_cells(finding_of(*one), references)
    tables.write_table(out, list(rows[0]), (row.values() for row in rows))


def _as_json(screened: Screened, report: Report | None) -> str:
    films = {film: asdict(x.whole) for film, x in report.films.items()} if report else {}
    thin = films.get(Film.THIN)
    figures = {
        "outcomes": Counter(row.outcome for _, row in screened),
        "validation": thin and {"can_suspect": can_suspect(screened)} | thin,
        "thick_validation": films.get(Film.THICK),
    }
    return json.dumps(figures | {"disclaimer": DISCLAIMER}, indent=1)


def _as_text(out: Path, screened: Screened, report: Report | None) -> str:
    outcomes = Counter(row.outcome for _, row in screened).most_common()
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes)
    lines = (f"{out}: {len(screened)} slides: {counts}", report, DISCLAIMER)
    return "\n".join(str(line) for line in lines if line)


def _follow(title: str, slides: Iterable[SlideFolder], done: int, total: int) -> None:
    logged = not sys.stderr.isatty()  # A log gets lines in place of the bar.
    with click.progressbar(
        slides, total - done, title, logged, show_pos=True, file=sys.stderr
    ) as finished:
        for number, slide in enumerate(finished, start=done + 1):
            if logged:
                click.echo(f"{number}/{total} {click.format_filename(slide.path)}", err=True)
