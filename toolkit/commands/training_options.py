"""Options that the commands which fit models share."""

import click

from device_runtime.cli.options import FILE

weights = click.option(
    "--weights", type=FILE, help="The pretrained model.safetensors.  [default: from huggingface.co]"
)
HEADS = click.Choice(["logistic", "forest", "boosting", "svm", "knn"])
seed = click.option(
    "--seed",
    type=click.IntRange(0, 2**16),
    default=0,
    help="The same seed repeats a run.",
    show_default=True,
)
