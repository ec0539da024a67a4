"""The parts of a worded result, and how its numbers are rounded."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from device_runtime.counting.thin_film import Outcome
from device_runtime.reports.languages import N_, _, number

DISCLAIMER = N_(
    "This is a screening aid for research, not a certified diagnostic device. "
    "Only a person names a species or confirms a stage."
)
REPEAT = N_("One film cannot rule out malaria. Repeat it if the patient stays ill.")
HEADLINES = {
    Outcome.PARASITES_CONFIRMED: N_("Parasites confirmed"),
    Outcome.PARASITES_SUSPECTED: N_("Parasites suspected"),
    Outcome.REVIEW_NEEDED: N_("Review needed"),
    Outcome.NONE_SEEN: N_("No parasites seen"),
    Outcome.TOO_FEW_CELLS: N_("Too few cells counted"),
}
Rounding = Callable[[float], int]


@dataclass(frozen=True)
class Statement:
    """`progress` and `next_step` are for the bench, and empty once the slide is finished."""

    outcome: Outcome
    headline: str
    summary: str
    advice: str
    warning: str | None
    figures: list[tuple[str, str]]
    limit: str
    disclaimer: str
    progress: str
    next_step: str

    def as_text(self) -> str:
        lines = [f"{self.headline} ({self.outcome})", self.summary, self.advice, self.warning]
        lines += [f"  {name + ':':<21} {value}" for name, value in self.figures]
        return "\n".join(filter(None, [*lines, self.limit, self.disclaimer]))


def joined(*sentences: object) -> str:
    return " ".join(one for one in sentences if one and isinstance(one, str))


def about_density(per_ul: float) -> str:
    return _("about {density} per µL", density=rounded_density(per_ul))


def at_least_density(per_ul: float) -> str:
    return _("at least {density} per µL", density=rounded_density(per_ul, math.floor))


def rounded_density(value: float, rounding: Rounding = round) -> str:
    return number(rounding(rounded(value, rounding)), 0)


def rounded(value: float, rounding: Rounding, figures: int = 2) -> float:
    if value < 1e-4:
        return 0
    places = figures - 1 - math.floor(math.log10(value))
    return round(rounding(round(value * 10**places, 9)) / 10**places, places)
