"""A slide's result in words, the same on the command line, the station and every report."""

import math
from typing import Any

from device_runtime.counting.films import Film
from device_runtime.counting.ranking import OPENING
from device_runtime.counting.thick_film import ThickResult
from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, Basis, Outcome, SlideResult
from device_runtime.counting.verdicts import Verdict
from device_runtime.reports.languages import N_, _, number
from device_runtime.reports.statements import (
    DISCLAIMER,
    Statement,
    about_density,
    review_advice,
    rounded_density,
    two_figures,
    verdict_figures,
    word_headline,
    word_warning,
)
from device_runtime.reports.thick_wording import describe_thick, thick_figures

DRAWN_NOTICE = N_("Drawn slide: these pictures were made by a program and show no patient's blood.")
VERDICT_NAMES = {
    Verdict.PARASITE: N_("Parasite"),
    Verdict.GAMETOCYTE: N_("Gametocyte"),
    Verdict.UNSURE: N_("Unsure"),
    Verdict.NOT_PARASITE: N_("Not a parasite"),
    None: N_("Not reviewed"),
}
_THIN_ONLY = ("parasitaemia_percent", "interval_percent", "clean_slide_flag_limit", "target_cells")
_REVIEW_COUNTS = (
    *("unreviewed", "parasites", "gametocytes", "unsure", "dismissed", "looks_left", "judged"),
)


def describe(result: SlideResult | ThickResult) -> Statement:
    if isinstance(result, ThickResult):
        return describe_thick(result)
    tally, outcome = result.tally, result.outcome
    return Statement(
        outcome,
        word_headline(outcome, only_gametocytes=bool(tally.gametocytes and not tally.parasites)),
        " ".join(filter(None, [_finding(result), *review_advice(outcome, tally)])),
        word_warning(result),
        _figures(result),
        _limit(result),
        _(DISCLAIMER),
    )


def _main_figures(result: SlideResult | ThickResult) -> dict[str, Any]:
    """A thick film has all of a thin film's keys."""
    if isinstance(result, ThickResult):
        return {"film": Film.THICK} | dict.fromkeys(_THIN_ONLY) | thick_figures(result)
    return {
        "film": Film.THIN,
        "outcome": result.outcome,
        "cells": result.tally.cells,
        "flagged": result.tally.flagged,
        "parasitaemia_percent": result.parasitaemia_percent,
        "interval_percent": result.interval_percent,
        "basis": result.basis,
        "density_per_ul": result.density_per_ul,
        "clean_slide_flag_limit": result.clean_limit,
        "detection_limit_per_ul": result.detection_limit_per_ul,
        "target_cells": result.settings.target_cells,
    }


def slide_json(result: SlideResult | ThickResult) -> dict[str, Any]:
    statement = describe(result)
    return _main_figures(result) | {
        "advice": statement.advice,
        "warning": statement.warning,
        "limit": statement.limit,
        "disclaimer": statement.disclaimer,
    }


def reviewed_figures(result: SlideResult | ThickResult) -> dict[str, Any]:
    """The codes and numbers of `slide_json`, and the review's counts."""
    counts = {name: getattr(result.tally, name, None) for name in _REVIEW_COUNTS}
    return _main_figures(result) | counts


def _limit(result: SlideResult) -> str:
    if result.outcome == Outcome.PARASITES_CONFIRMED:
        return _("The model only ranks the cells. This result rests on the operator's verdicts.")
    return word_limit(result.tally.cells, result.detection_limit_per_ul)


def word_limit(cells: int, detection_limit_per_ul: float | None) -> str:
    limit = _("A thick film or a rapid test is needed to exclude malaria.")
    if not detection_limit_per_ul:
        return limit
    excluded = _(
        "Seeing no parasite in {cells} cells excludes only densities above about {density} per µL.",
        cells=cells,
        density=rounded_density(detection_limit_per_ul),
    )
    return f"{excluded} {limit}"


def _finding(result: SlideResult) -> str:
    tally = result.tally
    match result.outcome:
        case Outcome.PARASITES_CONFIRMED if tally.parasites:
            return _("The operator confirmed at least one parasitized cell.")
        case Outcome.PARASITES_CONFIRMED:
            return _("The operator confirmed gametocytes, which stay out of the parasitaemia.")
        case Outcome.PARASITES_SUSPECTED if tally.looks_left:
            return _(
                "There are more flags than clean slides give. "
                "Look at the {count} most suspicious cells now.",
                count=min(OPENING, tally.cells),
            )
        case Outcome.REVIEW_NEEDED if tally.looks_left:
            return _(
                "The model alone can neither find nor exclude malaria. "
                "Look at the {count} most suspicious cells, flagged or not.",
                count=min(OPENING, tally.cells),
            )
        case Outcome.NONE_SEEN:
            return _(
                "The target count was reached, and the operator saw no parasite among the most "
                "suspicious cells. This does not exclude malaria."
            )
        case Outcome.TOO_FEW_CELLS:
            missing = result.settings.target_cells - tally.cells
            return _("Nothing was seen so far. Count {count} more cells.", count=missing)
    return ""


def _figures(result: SlideResult) -> list[tuple[str, str]]:
    tally, limit = result.tally, result.clean_limit
    flagged = number(tally.flagged)
    if limit is not None and tally.cells:
        flagged = _("{count} (a clean slide may give up to {limit})", count=flagged, limit=limit)
    counted = _("{count} (target {target})", count=tally.cells, target=result.settings.target_cells)
    figures = [(_("Red cells counted"), counted), (_("Flagged by the model"), flagged)]
    if tally.judged:
        figures.append((_("Cells reviewed"), number(tally.judged)))
    figures += verdict_figures(tally)
    figures.append((_("Parasitaemia"), _parasitaemia(result)))
    if result.density_per_ul:
        figures.append((_("Density"), word_density(result.density_per_ul, result.red_cells_per_ul)))
    return figures


def word_density(per_ul: float, red_cells_per_ul: float) -> str:
    values = {"density": about_density(per_ul), "millions": red_cells_per_ul / 1e6}
    if red_cells_per_ul == USUAL_RED_CELLS_PER_UL:
        return _("{density}, assuming {millions} million red cells per µL", **values)
    return _("{density}, from {millions} million red cells per µL", **values)


def _parasitaemia(result: SlideResult) -> str:
    if result.interval_percent is None:
        return _("not estimated before review") if result.tally.cells else _("not estimated")
    low, high = result.interval_percent
    low, high = two_figures(low, math.floor), two_figures(high, math.ceil)
    interval = _("95% interval {low} to {high}%", low=low, high=high)
    if not result.parasitaemia_percent:
        if result.tally.gametocytes:
            return _("no asexual parasite confirmed ({interval})", interval=interval)
        return _("no parasite confirmed ({interval})", interval=interval)
    # Rounding the estimate down keeps it true to its warning.
    figure = f"{number(two_figures(result.parasitaemia_percent, math.floor))}% ({interval})"
    if result.basis == Basis.FLAGS:
        return _("{figure}, estimated from the flags", figure=figure)
    if result.tally.looks_left:
        return _("{figure}, from a review that is not complete", figure=figure)
    return figure
