"""What an 8-bit level means: how much stain lies there, or that no cell does."""

import numpy as np

from device_runtime.array_types import Array

OPTICAL_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 8) / 263)
"""Optical density of each 8-bit level. The offset keeps noise in dark pixels small."""

BLACK = 8
"""The highest level that counts as outside a cell."""


def levels_of(density: Array) -> Array:
    """The levels that have those densities, unrounded."""
    return 263 * np.exp(-density) - 8
