from pathlib import Path

import click

from device_runtime.cli import options
from device_runtime.counting.films import Film
from device_runtime.counting.flag_rates import clean_limit
from device_runtime.counting.thin_film import Tally
from device_runtime.imaging.files.listing import list_pictures
from device_runtime.imaging.files.pictures import NamedPicture, fields_in
from device_runtime.model import calibration
from device_runtime.model.bundle import load_bundle
from device_runtime.reports.fields import field_line, require_readable
from device_runtime.screening.slide import screen_slide
from device_runtime.system.threads import prepare_for_threads


@click.command()
@options.paths
@options.bundle
@options.threads
@options.data_dir
def calibrate(
    paths: tuple[Path, ...], bundle_path: Path | None, threads: int | None, data_dir: Path
) -> None:
    """Measure this microscope's false flags on slides known to be negative.

    Each folder of pictures is one slide. `screen` and the station then use the result, with this
    bundle only. Five slides of 5,000 cells make a good calibration. Nobody reviews them here, so
    slides that would raise what counts as clean are refused.
    """
    slides: dict[Path, list[NamedPicture]] = {}
    for picture in list_pictures(paths, in_depth=True, with_foreign=True):
        slides.setdefault(picture.parent.resolve(), []).extend(fields_in(picture))
    bundle = load_bundle(bundle_path, Film.THIN)
    prepare_for_threads()
    tallies = {}
    for folder, pictures in slides.items():
        slide = screen_slide(bundle, pictures, threads)
        require_readable(slide.fields)
        tallies[str(folder)] = Tally.of(slide.review)
        for field in slide.fields:
            if field.reason:
                click.echo(field_line(field, bundle.film), err=True)
    rate, size = calibration.calibrate(bundle, tallies, data_dir), calibration.USUAL_SLIDE
    for name, tally in tallies.items():
        click.echo(f"{name}: {tally.flagged} flagged of {tally.cells:,} cells")
    click.echo(
        f"False flags per 1,000 cells: {1000 * rate.mean:.2f}. "
        f"A clean slide of {size:,} cells may give up to {clean_limit(size, rate)}.\n"
        f"Stored for {bundle.name} in {calibration.calibration_path(bundle, data_dir)}"
    )
    own = calibration.stored_own_rates(bundle, data_dir)
    if own.false_flags or own.change:
        click.echo("It is not used for now: the station's reviewed slides outrank it.", err=True)
