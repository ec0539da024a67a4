from contextlib import closing
from pathlib import Path

import click

from device_runtime.cli import options
from device_runtime.records.backup import restore as restore_backup
from device_runtime.records.database import Database
from device_runtime.records.records import Records


@click.command()
@click.argument("backup", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@options.data_dir
def restore(backup: Path, data_dir: Path) -> None:
    """Add a backup's slides and calibrations to a station. Nothing there is changed or removed."""
    with closing(Database(data_dir)) as database:
        added, present = restore_backup(Records(database), backup)
    click.echo(
        f"Slides restored to {data_dir}: {added}. Already there and left as they are: {present}."
    )
