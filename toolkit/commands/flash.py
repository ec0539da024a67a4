from pathlib import Path

import click

from device_runtime.cli import options
from device_runtime.errors import SmearkitError
from export.flashing.writing import SHEET, carry_out, plan_flash


@click.command()
@click.argument("boot_dir", type=options.PATH)
@click.option(
    "--bundle",
    "bundle_path",
    type=options.FILE,
    envvar="SMEARKIT_BUNDLE",
    help="A bundle from `smearkit export`.  [default: the card's own, or else the field model]",
)
@options.thick_bundle(
    "The same for thick films.  [default: the card's own, or else the thick model]"
)
@click.option(
    "--wifi-country", metavar="CC", help="Open a hotspot, under this country's radio rules."
)
@click.option("--no-hotspot", is_flag=True, help="Remove the hotspot that the card has.")
@click.option("--lan/--no-lan", default=None, help="Answer on every network that the Pi is on.")
@click.option(
    "--stage",
    metavar="PORT",
    help="The serial port of a Sangaboard that moves the stage: /dev/serial0 on the Pi's pins "
    "(/dev/ttyAMA0 on a Pi 5), /dev/ttyACM0 on USB, or none.",
)
@click.option("--dry-run", is_flag=True, help="List the changes, and make none.")
def flash(
    boot_dir: Path,
    bundle_path: Path | None,
    thick_bundle: Path | None,
    wifi_country: str | None,
    no_hotspot: bool,
    lan: bool | None,
    stage: str | None,
    dry_run: bool,
) -> None:
    """Put the station on a card that Raspberry Pi Imager wrote. BOOT_DIR is its `bootfs`."""
    if no_hotspot and wifi_country:
        raise SmearkitError("--wifi-country opens a hotspot, so it cannot go with --no-hotspot")
    country = "" if no_hotspot else wifi_country or None
    plan = plan_flash(boot_dir, bundle_path, country, lan, thick_bundle, stage)
    click.echo(f"64-bit Raspberry Pi OS, {' or '.join(map(str.title, plan.releases))}", err=True)
    for change in plan.changes:
        verb = "change" if (boot_dir / change.name).exists() else "add"
        click.echo(f"{verb:<7}{change.name} ({change.size:,} bytes)")
    for path in plan.obsolete:
        click.echo(f"remove {path.relative_to(boot_dir).as_posix()}")
    for path in plan.own_bundles:
        click.echo(
            f"keep   {path.relative_to(boot_dir).as_posix()} "
            "(the card's own model; delete it to get the default)"
        )
    if dry_run:
        click.echo("Dry run: nothing was written.")
        return
    carry_out(plan)
    done = "Written and read back." if plan.changes or plan.obsolete else "The card is up to date."
    click.echo(f"{done} Print {boot_dir / SHEET}, then eject the card.")
    if not (plan.credentials.wifi_country or plan.credentials.lan):
        click.echo(
            "The station will answer only on the Pi's own screen. For phones, add --wifi-country."
        )
