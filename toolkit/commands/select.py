import json
from dataclasses import asdict
from pathlib import Path

import click
import numpy as np
from tqdm import tqdm

from device_runtime.cli import options
from device_runtime.errors import SmearkitError
from device_runtime.system.files import write_atomically
from toolkit.commands import training_options
from toolkit.datasets.cells import load_cells
from toolkit.recipes.paper.extractor import PaperExtractor
from toolkit.selection import TextureDescriber
from toolkit.selection.comparison import Protocol, compare_methods
from toolkit.selection.report import comparison_page

_SETS = ("texture", "vgg16", "both")


@click.command()
@click.option("--data", multiple=True, required=True, help="A folder or zip of class folders.")
@click.option(
    "--out",
    type=options.FOLDER,
    default="runs/selection",
    help="Where selection.json and selection.html go.",
    show_default=True,
)
@click.option(
    "--on", "sets", type=click.Choice(_SETS), multiple=True, default=_SETS, help="[default: each]"
)
@click.option(
    "--features",
    "counts",
    type=click.IntRange(1, 203),
    multiple=True,
    default=Protocol.counts,
    help="How many to keep. Repeat it to compare several.",
    show_default=True,
)
@click.option(
    "--folds",
    type=click.IntRange(2),
    default=Protocol.folds,
    help="Of the cross-validation.",
    show_default=True,
)
@click.option(
    "--selection-cells",
    type=click.IntRange(20),
    default=Protocol.selection_cells,
    help="How many training cells each method selects on.",
    show_default=True,
)
@training_options.weights
@training_options.seed
def select(
    data: tuple[str, ...],
    out: Path,
    sets: tuple[str, ...],
    counts: tuple[int, ...],
    folds: int,
    selection_cells: int,
    weights: Path | None,
    seed: int,
) -> None:
    """Compare congruent selection with ANOVA F, mutual information, elimination and chance."""
    cells = load_cells(data)
    labels = np.array([cell.parasitized for cell in cells])
    groups = np.array([cell.patient or cell.digest for cell in cells])
    if min(len(set(groups[labels])), len(set(groups[~labels]))) < folds:
        raise SmearkitError(
            f"{data[0]}: {folds} folds need as many patients of each class; lower --folds"
        )
    out.mkdir(parents=True, exist_ok=True)
    features = {}
    if set(sets) != {"vgg16"}:
        pictures = (cell.pixels() for cell in tqdm(cells, desc="texture", mininterval=2))
        features["texture"] = TextureDescriber().transform(pictures)
    if set(sets) != {"texture"}:
        features["vgg16"] = PaperExtractor(cells, weights, seed).int8_features(cells)
    features["both"] = np.hstack(list(features.values()))

    protocol = Protocol(counts, folds, selection_cells, seed=seed)
    results = {name: compare_methods(features[name], labels, groups, protocol) for name in sets}
    by_patient = any(cell.patient for cell in cells)
    study = {
        "format_version": 1,
        "cells": len(cells),
        "folds_by": "grouped by patient" if by_patient else "at random, for lack of patient ids",
        "protocol": asdict(protocol),
        "sets": results,
    }
    write_atomically(out / "selection.json", json.dumps(study).encode())
    write_atomically(out / "selection.html", comparison_page(study))
    click.echo("set         K  method              accuracy  precision  mean error  seconds")
    for name, result in results.items():
        for row in sorted(result["rows"], key=lambda row: row["k"]):
            line = "{k:>4}  {method:<20}{accuracy:8.4f}{precision:11.4f}"
            line += "{mean_error:12.4f}{seconds:9.2f}"
            click.echo(f"{name:<9}{line.format_map(row)}")
    click.echo(f"Report: {out / 'selection.html'}", err=True)
