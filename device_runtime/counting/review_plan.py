"""Which cells the operator judges next, and when that is enough."""

from dataclasses import dataclass, field

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.ranking import OPENING, OPENING_BANDS
from device_runtime.counting.review import Review
from device_runtime.counting.verdicts import Verdict

PAGE_CELLS = 24
MAX_LOOKS = 240
_KEPT_FOR_SECOND_LOOKS = 8
_LOOKS_FOR_THE_ESTIMATE = 190
"""The looks after these go where they most lower the interval's upper end."""
_NARROW_SHARE_OF_ESTIMATE, _NARROW_CELLS = 0.4, 15
_DOUBTED_WEIGHT, _DOUBTED_BAND_SHARE = 0.06, 0.25


@dataclass(frozen=True)
class Page:
    """Cell numbers, in order of rank.

    `again` are parasites that weigh enough to deserve a second look. `carried` join the sample
    unshown, as they have a verdict already.
    """

    first: list[int] = field(default_factory=list)
    again: list[int] = field(default_factory=list)
    carried: list[int] = field(default_factory=list)


def looks_left(review: Review) -> int:
    """The most cells that remain to be judged if nothing new is found. 0 once it is complete."""
    if _wants_a_sample(review):
        return max(_opening_left(review), MAX_LOOKS - _looks(review))
    return _opening_left(review) + len(_doubted(review))


def next_page(review: Review, *, further: bool = False) -> Page:
    """Empty when the review is complete, unless the operator chooses to go `further`."""
    cells = review.ranking.cells
    if _opening_left(review):
        opening = np.setdiff1d(np.arange(min(OPENING, len(cells))), review.ranks[review.judged])
        return Page(cells[opening[:PAGE_CELLS]].tolist())
    again = _doubted(review)[:PAGE_CELLS]
    room = PAGE_CELLS - len(again)
    if not further:
        budget = MAX_LOOKS - _KEPT_FOR_SECOND_LOOKS - _looks(review) - len(again)
        room = min(room, budget) if _wants_a_sample(review) else 0
    first, carried = _draw(review, room) if room > 0 else ([], [])
    return Page(*(cells[sorted(ranks)].tolist() for ranks in (first, again, carried)))


def _opening_left(review: Review) -> int:
    return int(review.unjudged[:OPENING_BANDS].sum())


def _looks(review: Review) -> int:
    """Looks that have dropped out of the sample are made up for, beyond those that still count."""
    looks = np.array([answer.looks for answer in review.answers], int)
    lost = min(looks[~review.sampled].sum(), review.lost_looks_counted)
    return int(looks[review.sampled].sum() + lost)


def _found(review: Review) -> bool:
    return any(verdict.confirms for verdict in review.counts)


def _wants_a_sample(review: Review) -> bool:
    if not _found(review) or not review.unjudged.any():
        return False
    if _looks(review) >= MAX_LOOKS - _KEPT_FOR_SECOND_LOOKS:
        return False
    if _opening_left(review):
        return True
    low, high = review.total_range
    # The estimate lies in the range, so a range too wide for its own top needs no estimate.
    return _is_wide(high - low, high) or _is_wide(high - low, review.total)


def _is_wide(width: float, total: float) -> bool:
    return width > max(_NARROW_SHARE_OF_ESTIMATE * total, _NARROW_CELLS)


def _doubted(review: Review) -> list[int]:
    """The ranks of parasites, seen once among mostly clean cells, that stand for much of the total.

    One slip of the finger there would move the result, so they are shown again. Heaviest first.
    """
    once = np.array([answer.looks == 1 for answer in review.answers], bool)
    chosen = np.flatnonzero(once & review.parasites & review.sampled)
    if _opening_left(review) or not len(chosen):
        return []
    bands = review.bands[chosen]
    weights = review.sizes[bands] / review.sample_sizes[bands]
    rare = review.sharp_shares.mean(axis=1)[bands] < _DOUBTED_BAND_SHARE
    doubted = rare & (weights >= _DOUBTED_WEIGHT * review.total)
    heaviest = chosen[doubted][np.argsort(-weights[doubted], kind="stable")]
    return review.ranks[heaviest[: max(0, MAX_LOOKS - _looks(review))]].tolist()


def _draw(review: Review, count: int) -> tuple[list[int], list[int]]:
    """The ranks of `count` unjudged cells, and of the judged ones that come up on the way."""
    judged = set(review.ranks[review.judged].tolist())
    drawn = set(review.ranks[review.drawn & review.judged].tolist())
    first: list[int] = []
    carried: list[int] = []
    for band, wanted in enumerate(_allot(review, count).tolist()):
        queue = iter(review.ranking.queue(band)[: wanted + len(judged)].tolist() if wanted else [])
        while wanted:
            if (rank := next(queue)) not in judged:
                first.append(rank)
                wanted -= 1
            elif rank not in drawn:
                carried.append(rank)
    return first, carried


def _allot(review: Review, count: int) -> Array:
    """Cells for each band, given one by one where a verdict would most narrow the total."""
    unjudged = review.unjudged.astype(float)
    if not review.counts[Verdict.PARASITE]:
        # There is no total to narrow yet, and the first parasite is likeliest near the top.
        return np.diff(np.minimum(np.cumsum(review.unjudged), count), prepend=0)
    late = _looks(review) >= _LOOKS_FOR_THE_ESTIMATE
    shares = review.poor_shares if late else review.sharp_shares
    covariance, chance = np.cov(shares), (shares * (1 - shares)).mean(axis=1)
    for _ in range(min(count, int(unjudged.sum()))):
        variance = covariance.diagonal() + chance
        gain = (covariance @ unjudged + chance) ** 2 / variance
        band = np.where(unjudged > 0, gain, -1).argmax()
        covariance = covariance - np.outer(covariance[band], covariance[band]) / variance[band]
        unjudged[band] -= 1
    return review.unjudged - unjudged.astype(int)
