"""Choose the field model's threshold on validation data."""

from collections.abc import Sequence

import numpy as np

from device_runtime.arrays import Array
from toolkit.metrics import ScoredField

MAX_SINGLE_CELL_RATE = 0.004
MAX_FIELD_RATE = 0.001
LOWEST = 0.5


def choose_threshold(uninfected_scores: Array, fields: Sequence[ScoredField]) -> float:
    """The lowest threshold, and so the most sensitive, that keeps both false-flag budgets."""
    in_fields = np.concatenate([[], *(field.false_scores() for field in fields)])
    threshold = max(
        _above(uninfected_scores, MAX_SINGLE_CELL_RATE), _above(in_fields, MAX_FIELD_RATE)
    )
    return float(np.clip(threshold, LOWEST, 1 - 1e-6))


def _above(scores: Array, rate: float) -> float:
    """Halfway between the last false flag that the budget allows and the first that it does not."""
    if not len(scores):
        return 0
    highest_first = np.sort(np.append(scores, 1))[::-1]
    allowed = int(rate * len(scores))
    return float(highest_first[allowed : allowed + 2].mean())
