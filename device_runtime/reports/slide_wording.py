"""A slide's result in words, the same on the command line, the station and every report."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

import msgspec

from device_runtime.counting.ranking import OPENING
from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, Basis, Outcome, SlideResult
from device_runtime.counting.verdicts import Verdict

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
VERDICT_NAMES = {
    Verdict.PARASITE: "Parasite",
    Verdict.GAMETOCYTE: "Gametocyte",
    Verdict.UNSURE: "Unsure",
    Verdict.NOT_PARASITE: "Not a parasite",
    None: "Not reviewed",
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
    only_gametocytes = result.tally.gametocytes and not result.tally.parasites
    headline = "Gametocytes only" if only_gametocytes else HEADLINES[result.outcome]
    return Statement(
        result.outcome,
        headline,
        _advice(result),
        _warning(result),
        _figures(result),
        _limit(result),
    )


def slide_json(result: SlideResult) -> dict[str, Any]:
    statement = describe(result)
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
        "advice": statement.advice,
        "warning": statement.warning,
        "limit": statement.limit,
        "disclaimer": statement.disclaimer,
    }


def reviewed_slide_json(result: SlideResult) -> dict[str, Any]:
    """`slide_json`, with the whole statement and the review's counts."""
    counts = msgspec.structs.asdict(result.tally) | {"judged": result.tally.judged}
    del counts["reviewed"]
    return slide_json(result) | asdict(describe(result)) | counts


def _warning(result: SlideResult) -> str | None:
    def level(percent: float) -> str:
        size = "very high" if percent == max(result.settings.warn_percent) else "high"
        return f"{size} parasitaemia: {percent:g}% or more."

    sentences = []
    if result.warning_percent is not None:
        sentences.append(level(result.warning_percent).capitalize())
    if result.possible_warning_percent is not None:
        sentences.append(f"This may be {level(result.possible_warning_percent)}")
    may_yet_fall = result.tally.looks_left and result.warning_percent is None
    action = "Complete the review, or tell" if may_yet_fall else "Tell"
    return " ".join([*sentences, f"{action} a clinician now."]) if sentences else None


def _limit(result: SlideResult) -> str:
    if result.outcome == Outcome.PARASITES_CONFIRMED:
        return "The model only ranks the cells. This result rests on the operator's verdicts."
    limit = "A thick film or a rapid test is needed to exclude malaria."
    if result.detection_limit_per_ul:
        return (
            f"Seeing no parasite in {result.tally.cells:,} cells excludes only densities above "
            f"about {_rounded(result.detection_limit_per_ul)} per µL. {limit}"
        )
    return limit


def _advice(result: SlideResult) -> str:
    tally = result.tally
    sentences = [_finding(result)]
    if tally.unsure:
        sentences.append(
            f"Cells marked unsure: {tally.unsure:,}. They count in the interval's upper end. "
            "Look again, or ask a second reader."
        )
    if tally.looks_left and result.outcome == Outcome.PARASITES_CONFIRMED:
        sentences.append("The review is not complete. Going on will narrow the interval.")
    return " ".join(filter(None, sentences))


def _finding(result: SlideResult) -> str:
    tally = result.tally
    review = f"Look at the {min(OPENING, tally.cells)} most suspicious cells"
    match result.outcome:
        case Outcome.PARASITES_CONFIRMED if tally.parasites:
            return "The operator confirmed at least one parasitized cell."
        case Outcome.PARASITES_CONFIRMED:
            return "The operator confirmed gametocytes, which stay out of the parasitaemia."
        case Outcome.PARASITES_SUSPECTED if tally.looks_left:
            return f"There are more flags than clean slides give. {review} now."
        case Outcome.REVIEW_NEEDED if tally.looks_left:
            return (
                f"The model alone can neither find nor exclude malaria. {review}, flagged or not."
            )
        case Outcome.NONE_SEEN:
            return (
                "The target count was reached, and the operator saw no parasite among the most "
                "suspicious cells. This does not exclude malaria."
            )
        case Outcome.TOO_FEW_CELLS:
            missing = result.settings.target_cells - tally.cells
            return f"Nothing was seen so far. Count {missing:,} more cells."
    return ""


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
        ("Cells reviewed", tally.judged),
        ("Confirmed parasites", tally.parasites),
        ("Gametocytes", tally.gametocytes),
        ("Unsure", tally.unsure),
    )
    figures += [(name, f"{count:,}") for name, count in verdicts if count]
    figures.append(("Parasitaemia", _parasitaemia(result)))
    if result.density_per_ul:
        source = "assuming" if result.red_cells_per_ul == USUAL_RED_CELLS_PER_UL else "from"
        red_cells = f"{source} {result.red_cells_per_ul / 1e6:g} million red cells per µL"
        figures.append(("Density", f"about {_rounded(result.density_per_ul)} per µL, {red_cells}"))
    return figures


def _parasitaemia(result: SlideResult) -> str:
    if result.interval_percent is None:
        return "not estimated before review" if result.tally.cells else "not estimated"
    low, high = result.interval_percent
    interval = f"95% interval {_percent(low, math.floor)} to {_percent(high, math.ceil)}%"
    if not result.parasitaemia_percent:
        kind = "no asexual parasite" if result.tally.gametocytes else "no parasite"
        return f"{kind} confirmed ({interval})"
    figure = f"{_percent(result.parasitaemia_percent, math.floor)}% ({interval})"
    if result.basis == Basis.FLAGS:
        return f"{figure}, estimated from the flags"
    return f"{figure}, from a review that is not complete" if result.tally.looks_left else figure


def _percent(value: float, rounding: Callable[[float], int]) -> str:
    """To two significant figures. Rounding an estimate down keeps it true to its warning."""
    if value < 1e-4:
        return "0"
    scale = 10 ** (1 - math.floor(math.log10(value)))
    return f"{rounding(round(value * scale, 9)) / scale:g}"


def _rounded(value: float) -> str:
    """To two significant figures."""
    return f"{round(value, 1 - math.floor(math.log10(value))):,.0f}"
