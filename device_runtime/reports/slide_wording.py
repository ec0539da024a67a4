"""A slide's result in words, the same on the command line, the station and every report."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from device_runtime.counting.ranking import OPENING
from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, Basis, Outcome, SlideResult
from device_runtime.counting.verdicts import Verdict
from device_runtime.reports.languages import N_, _, number

DISCLAIMER = N_(
    "This is a screening aid for research, not a certified diagnostic device. "
    "It names no species or stage."
)
DRAWN_NOTICE = N_("Drawn slide: these pictures were made by a program and show no patient's blood.")
HEADLINES = {
    Outcome.PARASITES_CONFIRMED: N_("Parasites confirmed"),
    Outcome.PARASITES_SUSPECTED: N_("Parasites suspected"),
    Outcome.REVIEW_NEEDED: N_("Review needed"),
    Outcome.NONE_SEEN: N_("No parasites seen"),
    Outcome.TOO_FEW_CELLS: N_("Too few cells counted"),
}
VERDICT_NAMES = {
    Verdict.PARASITE: N_("Parasite"),
    Verdict.GAMETOCYTE: N_("Gametocyte"),
    Verdict.UNSURE: N_("Unsure"),
    Verdict.NOT_PARASITE: N_("Not a parasite"),
    None: N_("Not reviewed"),
}


@dataclass(frozen=True)
class Statement:
    outcome: Outcome
    headline: str
    advice: str
    warning: str | None
    figures: list[tuple[str, str]]
    limit: str
    disclaimer: str

    def as_text(self) -> str:
        lines = [f"{self.headline} ({self.outcome})", self.advice, self.warning]
        lines += [f"  {name + ':':<22}{value}" for name, value in self.figures]
        return "\n".join(filter(None, [*lines, self.limit, self.disclaimer]))


def headline(result: SlideResult) -> str:
    only_gametocytes = result.tally.gametocytes and not result.tally.parasites
    return _("Gametocytes only") if only_gametocytes else _(HEADLINES[result.outcome])


def describe(result: SlideResult) -> Statement:
    return Statement(
        result.outcome,
        headline(result),
        _advice(result),
        _warning(result),
        _figures(result),
        _limit(result),
        _(DISCLAIMER),
    )


def _main_figures(result: SlideResult) -> dict[str, Any]:
    return {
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


def slide_json(result: SlideResult) -> dict[str, Any]:
    statement = describe(result)
    return _main_figures(result) | {
        "advice": statement.advice,
        "warning": statement.warning,
        "limit": statement.limit,
        "disclaimer": statement.disclaimer,
    }


def reviewed_figures(result: SlideResult) -> dict[str, Any]:
    """The codes and numbers of `slide_json`, and the review's counts."""
    counts = msgspec.structs.asdict(result.tally) | {"judged": result.tally.judged}
    del counts["reviewed"]
    return _main_figures(result) | counts


def _warning(result: SlideResult) -> str | None:
    top, sentences = max(result.settings.warn_percent), []
    if (level := result.warning_percent) == top:
        sentences.append(_("Very high parasitaemia: {level}% or more.", level=level))
    elif level is not None:
        sentences.append(_("High parasitaemia: {level}% or more.", level=level))
    if (level := result.possible_warning_percent) == top:
        sentences.append(_("This may be very high parasitaemia: {level}% or more.", level=level))
    elif level is not None:
        sentences.append(_("This may be high parasitaemia: {level}% or more.", level=level))
    if not sentences:
        return None
    if result.tally.looks_left and result.warning_percent is None:
        return " ".join([*sentences, _("Complete the review, or tell a clinician now.")])
    return " ".join([*sentences, _("Tell a clinician now.")])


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
        density=_rounded(detection_limit_per_ul),
    )
    return f"{excluded} {limit}"


def _advice(result: SlideResult) -> str:
    tally = result.tally
    sentences = [_finding(result)]
    if tally.unsure:
        sentences.append(
            _(
                "Cells marked unsure: {count}. They count in the interval's upper end. "
                "Look again, or ask a second reader.",
                count=tally.unsure,
            )
        )
    if tally.looks_left and result.outcome == Outcome.PARASITES_CONFIRMED:
        sentences.append(_("The review is not complete. Going on will narrow the interval."))
    return " ".join(filter(None, sentences))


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
    verdicts = (
        (_("Cells reviewed"), tally.judged),
        (_("Confirmed parasites"), tally.parasites),
        (_("Gametocytes"), tally.gametocytes),
        (_("Unsure"), tally.unsure),
    )
    figures += [(name, number(count)) for name, count in verdicts if count]
    figures.append((_("Parasitaemia"), _parasitaemia(result)))
    if result.density_per_ul:
        figures.append((_("Density"), word_density(result.density_per_ul, result.red_cells_per_ul)))
    return figures


def about_density(per_ul: float) -> str:
    return _("about {density} per µL", density=_rounded(per_ul))


def word_density(per_ul: float, red_cells_per_ul: float) -> str:
    values = {"density": about_density(per_ul), "millions": red_cells_per_ul / 1e6}
    if red_cells_per_ul == USUAL_RED_CELLS_PER_UL:
        return _("{density}, assuming {millions} million red cells per µL", **values)
    return _("{density}, from {millions} million red cells per µL", **values)


def _parasitaemia(result: SlideResult) -> str:
    if result.interval_percent is None:
        return _("not estimated before review") if result.tally.cells else _("not estimated")
    low, high = result.interval_percent
    low, high = _percent(low, math.floor), _percent(high, math.ceil)
    interval = _("95% interval {low} to {high}%", low=low, high=high)
    if not result.parasitaemia_percent:
        if result.tally.gametocytes:
            return _("no asexual parasite confirmed ({interval})", interval=interval)
        return _("no parasite confirmed ({interval})", interval=interval)
    figure = f"{number(_percent(result.parasitaemia_percent, math.floor))}% ({interval})"
    if result.basis == Basis.FLAGS:
        return _("{figure}, estimated from the flags", figure=figure)
    if result.tally.looks_left:
        return _("{figure}, from a review that is not complete", figure=figure)
    return figure


def _percent(value: float, rounding: Callable[[float], int]) -> float:
    """To two significant figures. Rounding an estimate down keeps it true to its warning."""
    if value < 1e-4:
        return 0
    scale = 10 ** (1 - math.floor(math.log10(value)))
    return rounding(round(value * scale, 9)) / scale


def _rounded(value: float) -> str:
    """To two significant figures."""
    return number(round(value, 1 - math.floor(math.log10(value))), 0)
