"""Arguments and options that several commands share."""

from pathlib import Path

import click

from device_runtime.system import files

PATH = click.Path(path_type=Path)
FILE = click.Path(path_type=Path, dir_okay=False)
FOLDER = click.Path(path_type=Path, file_okay=False)

paths = click.argument("paths", nargs=-1, required=True, type=PATH, metavar="PATH...")
bundle = click.option(
    "--bundle",
    "bundle_path",
    type=FILE,
    envvar="SMEARKIT_BUNDLE",
    help="A bundle from `smearkit export`.  [default: the field model]",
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
    "--target-cells", type=click.IntRange(1, 1_000_000), default=5000, show_default=True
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
    help="auto, pi, usb, usb:N, demo, none or a folder.",
)


def check_report_name(
    _context: click.Context, _option: click.Parameter, path: Path | None
) -> Path | None:
    """`--report *.jpg` would otherwise write over the first picture."""
    if path and path.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter(f"{path}: a report's name must end in .html")
    return path
