"""How sharp a field is, from how wide its cells' rims look.

A rim's width is its height over its steepest slope, in cell diameters. That depends on neither
contrast nor magnification.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import density_of, green_of
from device_runtime.imaging.illumination import LitView, sample_at
from device_runtime.imaging.outlines import RAYS, Outlines, directions
from device_runtime.imaging.quantiles import median, quantile

_CELLS = 64
_DIAMETER = 56
_ACROSS = np.linspace(-0.25, 0.25, 29)
# Averaging along a rim removes noise, and none of its sharpness.
_ALONG = np.array([-0.04, 0, 0.04])
_RING_DETAIL = (0.02, 0.046)  # In diameters. What is finer, in a soft picture, is noise.


@dataclass(frozen=True)
class RimWidths:
    """Thick cells have soft rims even in focus, but no rim can be sharper than the optics."""

    sharpest: float  # The lower quartile of all rims.
    worst_direction: float  # The same in one direction, which catches a moving stage.
    soft_cells: float  # The upper quartile of the cells, which catches a tilted slide.


def rim_widths(view: LitView, cells: Outlines, diameter: float) -> RimWidths:
    cells = cells[np.unique(np.linspace(0, len(cells) - 1, _CELLS).astype(int))]
    height, width = view.pixels.shape[:2]
    zoom = min(1, _DIAMETER / diameter)
    size = round(width * zoom), round(height * zoom)
    green = cv2.resize(green_of(view.picture.at_least(size).pixels), size).astype(np.float32)
    # Points are complex numbers here: (along, across, cells, rays).
    outwards = directions(RAYS) @ (1, 1j)
    rims = (cells.centres @ (1, 1j))[:, None] + cells.rays * outwards
    offsets = diameter * (_ACROSS + 1j * _ALONG[:, None])[..., None, None] * outwards
    places = (zoom * rims).astype(np.complex64) + (zoom * offsets).astype(np.complex64)
    points = places.view(np.float32).reshape(-1, rims.size, 2)
    profiles = density_of(sample_at(green, points).reshape(places.shape).mean(axis=0))

    middle = len(_ACROSS) // 2
    heights = profiles[:middle].max(axis=0) - profiles[middle:].min(axis=0)
    slopes = (profiles[:-2] - profiles[2:]).max(axis=0) / (_ACROSS[2] - _ACROSS[0])
    widths = heights / np.maximum(slopes, 1e-6)
    # A rim that touches a neighbour has no step down to glass, and says nothing about focus.
    free = (heights >= 0.8 * median(heights.ravel())) & (heights > 0)
    if not free.any():
        return RimWidths(np.inf, np.inf, np.inf)
    by_direction = _quantiles(widths.reshape(-1, RAYS // 2).T, free.reshape(-1, RAYS // 2).T, 0.25)
    return RimWidths(
        float(quantile(widths[free], 0.25)),
        float(by_direction.max()),
        float(quantile(_quantiles(widths, free, 0.5), 0.75)),
    )


def sharpened(squares: Array, amount: float, diameter: float) -> Array:
    """Pictures (n, side, side, 3), with details the size of a ring's strengthened by `amount`."""
    levels = squares.astype(np.float32)
    for square in levels:
        fine, coarse = (cv2.GaussianBlur(square, (0, 0), diameter * s) for s in _RING_DETAIL)
        cv2.scaleAdd(fine - coarse, amount, square, square)
    return (levels + np.float32(0.5)).clip(0, 255).astype(np.uint8)


def _quantiles(values: Array, usable: Array, share: float) -> Array:
    """Of the usable values in each row that has some."""
    counts = usable.sum(axis=1)
    rows = np.flatnonzero(counts)
    return np.sort(np.where(usable, values, np.inf))[rows, (share * counts[rows]).astype(int)]
