"""How far two readers agree, on cells or on whole slides."""

from collections import Counter
from collections.abc import Iterable
from typing import Self

from msgspec import Struct
from msgspec.structs import astuple

from device_runtime.counting.thin_film import Outcome
from device_runtime.counting.verdicts import Verdict


def found_in_cell(verdict: Verdict) -> bool | None:
    return None if verdict == Verdict.UNSURE else verdict.confirms


def found_on_slide(outcome: Outcome) -> bool | None:
    """None where the reader left the question open."""
    if outcome in (Outcome.NONE_SEEN, Outcome.TOO_FEW_CELLS):
        return False
    return True if outcome == Outcome.PARASITES_CONFIRMED else None


class Agreement(Struct, frozen=True):
    """Who saw a parasite. `undecided` are those on which either reader was unsure."""

    both: int = 0
    neither: int = 0
    first_only: int = 0
    second_only: int = 0
    undecided: int = 0

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool | None, bool | None]]) -> Self:
        counts = Counter(pairs)
        decided = counts[True, True], counts[False, False], counts[True, False], counts[False, True]
        return cls(*decided, counts.total() - sum(decided))

    def __add__(self, other: Self) -> "Agreement":
        return Agreement(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))

    @property
    def agreed(self) -> int:
        return self.both + self.neither

    @property
    def total(self) -> int:
        return self.agreed + self.first_only + self.second_only + self.undecided

    @property
    def kappa(self) -> float | None:
        """Cohen's, over the decided pairs. None if both readers always said one same thing."""
        first, second = self.both + self.first_only, self.both + self.second_only
        decided = self.total - self.undecided
        by_chance = first * (decided - second) + second * (decided - first)
        return 1 - decided * (decided - self.agreed) / by_chance if by_chance else None
