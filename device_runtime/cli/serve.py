import shlex
from dataclasses import replace
from pathlib import Path

import click
from click.core import ParameterSource

from device_runtime.cli import options
from device_runtime.counting.thin_film import AIM_BY_HAND, AIM_OF_A_SCAN, Settings
from device_runtime.sources.cameras.choice import is_address
from device_runtime.station.intake import RESERVED_BYTES
from device_runtime.station.options import StationOptions
from device_runtime.station.server import Address, run_station
from device_runtime.system.machine import pi_model


@click.command()
@options.camera
@click.option(
    "--stage", metavar="PORT", help="The serial port of a Sangaboard that moves the stage."
)
@options.bundle
@options.thick_bundle(
    "The bundle for thick films, loaded when it is first needed.  [default: the thick model]"
)
@options.data_dir
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="Any other address needs the PIN. Put commas between several.",
)
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8080,
    help="With 0, any free one.",
    show_default=True,
)
@click.option(
    "--pin-file", type=options.FILE, help="[default: `pin` in the data folder, made at random]"
)
@options.target_cells
@options.exclude_per_ul
@options.warn_percent
@click.option(
    "--reserve-mb",
    type=click.IntRange(0),
    default=RESERVED_BYTES // 10**6,
    show_default=True,
    help="Capture stops when no more than this is free.",
)
@click.option(
    "--shutdown-command", help="[default: `systemctl poweroff` on a Pi, and none elsewhere]"
)
@click.option(
    "--notice-file", type=options.FILE, help="Show this file's text at the top of the page."
)
@click.option(
    "--unattended", is_flag=True, help="Show a failed start in the browser, for a minute."
)
@click.option(
    "--allow-no-model",
    is_flag=True,
    help="If the bundle cannot be used, start all the same, for thick films and counting by eye.",
)
def serve(
    camera: str,
    stage: str | None,
    bundle_path: Path | None,
    thick_bundle: Path | None,
    data_dir: Path,
    host: str,
    port: int,
    pin_file: Path | None,
    target_cells: int,
    exclude_per_ul: float | None,
    warn_percent: tuple[float, float],
    reserve_mb: int,
    shutdown_command: str | None,
    notice_file: Path | None,
    unattended: bool,
    allow_no_model: bool,
) -> None:
    """Run the screening station: capture, review and records in a browser."""
    shutdown = shlex.split(shutdown_command or ("systemctl poweroff" if pi_model() else ""))
    settings = Settings(target_cells, warn_percent, exclude_per_ul)
    if click.get_current_context().get_parameter_source("target_cells") == ParameterSource.DEFAULT:
        settings = replace(settings, thin_default_per_ul=AIM_BY_HAND)
        if stage or is_address(camera):
            settings = replace(settings, target_cells=50_000, thin_default_per_ul=AIM_OF_A_SCAN)
    run_station(
        Address(host, port),
        data_dir,
        bundle_path,
        camera,
        StationOptions(settings, tuple(shutdown), notice_file, thick_bundle, stage),
        pin_file=pin_file,
        reserved_bytes=reserve_mb * 10**6,
        unattended=unattended,
        allow_no_model=allow_no_model,
    )
