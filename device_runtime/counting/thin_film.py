"""From a review and the flags to a thin film's result. docs/results.md has the rules."""

import math
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import ClassVar, Self

import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.clarity import Standard
from device_runtime.counting.exclusion import Exclusion, Progress, what_helps
from device_runtime.counting.flag_rates import clean_limit, parasitaemia_from_flags
from device_runtime.counting.ranking import slide_score
from device_runtime.counting.rates import ErrorRates
from device_runtime.counting.reviewing.plan import looks_left
from device_runtime.counting.reviewing.review import Parasitaemia, Review
from device_runtime.counting.verdicts import Verdict

USUAL_RED_CELLS_PER_UL = 5_000_000
RED_CELL_RANGE = (500_000, 10_000_000)
AIM_RANGE = (20, 100_000)
AIM_BY_HAND, AIM_OF_A_SCAN = 6000, 500
MAX_TARGET_CELLS = 300_000
STANDARD = Standard(
    least_stain=0.2, stained_share=0.1, most_blur=0.68, ranks_in_spite_of_flaws=True
)
_HEAVY_CELLS, _HEAVY_PARASITES = 1000, 200
_UPHELD = 0.75
PerUl = float | None  # A patient's count of cells, if it is known.


class Outcome(StrEnum):
    """The first that fits a slide is its outcome."""

    PARASITES_CONFIRMED = "parasites_confirmed"
    PARASITES_SUSPECTED = "parasites_suspected"
    REVIEW_NEEDED = "review_needed"
    NONE_SEEN = "none_seen"
    TOO_FEW_CELLS = "too_few_cells"


class Basis(StrEnum):
    """What a parasitaemia rests on."""

    REVIEW = "review"
    FLAGS = "flags"


@dataclass(frozen=True)
class Settings:
    """A slide aims to exclude `exclude_per_ul`, or else its film's default density.

    A thin film with neither, or whose scores cannot meet a default, aims at `target_cells`.
    """

    target_cells: int = 5000
    warn_percent: tuple[float, float] = (4, 10)
    exclude_per_ul: float | None = None
    thin_default_per_ul: float | None = None

    def warnings(self, percent: float, likely: float) -> tuple[float | None, float | None]:
        """The highest level that an estimate reaches, and a higher one that the evidence nears."""
        return (
            max((x for x in self.warn_percent if x <= percent), default=None),
            max((x for x in self.warn_percent if percent < x <= likely), default=None),
        )


class Tally(msgspec.Struct, frozen=True):
    """A slide's counts, and what its review makes of them."""

    cells: int
    flagged: int
    unreviewed: int  # Flags with no verdict. A complete review need not reach them all.
    parasites: int
    gametocytes: int
    unsure: int
    dismissed: int
    looks_left: int  # 0 once the review is complete.
    reviewed: Parasitaemia | None

    @classmethod
    def of(cls, review: Review) -> Self:
        flagged, counts, left = review.ranking.flagged, review.counts, looks_left(review)
        telling = not left or counts.keys() - {Verdict.NOT_PARASITE}
        return cls(
            cells=review.cells,
            flagged=flagged,
            unreviewed=flagged - int(np.count_nonzero(review.ranks[review.judged] < flagged)),
            parasites=counts[Verdict.PARASITE],
            gametocytes=counts[Verdict.GAMETOCYTE],
            unsure=counts[Verdict.UNSURE],
            dismissed=counts[Verdict.NOT_PARASITE],
            looks_left=left,
            reviewed=review.parasitaemia if telling and review.cells else None,
        )

    @property
    def blood(self) -> int:
        """The cells that measure how much was examined."""
        return self.cells

    @property
    def judged(self) -> int:
        return self.parasites + self.gametocytes + self.unsure + self.dismissed

    @property
    def is_confirmed(self) -> bool:
        return bool(self.parasites or self.gametocytes)

    def judge(
        self, review: Review, rates: ErrorRates, settings: Settings, red: PerUl, _white: PerUl
    ) -> "SlideResult":
        return judge_slide(review, rates, settings, red, self)


