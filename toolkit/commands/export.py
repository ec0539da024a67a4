import io
from pathlib import Path

import click

from device_runtime.cli import options
from device_runtime.model.bundle import open_bundle
from device_runtime.system.files import write_atomically
from export.trial_run import require_alive
from toolkit.commands import training_options
from toolkit.runs import Run


@click.command()
@click.argument("run", type=options.FOLDER)
@click.option("--out", type=options.FILE, required=True, help="The bundle to write, FILE.zip.")
@click.option("--head", type=training_options.HEADS, help="[default: the best on validation data]")
def export(run: Path, out: Path, head: str | None) -> None:
    """Write a verified bundle. A run holds pickles, so export only runs that you trust."""
    content = Run(run).bundle(head)
    bundle = open_bundle(io.BytesIO(content))
    require_alive(bundle)
    write_atomically(out, content)
    checks, head = bundle.manifest.checks, bundle.manifest.head.name
    assert checks
    click.echo(
        f"{out}: {bundle.name}, {head} head, {out.stat().st_size / 1e6:.2f} MB. On "
        f"{checks.cells} cells the head is within {checks.head_difference:.0e} of "
        f"scikit-learn's, and accuracy is {checks.int8_accuracy:.1%} in int8 and "
        f"{checks.float_accuracy:.1%} in float."
    )
