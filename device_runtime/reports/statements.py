"""What the results of both films have in common, in words."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from device_runtime.counting.thick_film import ThickResult, ThickTally
from device_runtime.counting.thin_film import Outcome, SlideResult, Tally
from device_runtime.reports.languages import N_, _, number

DISCLAIMER = N_(
    "This is a screening aid for research, not a certified diagnostic device. "
    "It names no species or stage."
)
HEADLINES = {
    Outcome.PARASITES_CONFIRMED: N_("Parasites confirmed"),
    Outcome.PARASITES_SUSPECTED: N_("Parasites suspected"),
    Outcome.REVIEW_NEEDED: N_("Review needed"),
    Outcome.NONE_SEEN: N_("No parasites seen"),
    Outcome.TOO_FEW_CELLS: N_("Too few cells counted"),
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
        lines += [f"  {name + ':':<21} {value}" for name, value in self.figures]
        return "\n".join(filter(None, [*lines, self.limit, self.disclaimer]))


def word_headline(outcome: Outcome, *, only_gametocytes: bool) -> str:
    return _("Gametocytes only") if only_gametocytes else _(HEADLINES[outcome])


def word_warning(result: SlideResult | ThickResult) -> str | None:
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
    if result.warning_percent is None and result.tally.looks_left:
        sentences.append(_("Complete the review, or tell a clinician now."))
    elif (
        result.warning_percent is None and isinstance(result, ThickResult) and not result.is_enough
    ):
        sentences.append(_("Complete the count, or tell a clinician now."))
    else:
        sentences.append(_("Tell a clinician now."))
    return " ".join(sentences)


def review_advice(outcome: Outcome, tally: Tally | ThickTally) -> list[str]:
    sentences = []
    if tally.unsure:
        sentences.append(
            _(
                "Cells marked unsure: {count}. They count in the interval's upper end. "
                "Look again, or ask a second reader.",
                count=tally.unsure,
            )
        )
    if tally.looks_left and outcome == Outcome.PARASITES_CONFIRMED:
        sentences.append(_("The review is not complete. Going on will narrow the interval."))
    return sentences


def verdict_figures(tally: Tally | ThickTally) -> list[tuple[str, str]]:
    counts = (
        (_("Confirmed parasites"), tally.parasites),
        (_("Gametocytes"), tally.gametocytes),
        (_("Unsure"), tally.unsure),
    )
    return [(name, number(count)) for name, count in counts if count]


def about_density(per_ul: float) -> str:
    return _("about {density} per µL", density=rounded_density(per_ul))


def rounded_density(value: float, rounding: Callable[[float], int] = round) -> str:
    return number(rounding(two_figures(value, rounding)), 0)


def two_figures(value: float, rounding: Callable[[float], int]) -> float:
    if value < 1e-4:
        return 0
    places = 1 - math.floor(math.log10(value))
    return round(rounding(round(value * 10**places, 9)) / 10**places, places)
