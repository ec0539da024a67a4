"""From parasites and white cells to a thick film's result. docs/results.md has the rules."""

import math
from typing import ClassVar, Self

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from device_runtime.counting.clarity import Standard
from device_runtime.counting.exclusion import UNSEEN, USUAL_SHARE, Exclusion, Progress, what_helps
from device_runtime.counting.intervals import combined, ratio_interval
from device_runtime.counting.ranking import OPENING, slide_score
from device_runtime.counting.rates import ErrorRates
from device_runtime.counting.reviewing.plan import looks_left
from device_runtime.counting.reviewing.review import LEAST_SHARE_FOUND, Review
from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, Outcome, PerUl, Settings
from device_runtime.counting.verdicts import Verdict

USUAL_WHITE_CELLS_PER_UL = 8000
WHITE_CELL_RANGE = (500, 99_000)
FIRST_TARGET, SECOND_TARGET = 200, 500
ENOUGH_PARASITES = 100
USUAL_AIM = 100
MAX_TARGET_WHITE_CELLS = 3000
STANDARD = Standard(
    least_stain=1.2, stained_share=0.25, most_blur=0.75, ranks_in_spite_of_flaws=False
)
_TOO_MANY_PER_WHITE_CELL, _TOO_MANY_AT_LEAST = 10, 200
_TRUE_PER_PROPOSED = 0.5, 1.5
"""How many white cells there may be for each that the model counts, where nobody has checked."""
_STEADYING_CELLS = 10
"""Added to both sides of the model's ratio in checked fields, so that one slip does not set it."""


class Estimate(Struct, frozen=True):
    """With a 95% interval."""

    value: float
    low: float
    high: float

    def __mul__(self, factor: float) -> "Estimate":
        return Estimate(self.value * factor, self.low * factor, self.high * factor)


class WhiteCount(Struct, frozen=True):
    """White cells in the fields that a person has counted or checked, and in the others."""

    checked: int = 0
    unchecked: int = 0
    proposed: int = 0  # The model's count in the checked fields.
    early: int = 0  # The count at the end of the field that reached the first target, if one did.

    @property
    def total(self) -> int:
        return self.checked + self.unchecked

    @property
    def early_share(self) -> float:
        return self.early / self.total if self.early else 1

    @property
    def bounds(self) -> tuple[float, float]:
        """A model that did worse than usual in the checked fields may do so in the others."""
        shown = (self.checked + _STEADYING_CELLS) / (self.proposed + _STEADYING_CELLS)
        fewest, most = min(_TRUE_PER_PROPOSED[0], shown), max(_TRUE_PER_PROPOSED[1], shown)
        return self.checked + fewest * self.unchecked, self.checked + most * self.unchecked

    @property
    def doubt(self) -> float:
        """The factor by which the total may be too high."""
        return self.total / self.bounds[0] if self.total else 1


class ThickTally(Struct, frozen=True, kw_only=True):
    """A thick film's counts, from a review of the model's candidates or by eye."""

    fields: int = 0
    white: WhiteCount = WhiteCount()
    candidates: int = 0
    flagged: int = 0
    parasites: int = 0
    gametocytes: int = 0
    unsure: int = 0
    dismissed: int = 0
    looks_left: int = 0
    total: Estimate | None = None  # The asexual parasites in those fields. None before a review.
    early_total: float = 0  # Those there are likely to be by the first target.
    overlooked: float = 0  # As many as could lie there, if the candidates are poorly ranked.
    crowded: bool = False  # A field held more likely candidates than the model lists.
    by_eye: bool = False
    white_per_field: float = 0  # By eye, once the counted fields speak for the others.
    called_too_many: bool = False  # By the operator.

    @classmethod
    def of(cls, review: Review, fields: float, white: WhiteCount, crowded: bool = False) -> Self:
        """A field that overlaps another is a fraction of one."""
        counts, left = review.counts, looks_left(review)
        telling = counts.keys() - {Verdict.NOT_PARASITE} or (not left and counts.total() >= OPENING)
        total = Estimate(review.total, *review.total_range) if telling else None
        expected = float(np.median(review.expected_totals)) if left and total else review.total
        return cls(
            fields=math.floor(round(fields, 6)),
            crowded=crowded,
            white=white,
            candidates=len(review.ranking),
            flagged=review.ranking.flagged,
            parasites=counts[Verdict.PARASITE],
            gametocytes=counts[Verdict.GAMETOCYTE],
            unsure=counts[Verdict.UNSURE],
            dismissed=counts[Verdict.NOT_PARASITE],
            looks_left=left,
            total=total,
            early_total=expected * white.early_share,
            overlooked=review.overlooked if total else 0,
        )

    @property
    def white_cells(self) -> int:
        return self.white.total

    blood = white_cells

    @property
    def judged(self) -> int:
        return self.parasites + self.gametocytes + self.unsure + self.dismissed

    @property
    def is_confirmed(self) -> bool:
        return bool(self.parasites or self.gametocytes or self.called_too_many)

    @property
    def has_many_flags(self) -> bool:
        return self.flagged * self.white.early_share >= ENOUGH_PARASITES

    @property
    def target_if_positive(self) -> int:
        is_many = self.early_total >= ENOUGH_PARASITES
        if self.looks_left and self.judged < OPENING:  # Until the verdicts can tell, the flags do.
            is_many = is_many or self.has_many_flags
        return FIRST_TARGET if is_many or self.white_cells < FIRST_TARGET else SECOND_TARGET

    def _reaches(self, parasites: float) -> bool:
        return bool(self.total and self.total.value >= max(parasites, _TOO_MANY_AT_LEAST))

    @property
    def is_past_counting(self) -> bool:
        """Whether parasites went uncounted for their number. The model's word is not enough."""
        return self.called_too_many or (self.crowded and self._reaches(0))

    @property
    def too_many(self) -> bool:
        return self.is_past_counting or self._reaches(_TOO_MANY_PER_WHITE_CELL * self.white_cells)

    def judge(
        self, review: Review, rates: ErrorRates, settings: Settings, red: PerUl, white: PerUl
    ) -> "ThickResult":
        return judge_thick_film(self, settings, white, red, review, rates)


