"""Arguments and options that several commands share."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import click
from click.decorators import FC

from device_runtime.counting.films import Film
from device_runtime.counting.thin_film import AIM_RANGE
from device_runtime.errors import SmearkitError
from device_runtime.system import files

BUNDLE_VARIABLES = {Film.THIN: "SMEARKIT_BUNDLE", Film.THICK: "SMEARKIT_THICK_BUNDLE"}
PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, dir_okay=False)
FOLDER = click.Path(path_type=Path, file_okay=False)

paths = click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
bundle = click.option(
    "--bundle",
    "bundle_path",
    type=FILE,
    envvar=BUNDLE_VARIABLES[Film.THIN],
    help="A bundle from `smearkit export`.  [default: the one shipped]",
)
film = click.option(
    "--film",
    type=click.Choice([str(one) for one in Film]),
    default=str(Film.THIN),
    help="Which film the pictures show.",
    show_default=True,
)
film_of_bundle = click.option(
    "--film",
    type=click.Choice([str(one) for one in Film]),
    help="Which film the data shows.  [default: the bundle's, or else thin]",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
threads = click.option("--threads", type=click.IntRange(1, 64), help="[default: all cores]")
data_dir = click.option(
    "--data-dir",
    type=FOLDER,
    default=files.data_dir,
    help="Where calibrations and records are kept.  [default: the user's data folder]",
)
target_cells = click.option(
    "--target-cells",
    type=click.IntRange(1, 1_000_000),
    default=5000,
    help="How many red cells make a full count.",
    show_default=True,
)
exclude_per_ul = click.option(
    "--exclude-per-ul",
    type=click.FloatRange(*AIM_RANGE),
    help="The density that a slide with nothing seen should exclude. It sets the target.",
)
warn_percent = click.option(
    "--warn-percent",
    type=click.FloatRange(0, 100, min_open=True),
    nargs=2,
    default=(4, 10),
    show_default=True,
    help="Warn of high, and of very high, parasitaemia.",
)
camera = click.option(
    "--camera",
    default="auto",
    show_default=True,
    help="auto, pi, usb, usb:N, demo, none, a folder, or an OpenFlexure microscope's "
    "http://HOST:PORT.",
)


def thick_bundle(help_text: str) -> Callable[[FC], FC]:
    variable = BUNDLE_VARIABLES[Film.THICK]
    return click.option("--thick-bundle", type=FILE, envvar=variable, help=help_text)


def bundle_path_for(film: str | None, given: Path | None) -> Path | None:
    """What `--bundle` names, or else the film's own variable."""
    source = click.get_current_context().get_parameter_source("bundle_path")
    return given if source == click.ParameterSource.COMMANDLINE else bundle_in_environment(film)


def bundle_in_environment(film: str | None) -> Path | None:
    path = os.environ.get(BUNDLE_VARIABLES[Film(film or Film.THIN)])
    return Path(path) if path else None


def refuse_options(why: str, *names: str) -> None:
    """For options that would have no effect, if the user typed one."""
    context = click.get_current_context()
    for option in context.command.params:
        source = context.get_parameter_source(option.name or "")
        if option.name in names and source == click.ParameterSource.COMMANDLINE:
            raise SmearkitError(f"{option.opts[0]} {why}")


def must_end_in(
    *endings: str,
) -> Callable[[click.Context, click.Parameter, Path | None], Path | None]:
    """For a file to write. `--report *.jpg` would otherwise write over the first picture."""

    def check(_context: click.Context, _option: click.Parameter, path: Path | None) -> Path | None:
        if path and path.suffix.lower() not in endings:
            raise click.BadParameter(f"{path}: its name must end in {endings[0]}")
        return path

    return check


check_report_name = must_end_in(".html", ".htm")


def pairs(_context: click.Context, option: click.Parameter, given: Sequence[str]) -> dict[str, str]:
    """For an option that is repeated, each time as `A=B`."""
    if wrong := [text for text in given if "=" not in text]:
        raise click.BadParameter(f"{wrong[0]!r} is not written as {option.metavar}")
    return {
        name.strip(): value.strip() for name, _, value in (text.partition("=") for text in given)
    }