class SlideResult(msgspec.Struct, frozen=True):
    """Codes and figures, as the records keep them. None means unknown; a blank is not a zero."""

    film: ClassVar = "thin"
    too_many: ClassVar = False  # Infected red cells can always be counted,
    wants_checking: ClassVar = False  # and nobody need check the count of the others.
    outcome: Outcome
    tally: Tally
    settings: Settings
    red_cells_per_ul: float
    clean_limit: int | None  # The most flags that a clean slide of this size may give.
    basis: Basis | None = None
    parasitaemia_percent: float | None = None  # None with an interval: at least its lower end.
    interval_percent: tuple[float, float] | None = None
    warning_percent: float | None = None  # The highest warning level that the estimate reaches.
    possible_warning_percent: float | None = None  # A higher one that the evidence points to.
    detection_limit_per_ul: float | None = None  # Seeing none excludes only densities above this.
    slide_score: float | None = None
    overruled: bool = False  # The review leaves more high scores unexplained than is usual.
    progress: Progress | None = None  # 0.2.0 stored none.

    @property
    def density_per_ul(self) -> float | None:
        if self.parasitaemia_percent is None:
            return None
        return self.parasitaemia_percent / 100 * self.red_cells_per_ul

    @property
    def interval_per_ul(self) -> tuple[float, float] | None:
        if self.interval_percent is None:
            return None
        low, high = (percent / 100 * self.red_cells_per_ul for percent in self.interval_percent)
        return low, high

    @property
    def target(self) -> int:
        return self.progress.target if self.progress else self.settings.target_cells

    @property
    def is_enough(self) -> bool:
        return self.progress.is_enough if self.progress else self.tally.cells >= self.target

    @property
    def wants_blood(self) -> bool:
        return not self.is_enough

    @property
    def is_heavy(self) -> bool:
        return bool(self.progress and self.progress.is_heavy)

    def at_blood_counts(self, red_per_ul: float | None, _white_per_ul: float | None) -> Self:
        now, limit = red_per_ul or USUAL_RED_CELLS_PER_UL, self.detection_limit_per_ul
        limit = limit and limit * (now / self.red_cells_per_ul)
        return msgspec.structs.replace(self, red_cells_per_ul=now, detection_limit_per_ul=limit)


def judge_slide(
    review: Review,
    rates: ErrorRates,
    settings: Settings | None = None,
    red_cells_per_ul: float | None = None,
    tally: Tally | None = None,
) -> SlideResult:
    tally, settings = tally or Tally.of(review), settings or Settings()
    red = red_cells_per_ul or USUAL_RED_CELLS_PER_UL
    hold_here = rates.across_laboratories or rates.calibrated
    limit = clean_limit(tally.cells, rates.false_flags) if hold_here and rates.false_flags else None
    scores, worst = review.ranking.scores, rates.worst

    def stands_out(scores: Array, flags: int) -> bool:
        by_score = worst.is_suspicious(slide_score(scores, tally.cells))
        return by_score or (limit is not None and flags > limit)

    # A person who has dismissed the most suspicious cells outweighs those below them.
    suspected = (
        stands_out(np.delete(scores, review.dismissed), tally.unsure + tally.unreviewed)
        if tally.looks_left
        else stands_out(scores[:0], tally.unsure)
    )
    exclusion = Exclusion(review, worst, STANDARD, tally.cells / red)
    progress = _progress(exclusion, tally, settings, red, suspected)
    outcome = _outcome(tally, suspected, progress.is_enough)
    result = SlideResult(
        *(outcome, tally, settings, red, limit),
        slide_score=slide_score(scores, tally.cells) if tally.cells else None,
        overruled=stands_out(scores[review.dismissed], 0)
        if tally.is_confirmed
        else not tally.looks_left and stands_out(scores, tally.flagged),
        progress=progress,
    )
    if outcome in (Outcome.NONE_SEEN, Outcome.TOO_FEW_CELLS):
        excluded = progress.excludes_per_ul
        nothing = Parasitaemia(0, 0, min(1, excluded / red)) if excluded else None
        result = msgspec.structs.replace(result, detection_limit_per_ul=excluded)
        return _with_figure(result, exclusion, Basis.REVIEW, nothing)
    return _with_figure(result, exclusion, *_parasitaemia(exclusion, tally, rates, limit))


