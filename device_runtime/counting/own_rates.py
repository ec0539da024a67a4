"""A station's error rates from its own reviewed slides, and whether its slides have changed."""

import math
from collections.abc import Sequence
from enum import StrEnum

import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.rates import Rate

MIN_SLIDES, MIN_PARASITES = 5, 50
WINDOW, RECENT = 30, 5
_DEVIATIONS = 3
# The least changes that count, as logarithms of ratios.
_STRENGTH, _HUE, _FLAGS = math.log(1.35), math.log(1.25), math.log(3)
_FEW_FLAGS = 0.001


class SlideMeasures(msgspec.Struct, frozen=True):
    """How a finished slide looked, and how its bundle did there by the operator's verdicts."""

    number: int
    finished_at: str
    bundle_identity: str
    stain: tuple[float, float, float] | None  # A typical cell's RGB density above the glass.
    false_flags: tuple[int, int] | None = None  # Flags and cells, where the review found nothing.
    caught: tuple[float, int] | None = None  # The share of parasites flagged; how many were seen.


class Change(StrEnum):
    STAIN = "stain"
    FLAGS = "flags"


class OwnRates(msgspec.Struct, frozen=True):
    """A rate is None until enough slides speak for it. After a `change`, earlier ones do not."""

    false_flags: Rate | None = None
    sensitivity: Rate | None = None
    change: Change | None = None


def own_rates(slides: Sequence[SlideMeasures], bundle_identity: str) -> OwnRates:
    """`slides` come oldest first."""
    own = [slide for slide in slides if slide.bundle_identity == bundle_identity]
    clean = [slide.false_flags for slide in own if slide.false_flags][-WINDOW:]
    infected = [slide.caught for slide in own if slide.caught][-WINDOW:]
    red, green, blue = np.log(
        np.reshape([slide.stain for slide in slides if slide.stain], (-1, 3)).clip(0.02)
    ).T
    if _moved(green, _STRENGTH) or _moved(red - green, _HUE) or _moved(blue - green, _HUE):
        return OwnRates(change=Change.STAIN)
    if _moved(np.log([flags / cells + _FEW_FLAGS for flags, cells in clean]), _FLAGS):
        return OwnRates(change=Change.FLAGS)
    # A sample's estimate is only as sure as the verdicts that it rests on.
    caught = [(round(share * seen), seen) for share, seen in infected]
    enough = len(caught) >= MIN_SLIDES and sum(seen for _, seen in caught) >= MIN_PARASITES
    return OwnRates(
        Rate.measure(clean) if len(clean) >= MIN_SLIDES else None,
        Rate.measure(caught) if enough else None,
    )


def _moved(values: Array, least: float) -> bool:
    """Whether most of the recent values lie far from the earlier ones. One odd slide does not."""
    earlier, recent = values[-WINDOW:-RECENT], values[-RECENT:]
    if len(earlier) < MIN_SLIDES:
        return False
    usual = np.median(earlier)
    deviation = 1.4826 * np.median(np.abs(earlier - usual))  # As a normal distribution's.
    return bool(abs(np.median(recent) - usual) > max(least, _DEVIATIONS * deviation))
