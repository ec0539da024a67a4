"""What is said of a thick film, where it differs from a thin one."""

import math
from typing import Any

from device_runtime.counting.films import Film
from device_runtime.counting.register import Register
from device_runtime.counting.thick_film import ThickResult, target_by_eye
from device_runtime.reports.languages import _, number
from device_runtime.reports.slide_figures import Rows, against_target, estimate, noted, verdict_rows
from device_runtime.reports.statements import (
    REPEAT,
    about_density,
    at_least_density,
    joined,
    rounded_density,
)
from device_runtime.screening.summary import FieldSummary

_THIN_ONLY = ("parasitaemia_percent", "interval_percent", "clean_slide_flag_limit", "target_cells")
_FORMER_TARGET_FIELDS = 100


def figures(result: ThickResult) -> dict[str, Any]:
    tally = result.tally
    aim = result.progress.aim_per_ul if result.progress and tally.by_eye else None
    return dict.fromkeys(_THIN_ONLY) | {
        "film": Film.THICK,
        "cells": tally.candidates,
        "candidates": tally.candidates,
        "fields": tally.fields,
        "white_cells": tally.white_cells,
        "white_cells_checked": tally.white.checked,
        "basis": result.per_white_cell and ("eye" if tally.by_eye else "review"),
        "interval_per_ul": result.interval_per_ul,
        "target_white_cells": result.target,
        "target_white_cells_by_eye": aim and target_by_eye(aim, result.white_cells_per_ul),
        "target_fields": None if result.progress else _FORMER_TARGET_FIELDS,
        "too_many_to_count": result.too_many,
    }


def table(result: ThickResult) -> Rows:
    tally, white = result.tally, result.tally.white
    by_model, per_ul = not tally.by_eye, number(result.white_cells_per_ul, 0)
    if result.given_white_cells_per_ul:
        per_ul = _("{count}, the patient's own count", count=per_ul)
    else:
        per_ul = _("{count}, assumed", count=per_ul)
    inferred = _(
        "{count}, from {mean} a field", count=white.unchecked, mean=round(tally.white_per_field, 1)
    )
    return [
        (_("Fields read"), number(tally.fields)),
        (_("White cells counted"), against_target(white.total, result)),
        (
            _("White cells checked"),
            by_model and _("{count} of {all}", count=white.checked, all=white.total),
        ),
        (_("Of those, estimated"), not by_model and white.unchecked and inferred),
        (
            _("Candidates reviewed"),
            by_model and _("{count} of {all}", count=tally.judged, all=tally.candidates),
        ),
        *verdict_rows(result, tally.total.value if tally.total and not result.may_grow else 0),
        (_("White cells per µL"), result.per_white_cell and per_ul),
        (_("Density"), _density(result)),
    ]


def _density(result: ThickResult) -> str:
    tally = result.tally
    if result.interval_per_ul is None:
        if result.too_many:
            return _("too many to count")
        if tally.looks_left and not tally.total:
            return _("not estimated before review")
        return _("not estimated") if tally.white_cells else _("not estimated without white cells")
    density, least = result.density_per_ul, result.interval_per_ul[0]
    figure = at_least_density(least) if density is None else about_density(density)
    low, high = map(rounded_density, result.interval_per_ul, (math.floor, math.ceil))
    return estimate(result, figure, _("95% interval {low} to {high} per µL", low=low, high=high))


def blood_counted(figures: dict[str, Any]) -> str:
    return _("{count} white {count:cell|cells}", count=figures["white_cells"])


def blood_to_count(result: ThickResult) -> str:
    tally = result.tally
    return joined(
        _("White cells still to count: {count}.", count=result.target - tally.white_cells),
        tally.white_per_field
        and not tally.is_confirmed
        and _(
            "You may now press only Field read: each field counts as {count} white cells.",
            count=round(tally.white_per_field),
        ),
    )


def limit(result: ThickResult, _register: Register) -> str:
    tally, excluded = result.tally, result.detection_limit_per_ul
    return joined(
        excluded
        and _(
            "Seeing no parasite beside {count} white {count:cell|cells} excludes only densities "
            "above about {density} per µL.",
            count=tally.white_cells,
            density=rounded_density(excluded, math.ceil),
        ),
        not tally.is_confirmed and _(REPEAT),
        _("Counted by eye, with no camera and no model.")
        if tally.by_eye
        else _(
            "The model only ranks the candidates, and was never tested on a thick film "
            "that is free of parasites."
        ),
    )


def field_json(field: FieldSummary) -> dict[str, Any]:
    scored = zip(field.boxes.tolist(), field.scores.tolist(), strict=True)
    candidates = [{"box": box, "score": round(score, 6)} for box, score in scored]
    white = [{"box": box} for box in field.white_boxes.tolist()]
    notes = {"repeat": field.white_repeats.tolist(), "cut": field.white_cut.tolist()}
    return {
        "white_cell_diameter": field.diameter and round(field.diameter, 1),
        "candidates": noted(candidates, {"repeat": field.repeats.tolist()}),
        "white_cells": noted(white, notes),
    }


def field_counts(field: FieldSummary) -> str:
    return f"{(~field.white_repeats).sum()} white cells, {(~field.repeats).sum()} candidates"
