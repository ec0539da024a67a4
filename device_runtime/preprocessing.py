"""Turn a cell on black into an extractor's input. Training and the Pi share this code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from device_runtime.arrays import Array

OPTICAL_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 8) / 263)
"""Optical density of each 8-bit level. The offset keeps noise in dark pixels small."""

# By the cell's median level, then the pixel's.
_COMPRESSED = np.arcsinh((OPTICAL_DENSITY - OPTICAL_DENSITY[:, None]) / 0.08).clip(-3.5, 3.5)
_DIFFERENCE_GAIN = np.array([0.8, 0.8, 0.8, 3])


def unit_rgb(cell: Array, side: int, _difference: Array) -> Array:
    """The paper's input: the picture stretched to a square, with pixels in [0, 1]."""
    return cv2.resize(cell, (side, side), interpolation=cv2.INTER_LINEAR) / np.float32(255)


def square_cell(cell: Array, side: int) -> tuple[Array, Array]:
    """Stretch a cell to a square: its RGB, with no black bleeding in at the rim, and its mask."""
    inside = cv2.compare(cv2.cvtColor(cell, cv2.COLOR_RGB2GRAY), 8, cv2.CMP_GT)  # type: ignore[call-overload]
    shrinking = min(cell.shape[:2]) > 1.5 * side
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    cover = cv2.resize(inside, (side, side), interpolation=method)
    colour = cv2.resize(cell, (side, side), interpolation=method)
    colour = cv2.divide(colour, cv2.cvtColor(cover, cv2.COLOR_GRAY2RGB), scale=255)
    return colour, cv2.compare(cover, 160, cv2.CMP_GT)  # type: ignore[call-overload]


def median_colour(colour: Array, mask: Array) -> Array:
    sample = colour[1::4, 1::4][mask[1::4, 1::4] > 0]
    sample.sort(axis=0)
    return sample[len(sample) // 2] if len(sample) else colour[0, 0]


def excess_density(colour: Array, mask: Array, difference: Array) -> Array:
    """Optical density above the cell's own median, in four channels that are zero outside it.

    The subtraction cancels the lamp, the white balance and the cell's own stain. The inverse
    hyperbolic sine lets a faint ring and a black pigment grain share eight bits. The cell's
    `difference` from its field is then added, which leaves the fourth channel to its size.
    """
    table = np.zeros((4, 256), np.float32)
    table[:3] = _COMPRESSED[median_colour(colour, mask)]
    table += (difference * _DIFFERENCE_GAIN).clip(-1.5, 1.5)[:, None]
    return cv2.copyTo(cv2.LUT(cv2.cvtColor(colour, cv2.COLOR_RGB2RGBA), table.T[:, None]), mask)


def relative_density(cell: Array, side: int, difference: Array) -> Array:
    """The field model's input."""
    return excess_density(*square_cell(cell, side), difference)


METHODS: dict[str, Callable[[Array, int, Array], Array]] = {
    "unit_rgb": unit_rgb,
    "relative_density": relative_density,
}


@dataclass(frozen=True)
class Preprocessing:
    """One of `METHODS` at one size, as a bundle's manifest names it."""

    method: str
    side: int

    def __call__(self, cells: Sequence[Array], differences: Array | None = None) -> Array:
        """RGB uint8 cells on black, of any size, to float32 (n, side, side, channels).

        `differences` come from `comparing.against_field`. A cell with no field differs by nothing.
        """
        if differences is None:
            differences = np.zeros((len(cells), 4))
        pairs = zip(cells, differences, strict=True)
        return np.stack([METHODS[self.method](cell, self.side, one) for cell, one in pairs])
