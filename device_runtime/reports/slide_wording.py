"""A slide's result in words, the same on the command line, the station and every report."""

import math
from dataclasses import dataclass
from typing import Any

from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, Outcome, SlideResult

DISCLAIMER = (
    "This is a screening aid for research, not a certified diagnostic device. "
    "It names no species or stage."
)
HEADLINES = {
    Outcome.PARASITES_CONFIRMED: "Parasites confirmed",
    Outcome.PARASITES_SUSPECTED: "Parasites suspected",
    Outcome.REVIEW_NEEDED: "Review needed",
    Outcome.NONE_SEEN: "No parasites seen",
    Outcome.TOO_FEW_CELLS: "Too few cells counted",
}


@dataclass(frozen=True)
class Statement:
    outcome: Outcome
    headline: str
    advice: str
    warning: str | None
    figures: list[tuple[str, str]]
    limit: str
    disclaimer: str = DISCLAIMER

    def as_text(self) -> str:
        lines = [f"{self.headline} ({self.outcome})", self.advice, self.warning]
        lines += [f"  {name + ':':<22}{value}" for name, value in self.figures]
        return "\n".join(filter(None, [*lines, self.limit, self.disclaimer]))


def describe(result: SlideResult) -> Statement:
    warning = None
    if result.warning_percent is not None:
        urgency = (
            "Very high" if result.warning_percent == max(result.settings.warn_percent) else "High"
        )
        warning = (
            f"{urgency} parasitaemia: {result.warning_percent:g}% or more. Tell a clinician now."
        )
    limit = "A thick film or a rapid test is needed to exclude malaria."
    seen = result.outcome in (Outcome.PARASITES_CONFIRMED, Outcome.PARASITES_SUSPECTED)
    if result.detection_limit_per_ul and not seen:
        limit = (
            f"Seeing no parasite in {result.tally.cells:,} cells excludes only densities above "
            f"about {_rounded(result.detection_limit_per_ul)} per µL. {limit}"
        )
    headline = HEADLINES[result.outcome]
    return Statement(result.outcome, headline, _advice(result), warning, _figures(result), limit)


def slide_json(result: SlideResult) -> dict[str, Any]:
    statement = describe(result)
    return {
        "outcome": result.outcome,
        "cells": result.tally.cells,
        "flagged": result.tally.flagged,
        "parasitaemia_percent": result.parasitaemia_percent,
        "interval_percent": result.interval_percent,
        "density_per_ul": result.density_per_ul,
        "clean_slide_flag_limit": result.clean_limit,
        "detection_limit_per_ul": result.detection_limit_per_ul,
        "target_cells": result.settings.target_cells,
        "advice": statement.advice,
        "warning": statement.warning,
        "limit": statement.limit,
        "disclaimer": statement.disclaimer,
    }


def _advice(result: SlideResult) -> str:
    tally = result.tally
    match result.outcome:
        case Outcome.PARASITES_CONFIRMED:
            waiting = f" Flags still to review: {tally.standing:,}." if tally.standing else ""
            return f"The operator confirmed at least one parasitized cell.{waiting}"
        case Outcome.PARASITES_SUSPECTED:
            return "There are more flags than clean slides give. Look at the flagged cells now."
        case Outcome.REVIEW_NEEDED if result.clean_limit is None:
            return "This model's false flags were never measured on fields. Look at every flag."
        case Outcome.REVIEW_NEEDED:
            return "A clean slide may give this many flags, but so may malaria. Look at every flag."
        case Outcome.NONE_SEEN:
            return "The target count was reached and no flag stands. This does not exclude malaria."
        case Outcome.TOO_FEW_CELLS:
            missing = result.settings.target_cells - tally.cells
            return f"No flag stands so far. Count {missing:,} more cells."


def _figures(result: SlideResult) -> list[tuple[str, str]]:
    tally = result.tally
    flagged = f"{tally.flagged:,}"
    if result.clean_limit is not None and tally.cells:
        flagged += f" (a clean slide may give up to {result.clean_limit:,})"
    figures = [
        ("Red cells counted", f"{tally.cells:,} (target {result.settings.target_cells:,})"),
        ("Flagged by the model", flagged),
    ]
    verdicts = (
        ("Confirmed parasites", tally.parasites),
        ("Gametocytes", tally.gametocytes),
        ("Unsure", tally.unsure),
    )
    figures += [(name, f"{count:,}") for name, count in verdicts if count]
    if result.interval_percent is None or result.density_per_ul is None:
        return [*figures, ("Parasitaemia", "not estimated")]
    low, high = result.interval_percent
    interval = f"95% interval {low:.2f} to {high:.2f}%"
    if not result.parasitaemia_percent and tally.standing:
        # A zero beside flags that nobody has ruled out would read as a clean slide.
        return [*figures, ("Parasitaemia", f"too low to estimate before review ({interval})")]
    basis = ", estimated before review" if tally.unreviewed else ""
    figures.append(
        ("Parasitaemia", f"{round(result.parasitaemia_percent or 0, 3):.3g}% ({interval}){basis}")
    )
    if result.density_per_ul:
        source = "assuming" if result.red_cells_per_ul == USUAL_RED_CELLS_PER_UL else "from"
        red_cells = f"{source} {result.red_cells_per_ul / 1e6:g} million red cells per µL"
        figures.append(("Density", f"about {_rounded(result.density_per_ul)} per µL, {red_cells}"))
    return figures


def _rounded(value: float) -> str:
    """To two significant figures."""
    return f"{round(value, 1 - math.floor(math.log10(value))):,.0f}"
