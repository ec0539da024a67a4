"""The focus meter."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.films import Film
from device_runtime.imaging.density import green_of
from device_runtime.imaging.previews import shrink

_STRONG = {Film.THIN: 0.98, Film.THICK: 0.998}
"""Quantiles of steepness. A thick film has few edges, and the rest of it is noise."""


def focus_level(pixels: Array, film: Film = Film.THIN) -> float:
    """From 0 to 1: how much steeper the strong edges are than when blurred on purpose."""
    green: Array = shrink(green_of(pixels), 640).astype(np.float32)
    green = cv2.GaussianBlur(green, (0, 0), 0.8)
    # The dark rim of a round field of view is sharp whatever the focus on the film.
    lit = cv2.erode((green > 0.15 * green.max()).astype(np.uint8), np.ones((15, 15), np.uint8)) > 0
    if not lit.any():
        return 0.0
    sharp, soft = (
        np.quantile(
            cv2.magnitude(cv2.Sobel(one, -1, 1, 0), cv2.Sobel(one, -1, 0, 1))[lit][::7],
            _STRONG[film],
        )
        for one in (green, cv2.GaussianBlur(green, (0, 0), 3))
    )
    return float(np.clip((1 - (soft + 4) / (sharp + 4)) / 0.65, 0, 1))
