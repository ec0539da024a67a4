"""Options that the commands which fit or measure models share."""

from pathlib import Path

import click

from device_runtime.cli.options import FILE, pairs
from toolkit.datasets.label_formats.classes import KINDS, Meaning, meaning_of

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
negatives = click.option(
    "--negative",
    "negatives",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    multiple=True,
    help="A folder of unlabelled fields that are known to be free of malaria. May be repeated.",
)


def _meanings(
    context: click.Context, option: click.Parameter, given: list[str]
) -> dict[str, Meaning]:
    meanings = {}
    for name, kind in pairs(context, option, given).items():
        if not (meaning := meaning_of(kind)):
            raise click.BadParameter(f"{kind!r} is not one of {', '.join(KINDS)}")
        meanings[name] = meaning
    return meanings


classes = click.option(
    "--class",
    "classes",
    multiple=True,
    metavar="NAME=KIND",
    callback=_meanings,
    help=f"Say what a class of the labels is: {', '.join(KINDS)}. May be repeated.",
)
