"""What an 8-bit level means: how much stain lies there, or that no cell does."""

import cv2
import numpy as np

from device_runtime.array_types import Array

BLACK = 8
"""The highest level that counts as outside a cell."""


def green_of(pixels: Array) -> Array:
    """The channel that every dye absorbs. `extractChannel` takes several times as long."""
    return cv2.split(pixels)[1]


def density_of(levels: Array) -> Array:
    """The offset keeps noise in dark pixels small."""
    return -np.log((levels + 8) / 263)


def levels_of(density: Array) -> Array:
    """The levels that have those densities, unrounded."""
    return 263 * np.exp(-density) - 8


OPTICAL_DENSITY = density_of(np.arange(256, dtype=np.float32))
"""That of each 8-bit level."""
