from pathlib import Path
from typing import Any

import click

from device_runtime.cli import options
from device_runtime.errors import SmearkitError
from device_runtime.model.bundle import load_bundle
from device_runtime.system.versions import encode_indented
from toolkit.commands import training_options
from toolkit.datasets.label_formats.classes import Meaning
from toolkit.datasets.sources import load_sources
from toolkit.datasets.splits import Part
from toolkit.evaluation.field_metrics import by_laboratory, laboratory_metrics, score_fields
from toolkit.evaluation.metrics import cell_metrics, score_cells
from toolkit.evaluation.robustness import spoiled_metrics
from toolkit.evaluation.summaries import cells_line, fields_line, spoiled_line


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@training_options.negatives
@training_options.classes
@options.bundle
@options.as_json
@click.option(
    "--unseen", is_flag=True, help="Leave out the patients and runs that made the bundle."
)
@click.option(
    "--spoiled",
    is_flag=True,
    help="Also try the fields hazy, pale, blurred and coarse (simulated).",
)
def evaluate(
    paths: tuple[str, ...],
    negatives: tuple[Path, ...],
    classes: dict[str, Meaning],
    bundle_path: Path | None,
    as_json: bool,
    unseen: bool,
    spoiled: bool,
) -> None:
    """Measure a bundle on class folders of cells, labelled fields, or negative fields."""
    if not (paths or negatives):
        raise SmearkitError("name the data to measure on")
    bundle = load_bundle(bundle_path)
    given = load_sources(paths, negatives, classes)
    if given.parasites:
        raise SmearkitError(f"{given.parasites[0].source}: crops of parasites serve only to train")
    cells, fields = given.cells, given.fields
    used = bundle.manifest.training_data
    parts = (used.training, used.validation) if used else ()
    seen = {group for part in parts for group in (*part.patients, *part.runs)}
    fresh = Part(
        [c for c in cells if c.patient not in seen], [f for f in fields if f.run not in seen]
    )
    data = fresh if unseen else given
    if not (data.cells or data.fields):
        raise SmearkitError(f"{(*paths, *negatives)[0]}: all of it was used to make the bundle")
    familiar = {
        "cells": len(data.cells) - len(fresh.cells),
        "fields": len(data.fields) - len(fresh.fields),
    }
    if any(familiar.values()):
        note = "{cells} cells and {fields} fields made this bundle; --unseen leaves them out."
        click.echo(note.format_map(familiar), err=True)

    figures: dict[str, Any] = {"bundle": bundle.name, "seen_in_training": familiar, "cells": None}
    if data.cells:
        scores = score_cells(bundle.scorer, data.cells)
        figures["cells"] = cell_metrics(data.labels, scores, bundle.threshold)
    scored = score_fields(bundle, data.fields)
    figures["laboratories"] = laboratory_metrics(scored)
    if spoiled:
        figures["spoiled"] = {
            name: spoiled_metrics(bundle, own) for name, own in by_laboratory(scored).items()
        }
    if as_json:
        click.echo(encode_indented(figures))
        return
    if data.cells:
        click.echo(f"Single cells: {cells_line(figures['cells'])}")
    for name, laboratory in figures["laboratories"].items():
        click.echo(f"{name}: {fields_line(laboratory)}")
        for how, kept in figures.get("spoiled", {}).get(name, {}).items():
            click.echo(f"{name}, {how}: {spoiled_line(kept)}")
