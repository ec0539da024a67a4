"""What is said of a thin film, where it differs from a thick one."""

import math
from typing import Any

from device_runtime.counting.films import Film
from device_runtime.counting.register import RapidTest, Register
from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, Basis, SlideResult
from device_runtime.reports.languages import _, number
from device_runtime.reports.slide_figures import Rows, against_target, estimate, noted, verdict_rows
from device_runtime.reports.statements import (
    REPEAT,
    about_density,
    joined,
    rounded,
    rounded_density,
)
from device_runtime.screening.summary import FieldSummary

_AS_A_THICK_FILM_PER_UL = 200


def figures(result: SlideResult) -> dict[str, Any]:
    return {
        "film": Film.THIN,
        "cells": result.tally.cells,
        "parasitaemia_percent": result.parasitaemia_percent,
        "interval_percent": result.interval_percent,
        "basis": result.basis,
        "clean_slide_flag_limit": result.clean_limit,
        "target_cells": result.target,
    }


def table(result: SlideResult) -> Rows:
    tally, limit, percent = result.tally, result.clean_limit, result.parasitaemia_percent
    flagged, density = number(tally.flagged), result.density_per_ul
    if limit is not None and tally.cells:
        flagged = _("{count} (a clean slide may give up to {limit})", count=flagged, limit=limit)
    return [
        (_("Red cells counted"), against_target(tally.cells, result)),
        (_("Flagged by the model"), flagged),
        (_("Cells reviewed"), tally.judged and number(tally.judged)),
        *verdict_rows(
            result, (percent or 0) * tally.cells / 100 if result.basis == Basis.REVIEW else 0
        ),
        (_("Parasitaemia"), _parasitaemia(result)),
        (_("Density"), density and word_density(density, result.red_cells_per_ul)),
    ]


def word_density(per_ul: float, red_cells_per_ul: float) -> str:
    values = {"density": about_density(per_ul), "millions": red_cells_per_ul / 1e6}
    if red_cells_per_ul == USUAL_RED_CELLS_PER_UL:
        return _("{density}, assuming {millions} million red cells per µL", **values)
    return _("{density}, from {millions} million red cells per µL", **values)


def _parasitaemia(result: SlideResult) -> str:
    if result.interval_percent is None:
        return _("not estimated before review") if result.tally.cells else _("not estimated")
    low, high = map(rounded, result.interval_percent, (math.floor, math.ceil))
    if result.parasitaemia_percent is None:
        figure = _("at least {percent}%", percent=low)
    else:  # A third figure lets the density be worked out. Rounding down keeps it to its warning.
        figure = f"{number(rounded(result.parasitaemia_percent, math.floor, 3))}%"
    figure = estimate(result, figure, _("95% interval {low} to {high}%", low=low, high=high))
    if result.basis == Basis.FLAGS:
        return _("{figure}, estimated from the flags", figure=figure)
    return figure


def blood_counted(figures: dict[str, Any]) -> str:
    return _("{count} {count:cell|cells}", count=figures["cells"])


def blood_to_count(result: SlideResult) -> str:
    return _("Count {count} more {count:cell|cells}.", count=result.target - result.tally.cells)


def limit(result: SlideResult, register: Register) -> str:
    if result.tally.is_confirmed:
        return _("The model only ranks the cells. This result rests on the operator's verdicts.")
    excluded = result.detection_limit_per_ul
    is_tested = register.rapid_test in (RapidTest.POSITIVE, RapidTest.NEGATIVE)
    is_deep = excluded and excluded <= _AS_A_THICK_FILM_PER_UL
    return word_limit(result.tally.cells, excluded, _(REPEAT) if is_tested or is_deep else "")


def word_limit(cells: int, excluded_per_ul: float | None, then: str = "") -> str:
    return joined(
        excluded_per_ul
        and _(
            "Seeing no parasite in {cells} {cells:cell|cells} excludes only densities above "
            "about {density} per µL.",
            cells=cells,
            density=rounded_density(excluded_per_ul, math.ceil),
        ),
        then or _("A thick film or a rapid test is needed to exclude malaria."),
    )


def field_json(field: FieldSummary) -> dict[str, Any]:
    columns = (field.boxes, field.scores, field.flagged)
    cells = [
        {"box": box, "score": round(score, 6), "parasitized": flagged}
        for box, score, flagged in zip(*(c.tolist() for c in columns), strict=True)
    ]
    notes = {"repeat": field.repeats.tolist(), "class": field.likeliest, "stage": field.stages}
    return {"cells": noted(cells, notes)}


def field_counts(field: FieldSummary) -> str:
    return f"{(~field.repeats).sum()} cells, {field.flagged[~field.repeats].sum()} flagged"
