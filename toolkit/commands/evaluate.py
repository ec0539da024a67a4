import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import click

from device_runtime.cli import options
from device_runtime.counting.films import Film
from device_runtime.errors import SmearkitError
from device_runtime.learning.judged_slides import JudgedSlide, judged_slide, slide_name
from device_runtime.model.bundle import Bundle, load_bundle
from device_runtime.records.exchange.sources import open_sources
from device_runtime.records.records import Records
from device_runtime.system.versions import encode_indented
from toolkit.commands import training_options
from toolkit.datasets.label_formats.classes import Meaning
from toolkit.datasets.sources import load_sources, sort_out_records
from toolkit.datasets.splits import Part
from toolkit.datasets.thick_sources import ThickData, load_thick_sources
from toolkit.evaluation.measuring import REVIEWED, SINGLE_CELLS, Measured, made_from, measure
from toolkit.evaluation.paired import paired_differences
from toolkit.evaluation.summaries import (
    cells_line,
    differences_line,
    fields_line,
    reviewed_line,
    spoiled_line,
)
from toolkit.evaluation.thick_measuring import measure_thick, thick_lines


@click.command()
@click.argument("paths", nargs=-1, metavar="PATH...")
@training_options.negatives
@training_options.classes
@click.option(
    "--bundle",
    "bundle_paths",
    type=options.FILE,
    multiple=True,
    help="Repeat it to compare bundles with the first.  [default: the one shipped]",
)
@options.film_of_bundle
@options.as_json
@click.option(
    "--unseen", is_flag=True, help="Leave out the patients, runs and slides that made a bundle."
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
    bundle_paths: tuple[Path, ...],
    film: str | None,
    as_json: bool,
    unseen: bool,
    spoiled: bool,
) -> None:
    """Measure bundles on single cells, labelled or negative fields, or a station's backups."""
    if not (paths or negatives):
        raise SmearkitError("name the data to measure on")
    listed = os.environ.get(options.BUNDLE_VARIABLES[Film(film or Film.THIN)], "").split(os.pathsep)
    bundles = [load_bundle(path or None, film) for path in bundle_paths or listed]
    for bundle in bundles:
        bundle.require_film(bundles[0].film)
    stations, others = sort_out_records(paths)
    if bundles[0].film == Film.THICK:
        if stations:
            raise SmearkitError(f"{stations[0]}: a thick bundle is measured on labelled fields")
        films = load_thick_sources(others, negatives, classes)
        _evaluate_thick(bundles, films, as_json=as_json, unseen=unseen, spoiled=spoiled)
        return
    data = load_sources(others, negatives, classes)
    if data.parasites:
        raise SmearkitError(f"{data.parasites[0].source}: crops of parasites serve only to train")
    with open_sources(stations) if stations else nullcontext() as records:
        slides = _reviewed(records, stations[0]) if records else []
        if unseen:
            data, slides = _without(set().union(*map(made_from, bundles)), data, slides)
        if not (data.cells or data.fields or slides):
            raise SmearkitError(f"{(*paths, *negatives)[0]}: all of it was used to make the bundle")
        familiar = [_familiar(bundle, data, slides) for bundle in bundles]
        measured = [measure(bundle, data, records, slides, spoiled=spoiled) for bundle in bundles]
    each = [
        {"bundle": bundle.name, "seen_in_training": seen, **one.figures}
        for bundle, seen, one in zip(bundles, familiar, measured, strict=True)
    ]
    differences = list(_differences(bundles, measured))
    if as_json:
        whole = {"bundles": each, "differences": differences}
        click.echo(encode_indented(whole if differences else each[0]))
        return
    for figures in each:
        for line in _lines(figures):
            click.echo(f"{figures['bundle']}, {line}" if differences else line)
    for one in differences:
        heading = "{bundle} less {against}, {data} (slides: {slides})".format_map(one)
        click.echo(f"{heading}: {differences_line(one['measures'])}")


def _evaluate_thick(
    bundles: Sequence[Bundle], data: ThickData, *, as_json: bool, unseen: bool, spoiled: bool
) -> None:
    if data.crops:
        raise SmearkitError(f"{data.crops[0].source}: crops of parasites serve only to train")
    if unseen:
        seen = set().union(*map(made_from, bundles))
        patches = [one for one in data.patches if one.source not in seen]
        data = ThickData([one for one in data.fields if one.run not in seen], patches, [])
    if not (data.fields or data.patches):
        raise SmearkitError("all of this data was used to make the bundle")
    each = []
    for bundle in bundles:
        familiar = _familiar(bundle, Part([], data.fields), [])
        for source in sorted({one.source for one in data.patches} & made_from(bundle)):
            click.echo(f"{source} made this bundle, {bundle.name}.", err=True)
        figures = measure_thick(bundle, data, spoiled=spoiled)
        each.append({"bundle": bundle.name, "seen_in_training": familiar, **figures})
    if as_json:
        click.echo(encode_indented({"bundles": each} if each[1:] else each[0]))
        return
    for figures in each:
        for line in thick_lines(figures):
            click.echo(f"{figures['bundle']}, {line}" if each[1:] else line)


def _reviewed(records: Records, source: Path) -> list[JudgedSlide]:
    slides = list(records.slides)
    usable = (x for x in slides if x.is_counted and x.is_workable and x.film == Film.THIN)
    judged = [one for slide in usable if (one := judged_slide(records, slide))]
    why = "are void, drawn, unreviewed, thick films or without their pictures"
    if not judged:
        raise SmearkitError(f"{source}: nothing to measure on; its {len(slides)} slides {why}")
    if len(judged) < len(slides):
        click.echo(f"Left out: {len(slides) - len(judged)} slides that {why}.", err=True)
    return judged


def _without(
    seen: Collection[str], data: Part, slides: Sequence[JudgedSlide]
) -> tuple[Part, list[JudgedSlide]]:
    return data.apart_from(seen), [one for one in slides if slide_name(one.slide) not in seen]


def _familiar(bundle: Bundle, data: Part, slides: Sequence[JudgedSlide]) -> dict[str, int]:
    fresh, fresh_slides = _without(made_from(bundle), data, slides)
    counts = {
        "cells": len(data.cells) - len(fresh.cells),
        "fields": len(data.fields) - len(fresh.fields),
    } | ({"slides": len(slides) - len(fresh_slides)} if slides else {})
    if any(counts.values()):
        made = " and ".join(f"{count} {name}" for name, count in counts.items())
        click.echo(f"{made} made this bundle, {bundle.name}; --unseen leaves them out.", err=True)
    return counts


def _differences(
    bundles: Sequence[Bundle], measured: Sequence[Measured]
) -> Iterator[dict[str, Any]]:
    for bundle, one in zip(bundles[1:], measured[1:], strict=True):
        for name, scores in one.scores.items():
            yield {
                "bundle": bundle.name,
                "against": bundles[0].name,
                "data": name,
                "slides": scores.slides,
                "measures": paired_differences(measured[0].scores[name], scores),
            }


def _lines(figures: dict[str, Any]) -> Iterator[str]:
    if figures["cells"]:
        yield f"{SINGLE_CELLS}: {cells_line(figures['cells'])}"
    for name, laboratory in figures["laboratories"].items():
        yield f"{name}: {fields_line(laboratory)}"
        for how, kept in figures.get("spoiled", {}).get(name, {}).items():
            yield f"{name}, {how}: {spoiled_line(kept)}"
    if figures["reviewed"]:
        yield f"{REVIEWED}: {reviewed_line(figures['reviewed'])}"
