import json
from dataclasses import asdict
from pathlib import Path

import click

from device_runtime.cli import options
from device_runtime.cli.health_checks import FAILED, check_hardware, check_software
from device_runtime.errors import SmearkitError


@click.command()
@options.bundle
@options.camera
@options.data_dir
@options.as_json
@click.option("--software-only", is_flag=True, help="Leave out the camera, disk, clock and power.")
def doctor(
    bundle_path: Path | None, camera: str, data_dir: Path, as_json: bool, software_only: bool
) -> None:
    """Check this installation, and say how to mend it. Exits 2 if it cannot screen at all."""
    findings = list(check_software(bundle_path, data_dir))
    if not software_only:
        findings += check_hardware(camera, data_dir)
    if as_json:
        click.echo(json.dumps({"checks": [asdict(finding) for finding in findings]}, indent=1))
    else:
        for finding in findings:
            click.echo(f"{finding.status:<9}{finding.check:<13}{finding.found}")
            if finding.remedy:
                click.echo(f"{'':<22}{finding.remedy}")
    for finding in findings:
        if finding.status == FAILED:
            raise SmearkitError(f"{finding.check}: {finding.found}")
