"""The two blood films that a sample is read on, and how the work on each differs."""

from collections.abc import Callable
from enum import StrEnum, auto
from typing import NamedTuple

from device_runtime.counting.ranking import OPENING
from device_runtime.counting.reviewing.review import Review
from device_runtime.counting.thick_film import ThickResult, ThickTally, WhiteCount
from device_runtime.counting.thin_film import SlideResult, Tally

Result = SlideResult | ThickResult


class Film(StrEnum):
    THIN = auto()
    THICK = auto()


class Facts(NamedTuple):
    tally: Callable[[Review, float, WhiteCount, bool], Tally | ThickTally]  # As `ThickTally.of`.
    shown_cells: tuple[int, int]  # The least and the most that a report shows.
    lost_looks: int = 0  # As `Review` takes them.
    unused_settings: tuple[str, ...] = ()
    blank_columns: tuple[str, ...] = ()  # Of the register.


FACTS = {
    Film.THIN: Facts(lambda review, *_: Tally.of(review), shown_cells=(OPENING, 300)),
    Film.THICK: Facts(
        ThickTally.of,
        shown_cells=(2 * OPENING, 2 * OPENING),
        lost_looks=48,  # More fields in the middle of a review must not double its length.
        unused_settings=("target_cells",),
        blank_columns=("cells", "flagged"),  # A sum of these columns is one of red cells.
    ),
}
