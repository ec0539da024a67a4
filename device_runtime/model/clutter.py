"""Discount the scores of a field whose ordinary cells already look suspicious.

Dust, drying marks and crenation lie on most cells of a field, and parasites do not. A model meets
new kinds of them in every laboratory, so a flag must stand out from the field's own cells.
"""

import numpy as np

from device_runtime.array_types import Array

MAX_DISCOUNT = 4
_QUANTILE = 0.25  # Still a healthy cell where over half are infected.
_LEAST_CELLS = 6
_NEAR_CERTAIN = 1e-9


def field_clutter(scores: Array) -> float | None:
    """In log-odds, from the first look's `scores` of ordinary cells. None if they are too few."""
    scores = scores[np.isfinite(scores)]
    if len(scores) < _LEAST_CELLS:
        return None
    low = np.quantile(scores, _QUANTILE).clip(_NEAR_CERTAIN, 1 - _NEAR_CERTAIN)
    return float(np.log(low / (1 - low)))


def discounted(scores: Array, discount: float) -> Array:
    """With `discount` taken from their log-odds."""
    return scores / (scores + (1 - scores) * np.exp(discount)) if discount else scores
