"""From parasites and white cells to a thick film's result. docs/results.md has the rules."""

import math
from typing import Self

from msgspec import Struct

from device_runtime.counting.intervals import ratio_interval
from device_runtime.counting.ranking import OPENING
from device_runtime.counting.review import LEAST_SHARE_FOUND, Review
from device_runtime.counting.review_plan import looks_left
from device_runtime.counting.thin_film import USUAL_RED_CELLS_PER_UL, Outcome, Settings
from device_runtime.counting.verdicts import Verdict

USUAL_WHITE_CELLS_PER_UL = 8000
WHITE_CELL_RANGE = (500, 99_000)
FIRST_TARGET, SECOND_TARGET = 200, 500
ENOUGH_PARASITES = 100
TARGET_FIELDS = 100
LOST_LOOKS_COUNTED = 96
"""The rules ask for more fields in the middle of a review, and that must not double its length."""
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
    """White cells in the fields that a person has checked, and in the others."""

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
    called_too_many: bool = False  # By the operator.

    @classmethod
    def of(cls, review: Review, fields: float, white: WhiteCount, *, crowded: bool = False) -> Self:
        """A field that overlaps another is a fraction of one."""
        counts, left = review.counts, looks_left(review)
        telling = counts.keys() - {Verdict.NOT_PARASITE} or (not left and counts.total() >= OPENING)
        total = Estimate(review.total, *review.total_range) if telling else None
        expected = review.expected_total if left and total else review.total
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

    @property
    def judged(self) -> int:
        return self.parasites + self.gametocytes + self.unsure + self.dismissed

    @property
    def is_confirmed(self) -> bool:
        return bool(self.parasites or self.gametocytes or self.called_too_many)

    @property
    def awaits_opening(self) -> bool:
        return bool(self.looks_left) and self.judged < OPENING

    @property
    def target_white_cells(self) -> int:
        if self.awaits_opening:  # Until the verdicts can tell, the flags say when to ask for them.
            may_stop = self.flagged >= ENOUGH_PARASITES or self.fields >= TARGET_FIELDS
        else:
            may_stop = self.early_total >= ENOUGH_PARASITES
        return FIRST_TARGET if may_stop or self.white_cells < FIRST_TARGET else SECOND_TARGET

    def _reaches(self, parasites: float) -> bool:
        return bool(self.total and self.total.value >= max(parasites, _TOO_MANY_AT_LEAST))

    @property
    def is_past_counting(self) -> bool:
        """Whether parasites went uncounted for their number. The model's word is not enough."""
        return self.called_too_many or (self.crowded and self._reaches(0))

    @property
    def too_many(self) -> bool:
        return self.is_past_counting or self._reaches(_TOO_MANY_PER_WHITE_CELL * self.white_cells)

    @property
    def is_enough(self) -> bool:
        """Whether the count may stop: by fields if nothing was seen, else by white cells."""
        if self.is_confirmed or (self.looks_left and not self.judged):
            return self.too_many or self.white_cells >= self.target_white_cells
        return self.fields >= TARGET_FIELDS


class ThickResult(Struct, frozen=True):
    """Codes and figures, as the records keep them. Densities follow from the patient's counts."""

    outcome: Outcome
    tally: ThickTally
    settings: Settings
    per_white_cell: Estimate | None
    target_white_cells: int
    too_many: bool
    is_enough: bool
    given_white_cells_per_ul: float | None = None
    given_red_cells_per_ul: float | None = None

    @property
    def white_cells_per_ul(self) -> float:
        return self.given_white_cells_per_ul or USUAL_WHITE_CELLS_PER_UL

    @property
    def _per_ul(self) -> Estimate | None:
        return self.per_white_cell and self.per_white_cell * self.white_cells_per_ul

    @property
    def density_per_ul(self) -> float | None:
        return self._per_ul.value if self._per_ul else None

    @property
    def interval_per_ul(self) -> tuple[float, float] | None:
        return (self._per_ul.low, self._per_ul.high) if self._per_ul else None

    @property
    def detection_limit_per_ul(self) -> float | None:
        """Seeing none excludes only densities above this."""
        saw_nothing = self.outcome in (Outcome.NONE_SEEN, Outcome.TOO_FEW_CELLS)
        return self._per_ul.high if self._per_ul and saw_nothing else None

    @property
    def _percent(self) -> Estimate:
        """The share of red cells that this density would infect, if a parasite may be there."""
        if not (self._per_ul and (self.tally.parasites or self.tally.unsure)):
            return Estimate(0, 0, 0)
        return self._per_ul * (100 / (self.given_red_cells_per_ul or USUAL_RED_CELLS_PER_UL))

    @property
    def warning_percent(self) -> float | None:
        """The highest warning level that the estimate reaches."""
        return max(
            (x for x in self.settings.warn_percent if x <= self._percent.value), default=None
        )

    @property
    def possible_warning_percent(self) -> float | None:
        """A higher one that only the interval reaches. Too many to count may reach the lowest."""
        levels, percent = self.settings.warn_percent, self._percent
        high = max(percent.high, min(levels) * self.too_many)
        return max((x for x in levels if percent.value < x <= high), default=None)


def judge_thick_film(
    tally: ThickTally,
    settings: Settings | None = None,
    white_cells_per_ul: float | None = None,
    red_cells_per_ul: float | None = None,
) -> ThickResult:
    return ThickResult(
        _outcome(tally),
        tally,
        settings or Settings(),
        _per_white_cell(tally),
        tally.target_white_cells,
        tally.too_many,
        tally.is_enough,
        white_cells_per_ul,
        red_cells_per_ul,
    )


def _outcome(tally: ThickTally) -> Outcome:
    """Never "suspected": the model has not been tested on a film that is free of parasites."""
    if tally.is_confirmed:
        return Outcome.PARASITES_CONFIRMED
    if tally.looks_left or tally.unsure:
        return Outcome.REVIEW_NEEDED
    if not tally.is_enough:
        return Outcome.TOO_FEW_CELLS
    return Outcome.NONE_SEEN if tally.total else Outcome.REVIEW_NEEDED


def _per_white_cell(tally: ThickTally) -> Estimate | None:
    """Chance in both counts, the review's sampling and the model's slips with white cells.

    They are independent, so their distances from the estimate add as squares, on a log scale.
    """
    total, white = tally.total, tally.white_cells
    if not (total and white) or tally.is_past_counting:
        return None
    (fewest, most), ratio = tally.white.bounds, total.value / white
    found = 1 if tally.by_eye else LEAST_SHARE_FOUND
    floor = tally.overlooked / fewest
    if not ratio:
        high = ratio_interval(math.ceil(total.high), math.ceil(fewest))[1]
        return Estimate(0, 0, max(high / found, floor))
    low, high = ratio_interval(total.value, white)
    down = _combined(ratio / low, total.value / total.low, most / white)
    up = _combined(high / ratio, total.high / total.value, white / fewest)
    return Estimate(ratio, ratio / down, max(ratio * up / found, floor))


def _combined(*factors: float) -> float:
    return math.exp(math.hypot(*(math.log(max(1, factor)) for factor in factors)))