class ThickResult(Struct, frozen=True):
    """Codes and figures, as the records keep them. Densities follow from the patient's counts."""

    film: ClassVar = "thick"
    outcome: Outcome
    tally: ThickTally
    settings: Settings
    per_white_cell: Estimate | None
    target_white_cells: int
    too_many: bool
    is_enough: bool
    given_white_cells_per_ul: float | None = None
    given_red_cells_per_ul: float | None = None
    likely_per_white_cell: float | None = None  # What the evidence points to.
    may_grow: bool = False  # The review gives only a lower end.
    slide_score: float | None = None
    overruled: bool = False  # The review found nothing among flags enough for a heavy infection.
    progress: Progress | None = None  # 0.2.0 stored none.

    @property
    def target(self) -> int:
        return self.target_white_cells

    @property
    def wants_blood(self) -> bool:
        return not (self.is_enough or self.tally.by_eye)

    @property
    def wants_checking(self) -> bool:
        return bool(self.per_white_cell and self.tally.white.unchecked and not self.tally.by_eye)

    @property
    def is_heavy(self) -> bool:
        return bool(self.progress and self.progress.is_heavy)

    @property
    def white_cells_per_ul(self) -> float:
        return self.given_white_cells_per_ul or USUAL_WHITE_CELLS_PER_UL

    @property
    def _per_ul(self) -> Estimate | None:
        return self.per_white_cell and self.per_white_cell * self.white_cells_per_ul

    @property
    def density_per_ul(self) -> float | None:
        return self._per_ul.value if self._per_ul and not self.may_grow else None

    @property
    def interval_per_ul(self) -> tuple[float, float] | None:
        return (self._per_ul.low, self._per_ul.high) if self._per_ul else None

    @property
    def detection_limit_per_ul(self) -> float | None:
        """Seeing none excludes only densities above this."""
        saw_nothing = self.outcome in (Outcome.NONE_SEEN, Outcome.TOO_FEW_CELLS)
        return self._per_ul.high if self._per_ul and saw_nothing else None

    @property
    def _warnings(self) -> tuple[float | None, float | None]:
        """By the share of red cells that would be infected. Too many to count may reach a level."""
        percent = likely = 0.0
        if (ratio := self.per_white_cell) and (self.tally.parasites or self.tally.unsure):
            red = self.given_red_cells_per_ul or USUAL_RED_CELLS_PER_UL
            scale = 100 * self.white_cells_per_ul / red
            percent = scale * ratio.value
            likely = scale * min(ratio.high, self.likely_per_white_cell or math.inf)
        floor = min(self.settings.warn_percent) * self.too_many
        return self.settings.warnings(percent, max(likely, floor))

    @property
    def warning_percent(self) -> float | None:
        return self._warnings[0]

    @property
    def possible_warning_percent(self) -> float | None:
        return self._warnings[1]

    def at_blood_counts(self, red_per_ul: float | None, white_per_ul: float | None) -> Self:
        return replace(
            self, given_red_cells_per_ul=red_per_ul, given_white_cells_per_ul=white_per_ul
        )


