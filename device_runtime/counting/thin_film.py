"""From counts of cells, flags and verdicts to a slide's result. docs/results.md has the rules."""

import math
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from device_runtime.counting.intervals import beta_binomial_cdf, exact_interval, rate_range
from device_runtime.counting.rates import ErrorRates, Rate

USUAL_RED_CELLS_PER_UL = 5_000_000
RED_CELL_RANGE = (500_000, 10_000_000)
CLEAN_SLIDE_QUANTILE = 0.995
_LEAST_SENSITIVITY_SPREAD = 0.05


class Outcome(StrEnum):
    PARASITES_CONFIRMED = "parasites_confirmed"
    PARASITES_SUSPECTED = "parasites_suspected"
    REVIEW_NEEDED = "review_needed"
    NONE_SEEN = "none_seen"
    TOO_FEW_CELLS = "too_few_cells"


@dataclass(frozen=True)
class Settings:
    target_cells: int = 5000
    warn_percent: tuple[float, float] = (4, 10)


@dataclass(frozen=True)
class Tally:
    """A slide's counts. The operator's verdicts cover flags and cells that the model missed."""

    cells: int
    flagged: int
    unreviewed: int
    parasites: int = 0
    gametocytes: int = 0
    unsure: int = 0

    @property
    def standing(self) -> int:
        return self.unreviewed + self.unsure


@dataclass(frozen=True)
class SlideResult:
    """Figures are None where they are unknown; a blank is not a zero."""

    outcome: Outcome
    tally: Tally
    settings: Settings
    red_cells_per_ul: float
    clean_limit: int | None  # The most flags that a clean slide of this size may give.
    parasitaemia_percent: float | None
    interval_percent: tuple[float, float] | None
    detection_limit_per_ul: float | None  # Seeing none excludes only densities above this.

    @property
    def density_per_ul(self) -> float | None:
        if self.parasitaemia_percent is None:
            return None
        return self.parasitaemia_percent / 100 * self.red_cells_per_ul

    @property
    def warning_percent(self) -> float | None:
        """The highest warning level that the parasitaemia reaches."""
        levels = self.settings.warn_percent
        return max((x for x in levels if (self.parasitaemia_percent or 0) >= x), default=None)


def judge_slide(
    tally: Tally,
    rates: ErrorRates,
    settings: Settings | None = None,
    red_cells_per_ul: float | None = None,
) -> SlideResult:
    settings = settings or Settings()
    red_cells_per_ul = red_cells_per_ul or USUAL_RED_CELLS_PER_UL
    limit = clean_limit(tally.cells, rates.false_flags) if rates.false_flags else None
    if tally.parasites or tally.gametocytes:
        outcome = Outcome.PARASITES_CONFIRMED
    elif limit is not None and tally.standing > limit:
        outcome = Outcome.PARASITES_SUSPECTED
    elif tally.standing:
        outcome = Outcome.REVIEW_NEEDED
    elif tally.cells >= settings.target_cells:
        outcome = Outcome.NONE_SEEN
    else:
        outcome = Outcome.TOO_FEW_CELLS

    percent = interval = detection_limit = None
    if tally.cells:
        if estimate := _parasitaemia(tally, rates):
            percent, low, high = (100 * min(1.0, max(0.0, share)) for share in estimate)
            interval = (min(low, percent), max(high, percent))
        share = -math.log(0.05) / (tally.cells * _sensitivity(rates)[0])
        detection_limit = min(1, share) * red_cells_per_ul
    return SlideResult(
        outcome, tally, settings, red_cells_per_ul, limit, percent, interval, detection_limit
    )


def clean_limit(cells: int, false_flags: Rate) -> int:
    cdf = beta_binomial_cdf(cells, *false_flag_spread(false_flags))
    return int(np.searchsorted(cdf, CLEAN_SLIDE_QUANTILE))


def false_flag_spread(rate: Rate) -> tuple[float, float]:
    """The mean and deviation of the next clean slide's false-flag rate.

    A handful of slides understates how much slides differ, so the deviation is at least the mean.
    """
    mean, _ = _smoothed(rate)
    return _smoothed(rate, least_spread=min(mean, 0.5 * math.sqrt(mean * (1 - mean))))


def _smoothed(rate: Rate, least_spread: float = 0) -> tuple[float, float]:
    mean = (rate.events + 0.5) / (rate.trials + 1)  # Seeing no error is not a rate of zero.
    between = max(rate.spread, least_spread) ** 2 * (1 + 1 / max(1, rate.groups))
    return mean, math.sqrt(between + mean * (1 - mean) / rate.trials)


def _sensitivity(rates: ErrorRates) -> tuple[float, float, float]:
    """Its mean and range. Unmeasured, it is taken as full, and as low as a half."""
    if rates.sensitivity is None:
        return 1, 0.5, 1
    mean, deviation = _smoothed(rates.sensitivity, _LEAST_SENSITIVITY_SPREAD)
    low, high = rate_range(mean, deviation)
    return mean, max(low, 1e-3), high


def _parasitaemia(tally: Tally, rates: ErrorRates) -> tuple[float, float, float] | None:
    """The share of cells parasitized, and its 95% interval."""
    confirmed = tally.parasites / tally.cells
    possible = tally.parasites + tally.standing
    least = exact_interval(tally.parasites, tally.cells)[0]
    # The operator mostly sees flags, so the upper end still allows for what the model missed.
    most = exact_interval(possible, tally.cells)[1] / _sensitivity(rates)[1]
    reviewed = tally.unreviewed < tally.flagged or tally.parasites or tally.gametocytes
    if reviewed and not tally.unreviewed:
        return confirmed, least, most
    corrected = _corrected(tally.flagged - tally.gametocytes, tally.cells, rates)
    if corrected is None or not reviewed:
        return corrected
    ceiling = possible / tally.cells / _sensitivity(rates)[0]
    return max(confirmed, min(corrected[0], ceiling)), least, most


def _corrected(flags: int, cells: int, rates: ErrorRates) -> tuple[float, float, float] | None:
    """Rogan and Gladen's correction, with the three uncertainties joined by the MOVER method."""
    if rates.false_flags is None:
        return None
    false, deviation = false_flag_spread(rates.false_flags)
    false_low, false_high = rate_range(false, deviation)
    gain, gain_low, gain_high = (value - false for value in _sensitivity(rates))
    if gain_low <= 0:  # Flags may say nothing about parasites.
        return None
    seen = max(0, flags) / cells
    seen_low, seen_high = exact_interval(max(0, flags), cells)
    excess = seen - false
    estimate = max(0, excess) / gain
    below = math.hypot(seen - seen_low, false_high - false)
    above = math.hypot(seen_high - seen, false - false_low)
    low = _ratio_bound(excess, below, gain, gain_high - gain, -1) if excess > below else 0
    high = _ratio_bound(max(0, excess), above, gain, gain - gain_low, +1)
    return estimate, low, high


def _ratio_bound(
    top: float, top_error: float, bottom: float, bottom_error: float, side: int
) -> float:
    """The root of (top - r × bottom)² = top_error² + (r × bottom_error)² on that side."""
    a, b, c = bottom**2 - bottom_error**2, top * bottom, top**2 - top_error**2
    root = math.sqrt(max(0, b * b - a * c))
    return (b + root) / a if side > 0 else c / (b + root)
