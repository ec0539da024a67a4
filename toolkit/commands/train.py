import os
from pathlib import Path

import click
import cv2

from device_runtime.cli import options
from device_runtime.errors import SmearkitError
from toolkit.commands import training_options
from toolkit.datasets.fields import labelled_fields, negative_fields
from toolkit.datasets.label_formats.classes import Meaning
from toolkit.datasets.nih import fetch_nih_cells
from toolkit.datasets.sources import load_sources
from toolkit.datasets.thick_sources import load_thick_sources
from toolkit.evaluation.summaries import cells_line, fields_line, thick_line
from toolkit.heads import PUBLISHED
from toolkit.recipes.paper.vgg16 import CONVOLUTIONS, SMALLEST_SIDE, Shape
from toolkit.runs import REPORT, Run, RunMetrics


@click.command()
@click.option(
    "--recipe",
    type=click.Choice(["field", "thick", "paper"]),
    default="field",
    help="The fast model for thin films, the one for thick films, or the published VGG16 one.",
    show_default=True,
)
@click.option(
    "--data",
    multiple=True,
    metavar="PATH...",
    help="Folders or zips of class folders, or tfds:malaria; for the field recipe also folders of "
    "labelled fields, and crops of parasites by stage. For the thick recipe: folders of "
    "labelled thick fields, patches, and such crops.  "
    "[default: download NIH's cells]",
)
@click.argument("more_data", nargs=-1, metavar="")
@click.option(
    "--thin",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    multiple=True,
    help="Thick recipe: a folder of thin fields, to learn to reject. Any labelled white "
    "cells are borrowed. May be repeated.",
)
@training_options.negatives
@training_options.classes
@click.option("--out", type=options.FOLDER, required=True, help="The run's folder.")
@click.option("--head", type=training_options.HEADS, help="Fit this head alone.")
@click.option(
    "--split",
    type=click.Choice(["patient", "random"]),
    default="patient",
    help="How to hold out validation and test data.",
    show_default=True,
)
@click.option("--select", type=click.Choice(["congruent"]), help="Paper recipe: select features.")
@click.option("--features", type=click.IntRange(1, 512), help="How many to select.  [default: 64]")
@click.option(
    "--side",
    type=click.IntRange(SMALLEST_SIDE, 224),
    help="Paper recipe: the size of VGG16's input, in pixels.  [default: 224]",
)
@click.option(
    "--cut",
    type=click.Choice(CONVOLUTIONS),
    metavar="conv1_1..conv5_3",
    help="Paper recipe: end VGG16 after this convolution, and take each filter's maximum.",
)
@click.option(
    "--effort",
    type=click.FloatRange(0, 20, min_open=True),
    default=1,
    help="Field and thick recipes: scale the length of training.  [default: 1]",
)
@training_options.weights
@training_options.seed
def train(
    recipe: str,
    data: tuple[str, ...],
    more_data: tuple[str, ...],
    thin: tuple[Path, ...],
    negatives: tuple[Path, ...],
    classes: dict[str, Meaning],
    out: Path,
    head: str | None,
    split: str,
    select: str | None,
    features: int | None,
    side: int | None,
    cut: str | None,
    effort: float,
    weights: Path | None,
    seed: int,
) -> None:
    """Fit and evaluate a model. The run's folder gets metrics.json and report.html."""
    if features and not select:
        raise SmearkitError("--features goes with --select congruent")
    if recipe != "paper" and (select or side or cut):
        raise SmearkitError("--select, --side and --cut go with --recipe paper")
    if recipe != "paper":
        _prepare_tensorflow_for_training()
    if recipe == "thick":
        from toolkit.recipes.thick.recipe import train_thick

        options.refuse_options("does not go with --recipe thick", "head", "split")
        if not (data or more_data):
            raise SmearkitError("the thick recipe needs --data with labelled thick fields")
        films = load_thick_sources(data + more_data, negatives, classes)
        thin_ones = [labelled_fields(folder, classes) or negative_fields(folder) for folder in thin]
        _print(
            train_thick(films, thin_ones, Run(out), seed=seed, effort=effort, weights=weights), out
        )
        return
    options.refuse_options("goes with --recipe thick", "thin")
    given = load_sources(data + more_data or [str(fetch_nih_cells())], negatives, classes)
    if recipe == "paper":
        from toolkit.recipes.paper.recipe import train_paper

        if others := [str(one.path.parent) for one in given.fields] or [
            c.source for c in given.parasites
        ]:
            raise SmearkitError(
                f"{others[0]}: the paper recipe takes only single cells, in folders "
                "named Parasitized and Uninfected"
            )
        metrics = train_paper(
            given.cells,
            Run(out),
            head=head,
            split=split,
            seed=seed,
            weights=weights,
            keep_features=(features or 64) if select else None,
            shape=Shape(side or 224, cut),
        )
    else:
        from toolkit.recipes.field.recipe import train_field

        metrics = train_field(
            given,
            Run(out),
            head=head or "logistic",
            split=split,
            seed=seed,
            effort=effort,
            weights=weights,
        )
    _print(metrics, out)


def _prepare_tensorflow_for_training() -> None:
    """Call before anything imports it."""
    from threadpoolctl import threadpool_limits

    # One core makes examples while the other learns, so libraries' own threads only get in the way.
    cv2.setNumThreads(0)
    threadpool_limits(1)
    # Not for VGG16: on some processors oneDNN takes minutes over a batch of one picture.
    os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
    # The order of sums then does not depend on the number of cores, so a seed repeats a run.
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", "1")
    os.environ.setdefault("TF_NUM_INTEROP_THREADS", "2")


def _print(metrics: RunMetrics, out: Path) -> None:
    click.echo(f"On the test part. Split: {metrics.split}.")
    if metrics.vgg16_shape:
        click.echo(f"This is not the paper's model, but VGG16 {metrics.vgg16_shape}.")
    for name, figures in () if metrics.thick else metrics.heads.items():
        paper = f" (the paper's accuracy: {PUBLISHED[name][0]}%)" * (metrics.recipe == "paper")
        click.echo(f"{name}{paper}: {cells_line(figures)}")
    for name, laboratory in metrics.laboratories.items():
        click.echo(f"{name}: {fields_line(laboratory)}")
    for name, laboratory in metrics.left_out.items():
        click.echo(f"{name}, left out of a shorter training: {fields_line(laboratory)}")
    for name, films in metrics.thick.items():
        click.echo(f"{name}: {thick_line(films)}")
    click.echo(f"Report: {out / REPORT}", err=True)
