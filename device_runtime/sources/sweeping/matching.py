"""A quick look at a frame: whether it shows a film, how sharply, and where it lies on another."""

from functools import cached_property
from itertools import pairwise, product

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import green_of
from device_runtime.imaging.previews import shrink

_DETAIL_SIDE, _PATTERN_SIDE = 640, 160
_LEAST_CONTRAST = 0.004
_LEAST_OVERLAP = 0.2
_LEAST_LIKENESS = 0.6
_DARK, _RIM = 30, 9
_WAYS, _LAG = ((1, 0), (0, 1), (1, 1), (1, -1)), 4
_PARTS = 4  # Along each side.
_BEND, _NOISE_IN_A_STEP = np.array([1, -2, 1], np.float32), 0.11


class Glimpse:
    """Of RGB pixels, on either film. It needs no model, and takes a few milliseconds."""

    def __init__(self, pixels: Array) -> None:
        self.size = np.array(pixels.shape[1::-1])
        self._green = shrink(green_of(pixels), _DETAIL_SIDE)
        size = np.rint(self.size * _PATTERN_SIDE / self.size.max()).astype(int).clip(8).tolist()
        small = cv2.resize(self._green, size, interpolation=cv2.INTER_AREA).astype(np.float32)
        # An eyepiece's dark rim is sharp whatever the focus, and stays put when the slide moves.
        bright = (cv2.blur(small, (3, 3)) > max(_DARK, 0.2 * small.max())).astype(np.uint8)
        self.lit = cv2.erode(bright, np.ones((_RIM, _RIM), np.uint8)) > 0
        density = cv2.log(cv2.GaussianBlur(small, (0, 0), 0.7) + 8)
        detail = (density - cv2.blur(density, (7, 7))) * self.lit
        # A quantile, since bare glass has a few specks of dust.
        self._contrast = float(np.quantile(np.abs(detail[self.lit]), 0.9)) if self.lit.any() else 0
        self._pattern = np.clip(detail / max(self._contrast, 1e-6), -1.5, 1.5)

    @property
    def shows_film(self) -> bool:
        return self._contrast >= _LEAST_CONTRAST

    @cached_property
    def span(self) -> Array:
        """The width and height of the field of view, in pixels. An eyepiece's is smaller."""
        lit = np.add(cv2.boundingRect(self.lit.astype(np.uint8))[2:], _RIM - 1)
        return np.minimum(lit / self.lit.shape[::-1], 1) * self.size

    @cached_property
    def sharpness(self) -> float:
        """How much steeper the edges are than a ramp, in the direction where that is least.

        It hardly depends on stain or crowding, so it compares the views of one microscope.
        """
        if not self.shows_film or min(self._green.shape) <= _LAG:
            return 0.0
        ripple = cv2.sepFilter2D(self._green, cv2.CV_32F, _BEND, _BEND)
        noise = _NOISE_IN_A_STEP * cv2.mean(np.abs(ripple), self._lit_in_detail)[0]

        def steepness(x: int, y: int) -> float:
            near = np.sqrt((self._changes(x, y) ** 2 - noise**2).clip(0))
            far = self._changes(_LAG * x, _LAG * y).clip(1e-6)
            # Else one white cell, with its strong and soft rim, would outweigh all the rest.
            weights = 1 / np.maximum(far, np.quantile(far, 0.7))
            rise, height = np.linalg.norm(weights * (near, far), 4, axis=1)
            return float(_LAG * rise / height - 1)

        return max(0, min(steepness(*way) for way in _WAYS))

    @property
    def edges(self) -> float:
        """Their strength. At one place it falls steadily with the distance from focus."""
        return float(np.mean(self._changes(2, 0) + self._changes(0, 2))) if self.shows_film else 0

    def _changes(self, x: int, y: int) -> Array:
        """Between pixels this far apart, in each lit part of the view.

        The fourth power hears a thick film's few edges above its noise.
        """
        here, there = _shared(self._green.shape, x, y)
        change, squares = self._smooth[here] - self._smooth[there], np.zeros_like(self._smooth)
        np.multiply(change, change, out=squares[here])
        fourths = [cv2.norm(squares[part], cv2.NORM_L2SQR, lit) / n for part, lit, n in self._parts]
        return np.power(fourths, 0.25)

    @cached_property
    def _parts(self) -> list[tuple[tuple[slice, slice], Array, int]]:
        """Each one's slices, its mask, and how much of it is lit."""
        left, top, width, height = cv2.boundingRect(self._lit_in_detail)
        cuts = np.linspace((top, left), (top + height, left + width), _PARTS + 1, dtype=int)
        rows, columns = ([slice(*ends) for ends in pairwise(side)] for side in cuts.T)
        masks = ((part, self._lit_in_detail[part]) for part in product(rows, columns))
        return [(part, lit, n) for part, lit in masks if (n := int(np.count_nonzero(lit)))]

    @cached_property
    def _smooth(self) -> Array:
        return cv2.GaussianBlur(self._green.astype(np.float32), (3, 3), 0.8)

    @cached_property
    def _lit_in_detail(self) -> Array:
        return cv2.resize(self.lit.astype(np.uint8), self._green.shape[::-1])

    @cached_property
    def _spectrum(self) -> Array:
        """Padded, so that a shift of more than half the view is not taken for its opposite."""
        height, width = self._pattern.shape
        padded = np.zeros([cv2.getOptimalDFTSize(2 * side) for side in (height, width)], np.float32)
        padded[:height, :width] = self._pattern
        return cv2.dft(padded)

    def offset_of(self, other: "Glimpse") -> Array | None:
        """Where the other's top left corner lies, in this one's pixels, if they share a place."""
        if not (self.shows_film and other.shows_film) or self.lit.shape != other.lit.shape:
            return None
        height, width = self.lit.shape
        product = cv2.mulSpectrums(self._spectrum, other._spectrum, 0, conjB=True)
        sums = np.roll(cv2.idft(product, flags=cv2.DFT_REAL_OUTPUT), (height, width), (0, 1))
        sums = sums[: 2 * height, : 2 * width]
        rows, columns = (1 - np.abs(np.arange(-n, n, dtype=np.float32)) / n for n in self.lit.shape)
        overlap = rows[:, None] * columns
        evidence = sums * (overlap >= _LEAST_OVERLAP) / np.sqrt(overlap + 1e-6)
        column, row = cv2.minMaxLoc(evidence)[3]
        x, y = column - width, row - height
        mine, theirs = _shared(self.lit.shape, x, y)
        both = self.lit[mine] & other.lit[theirs]
        a, b = self._pattern[mine][both], other._pattern[theirs][both]
        if len(a) < _LEAST_OVERLAP / 2 * self.lit.sum():
            return None
        if a @ b <= _LEAST_LIKENESS * np.sqrt((a @ a) * (b @ b)):
            return None
        finer = summit(sums[row, column - 1 : column + 2]), summit(sums[row - 1 : row + 2, column])
        return (np.array([x, y]) + finer) * self.size / (width, height)


def _shared(shape: tuple[int, ...], x: int, y: int) -> list[tuple[slice, slice]]:
    """The part of a picture that a copy laid at x, y covers, and the same part of the copy."""
    height, width = shape
    return [
        np.s_[max(0, down) : height + min(0, down), max(0, right) : width + min(0, right)]
        for right, down in ((x, y), (-x, -y))
    ]


def summit(values: Array) -> float:
    """Where a parabola through three evenly spaced values peaks, in spaces from the middle one."""
    before, middle, after = map(float, values)
    bend = before - 2 * middle + after
    return float(np.clip((before - after) / (2 * bend), -1, 1)) if bend < 0 else 0.0
