import json
from contextlib import closing
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

import click

from device_runtime.cli import options
from device_runtime.counting.films import Film
from device_runtime.errors import SmearkitError
from device_runtime.health.checks import (
    FAILED,
    as_lines,
    check_hardware,
    check_software,
    check_thick_bundle,
)
from device_runtime.health.report import health_report, is_health_report
from device_runtime.model.bundle import load_bundle
from device_runtime.sources.cameras.choice import choose_camera
from device_runtime.sources.cameras.feed import LiveFeed
from device_runtime.station.intake import RESERVED_BYTES
from device_runtime.system.files import write_atomically
from device_runtime.system.threads import prepare_for_threads


@click.command()
@options.bundle
@options.camera
@options.data_dir
@options.as_json
@click.option("--software-only", is_flag=True, help="Leave out the camera, disk, clock and power.")
@click.option(
    "--report",
    type=options.FILE,
    help="Also write versions, logs, camera modes and a benchmark to this text file. It holds no "
    "patient's data and no secrets.",
)
def doctor(
    bundle_path: Path | None,
    camera: str,
    data_dir: Path,
    as_json: bool,
    software_only: bool,
    report: Path | None,
) -> None:
    """Check this installation, and say how to mend it. Exits 2 if it cannot screen at all."""
    if report and report.exists() and not is_health_report(report):
        raise SmearkitError(
            f"{report}: this is some other file, and would be lost; give a new name"
        )
    prepare_for_threads()
    load = cache(partial(load_bundle, bundle_path, Film.THIN))
    findings = list(check_software(load, data_dir))
    findings.append(check_thick_bundle(options.bundle_in_environment(Film.THICK)))
    if not software_only:
        with closing(LiveFeed(choose_camera(camera))) as feed:
            findings += check_hardware(feed, data_dir, RESERVED_BYTES)
    if as_json:
        click.echo(json.dumps({"checks": [asdict(finding) for finding in findings]}, indent=1))
    else:
        click.echo("\n".join(as_lines(findings)))
    if report:
        write_atomically(report, health_report(findings, load, data_dir).encode())
        click.echo(f"Report: {report}", err=True)
    for finding in findings:
        if finding.status == FAILED:
            raise SmearkitError(f"{finding.check}: {finding.found}")