def judge_thick_film(
    tally: ThickTally,
    settings: Settings | None = None,
    white_cells_per_ul: float | None = None,
    red_cells_per_ul: float | None = None,
    review: Review | None = None,
    rates: ErrorRates | None = None,
) -> ThickResult:
    """A count by eye needs no `review`."""
    review = None if tally.by_eye else review
    settings, per_ul = settings or Settings(), white_cells_per_ul or USUAL_WHITE_CELLS_PER_UL
    white, worst = tally.white, (rates or ErrorRates()).worst
    blood = white.total / per_ul
    exclusion = Exclusion(review, worst, STANDARD, blood, white.doubt) if review else None
    progress = _progress(tally, exclusion, settings.exclude_per_ul, per_ul)
    outcome, ratio = _outcome(tally, progress), _per_white_cell(tally, exclusion)
    if outcome in (Outcome.NONE_SEEN, Outcome.TOO_FEW_CELLS):
        excluded = progress.excludes_per_ul if tally.total else None
        ratio = Estimate(0, 0, excluded / per_ul) if excluded else None
    result = ThickResult(
        *(outcome, tally, settings, ratio, progress.target, tally.too_many, progress.is_enough),
        *(white_cells_per_ul, red_cells_per_ul),
        progress=progress,
    )
    if not (exclusion and review and len(review.ranking)):
        return result
    return replace(
        result,
        likely_per_white_cell=review.likely_total / max(1, white.total),
        may_grow=exclusion.may_grow(tally.looks_left),
        slide_score=slide_score(review.ranking.scores, len(review.ranking)),
        overruled=tally.has_many_flags and not (tally.is_confirmed or tally.looks_left),
    )


def target_by_eye(aim: float, white_cells_per_ul: float) -> int:
    """With nothing seen. A white cell that was estimated counts as half of one."""
    return math.ceil(UNSEEN * white_cells_per_ul / (aim * USUAL_SHARE))


def _progress(
    tally: ThickTally, exclusion: Exclusion | None, aim: float | None, per_ul: float
) -> Progress:
    white, flaw, page_helps = tally.white, None, False
    if exclusion:
        aim = aim or (USUAL_AIM if exclusion.is_promising else None)
        excludes, flaw = exclusion.planned_limit, exclusion.clarity[1]
        target = exclusion.target(aim, white.total, per_ul) if aim else SECOND_TARGET
        page_helps = not tally.is_confirmed and exclusion.page_helps(aim)
    else:
        aim = aim or USUAL_AIM
        fewest = white.bounds[0]
        excludes = UNSEEN * per_ul / (USUAL_SHARE * fewest) if fewest else None
        worth = _TRUE_PER_PROPOSED[0] if white.unchecked else 1
        target = math.ceil(white.total + (target_by_eye(aim, per_ul) - fewest) / worth)
    is_heavy = tally.too_many
    if tally.is_confirmed:
        target = tally.target_if_positive
    elif tally.looks_left and exclusion:
        is_plain = tally.has_many_flags and white.total >= FIRST_TARGET and not tally.judged
        is_heavy = is_plain or exclusion.is_swamped(aim, tally.looks_left)
    target = min(target, MAX_TARGET_WHITE_CELLS)
    is_enough = is_heavy or white.total >= target
    helps = what_helps(
        is_enough, tally.looks_left, is_urgent=tally.is_confirmed, page_helps=page_helps
    )
    return Progress(target, is_enough, aim, excludes, helps, flaw, is_heavy)


def _outcome(tally: ThickTally, progress: Progress) -> Outcome:
    """Never "suspected": the model has not been tested on a film that is free of parasites."""
    if tally.is_confirmed:
        return Outcome.PARASITES_CONFIRMED
    if tally.looks_left or tally.unsure:
        return Outcome.REVIEW_NEEDED
    if progress.is_enough and not tally.total:
        return Outcome.REVIEW_NEEDED
    is_excluded = progress.is_enough and progress.excludes_per_ul
    return Outcome.NONE_SEEN if is_excluded else Outcome.TOO_FEW_CELLS


def _per_white_cell(tally: ThickTally, exclusion: Exclusion | None) -> Estimate | None:
    """Allows for chance in both counts, the review's sampling and slips with white cells."""
    total, white = tally.total, tally.white_cells
    if not (total and white) or tally.is_past_counting:
        return None
    (fewest, most), ratio = tally.white.bounds, total.value / white
    found = 1 if tally.by_eye else LEAST_SHARE_FOUND
    if ratio:
        low, high = ratio_interval(total.value, white)
        low = ratio / float(combined(ratio / low, total.value / total.low, most / white))
        high = ratio * float(combined(high / ratio, total.high / total.value, white / fewest))
    else:
        low, high = 0, ratio_interval(math.ceil(total.high), math.ceil(fewest))[1]
    high = max(high / found, tally.overlooked / fewest)
    if exclusion:
        high = min(high, exclusion.most_parasites() / white)
    return Estimate(ratio, low, max(high, ratio))