def _progress(
    exclusion: Exclusion, tally: Tally, settings: Settings, red: float, suspected: bool
) -> Progress:
    review, cells, excludes = exclusion.review, tally.cells, exclusion.planned_limit
    aim = settings.exclude_per_ul or (
        settings.thin_default_per_ul if exclusion.is_promising else None
    )
    if not aim:
        target = settings.target_cells
    elif tally.is_confirmed:
        target = min(settings.target_cells, Settings.target_cells)
    elif suspected:  # The top of its ranking says nothing about a clean slide's.
        target = min(MAX_TARGET_CELLS, math.ceil(red * exclusion.usual_blood(aim)))
    else:
        target = min(MAX_TARGET_CELLS, exclusion.target(aim, cells, red))
    seeming = review.total if review.is_settled else tally.flagged * review.flags_upheld
    is_urgent = suspected or tally.is_confirmed
    is_heavy = is_urgent and _HEAVY_CELLS <= cells < target and seeming >= _HEAVY_PARASITES
    if not is_urgent:
        is_heavy = exclusion.is_swamped(aim, tally.looks_left)
    is_enough = is_heavy or cells >= target
    page_helps = not is_urgent and exclusion.page_helps(aim)
    helps = what_helps(is_enough, tally.looks_left, is_urgent=is_urgent, page_helps=page_helps)
    return Progress(target, is_enough, aim, excludes, helps, exclusion.clarity[1], is_heavy)


def _outcome(tally: Tally, suspected: bool, is_enough: bool) -> Outcome:
    if tally.is_confirmed:
        return Outcome.PARASITES_CONFIRMED
    if suspected:
        return Outcome.PARASITES_SUSPECTED
    if tally.looks_left or tally.unsure:
        return Outcome.REVIEW_NEEDED
    return Outcome.NONE_SEEN if is_enough else Outcome.TOO_FEW_CELLS


def _parasitaemia(
    exclusion: Exclusion, tally: Tally, rates: ErrorRates, limit: int | None
) -> tuple[Basis, Parasitaemia | None]:
    """Too many flags for a clean slide speak while the verdicts bear them out, and can say no more.

    So judging the first cells of a heavy slide cannot lower its estimate.
    """
    review, reviewed = exclusion.review, tally.reviewed
    if reviewed:
        high = min(reviewed.high, exclusion.most_parasites() / tally.cells)
        reviewed = replace(reviewed, high=max(high, reviewed.estimate))
    flags, flagged = tally.flagged - tally.gametocytes, None
    if tally.looks_left and not review.is_settled and review.flags_upheld >= _UPHELD:
        is_many = limit is not None and flags > limit
        flagged = parasitaemia_from_flags(flags, tally.cells, rates) if is_many else None
    if not (flagged and reviewed):
        return (Basis.FLAGS, flagged) if flagged else (Basis.REVIEW, reviewed)
    return Basis.FLAGS, Parasitaemia(
        max(flagged.estimate, reviewed.estimate),
        max(flagged.low, reviewed.low),
        max(flagged.high, reviewed.high),
    )


def _with_figure(
    result: SlideResult, exclusion: Exclusion, basis: Basis, share: Parasitaemia | None
) -> SlideResult:
    if share is None:
        return result
    percent, low, high = 100 * share.estimate, 100 * share.low, 100 * share.high
    likely = min(high, 100 * exclusion.review.likely_total / result.tally.cells)
    warning, possible = result.settings.warnings(percent, likely)
    may_grow = basis == Basis.REVIEW and exclusion.may_grow(result.tally.looks_left)
    return msgspec.structs.replace(
        result,
        basis=basis,
        parasitaemia_percent=None if may_grow else percent,
        interval_percent=(low, high),
        warning_percent=warning,
        possible_warning_percent=possible,
    )
