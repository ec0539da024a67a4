"""Which cells are worth more than one view: turned, or sharpened. Each view costs as much."""

from collections.abc import Callable

import numpy as np

from device_runtime.array_types import Array
from device_runtime.model.cell_classes import parasite_scores
from device_runtime.model.clutter import discounted
from device_runtime.model.head import Head

SUSPICIOUS = 0.2
"""From this score, a cell is worth a second thought, though it may be far from a flag."""
_FURTHER_TURNS = (((2,), SUSPICIOUS, 0.995), ((1, 3), 0.93, 0.989))
"""Quarter turns in which a close-up is seen too, while its score lies between those two."""
_MAY_BE_BLURRED = (SUSPICIOUS, 0.985)
_TOO_CLUTTERED = 1  # The discount from which a field is not sharpened.
_LEAST_SHARPENING = 0.3


def turned_while_in_doubt(
    inputs: Array, extract: Callable[[Array], Array], head: Head, discount: float
) -> tuple[Array, Array]:
    """Each cell's features, as the mean of its views, and the head's outputs for those."""
    features = extract(inputs)
    outputs = head(features)
    doubtful, views = np.arange(len(inputs)), 1
    for turns, low, high in _FURTHER_TURNS:
        if not len(doubtful := doubtful[_within(outputs[doubtful], discount, low, high)]):
            break
        more = sum(extract(np.rot90(inputs[doubtful], turn, (1, 2))) for turn in turns)
        features[doubtful] = (views * features[doubtful] + more) / (views + len(turns))
        views += len(turns)
        outputs[doubtful] = head(features[doubtful])
    return features, outputs


def sharpening_for(wanted: float, discount: float) -> float:
    """Less than the field's focus calls for where there is clutter, which would pass for rings."""
    sharpening = wanted * (1 - discount / _TOO_CLUTTERED)
    return sharpening if sharpening > _LEAST_SHARPENING else 0


def may_be_blurred(outputs: Array, discount: float) -> Array:
    """The rows of a head's outputs that sharpening could lift to a flag."""
    return _within(outputs, discount, *_MAY_BE_BLURRED)


def _within(outputs: Array, discount: float, low: float, high: float) -> Array:
    scores = discounted(parasite_scores(outputs), discount)
    return np.flatnonzero((low <= scores) & (scores < high))
