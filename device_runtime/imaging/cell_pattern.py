"""A coarse map of where cells lie, which shows the same in any focus, size or colour channel."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.illumination import LitView

SAME_PLACE = 0.8
"""Patterns of one place have a product above this, and those of separate fields about 0."""
_SIDE, _RIM = 64, 10


def cell_patterns(view: LitView) -> Array:
    """(3, k): one for each colour channel, of unit length unless the channel is blank.

    What separate fields may share is taken out: the lamp's shading, the eyepiece's rim, and the
    weight of a dark white cell that the microscopist has put in the middle.
    """
    density = view.density((_SIDE, _SIDE))
    density = np.minimum(density, np.quantile(density, 0.75, axis=(0, 1)).astype(np.float32))
    detail = cv2.GaussianBlur(density, (0, 0), 0.7) - cv2.GaussianBlur(density, (0, 0), 4)
    patterns = detail[_RIM:-_RIM, _RIM:-_RIM].reshape(-1, 3).T
    patterns = patterns - patterns.mean(axis=1, keepdims=True)
    return patterns / np.linalg.norm(patterns, axis=1, keepdims=True).clip(1e-6)
