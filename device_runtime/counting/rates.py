"""A model's measured error rates on whole fields, and how they vary between slides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import msgspec
import numpy as np


@dataclass(frozen=True)
class Rate:
    """`events` in `trials` over some `groups` (slides or runs of fields).

    `spread` is the deviation of the groups' true rates, with counting noise taken out.
    """

    events: int
    trials: int
    groups: int
    spread: float

    def __post_init__(self) -> None:
        if not (0 <= self.events <= self.trials and self.trials > 0 and 0 <= self.spread <= 1):
            raise ValueError(f"{self.events} in {self.trials}, ± {self.spread}, is not a rate")

    @classmethod
    def measure(cls, counts: Sequence[tuple[int, int]]) -> Self:
        """From each group's (events, trials), by the method of moments."""
        events, trials = np.array([count for count in counts if count[1]], float).T
        total = trials.sum()
        mean = events.sum() / total
        scatter = (trials * (events / trials - mean) ** 2).sum()
        excess = max(0, scatter - (len(trials) - 1) * mean * (1 - mean))
        variance = excess / (total - (trials**2).sum() / total) if len(trials) > 1 else 0
        return cls(int(events.sum()), int(total), len(trials), float(np.sqrt(variance)))

    @property
    def mean(self) -> float:
        return self.events / self.trials


@dataclass(frozen=True)
class ErrorRates:
    """A rate is None where it was never measured on whole fields.

    With `across_laboratories`, each group is a laboratory left out of training, so the rates and
    their spread say something about a new microscope. Otherwise they say nothing about one.
    With `calibrated`, the false flags were measured on the microscope in use.
    With `sensitivity_here`, so was the sensitivity, on slides that its operator reviewed.
    """

    false_flags: Rate | None = None
    sensitivity: Rate | None = None
    across_laboratories: bool = False
    calibrated: bool = False
    sensitivity_here: bool = False

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return msgspec.convert(stored, cls)
