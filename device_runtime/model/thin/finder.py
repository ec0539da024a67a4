"""Find the red cells of a field at any magnification, with a small convolutional network.

For each 4 × 4 block of pixels the network gives the odds that a red cell is centred there, the
offset to that centre, the logarithms of the cell's rays, and the odds that a parasite lies there.
The finders of format versions 1 and 2 lack the last, and see optical density.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.outlines import RAYS, Outlines
from device_runtime.imaging.quantiles import quantile
from device_runtime.imaging.relative_light import relative_light
from device_runtime.model.network import ODDS_SCALE, Network, paired
from device_runtime.model.tiling import GRAIN, in_tiles

UNSTATED_DIAMETER = 22
"""That of a finder whose bundle names none."""
STRIDE = 4
TEMPERATURE = 2
"""Suspicion is learnt in log-odds divided by this, so that faint marks count."""
SMOOTHING = 3
"""It is averaged over this many blocks each way, which leaves a parasite one peak."""
MIN_CONFIDENCE = 0.35
SURE = 0.5
MAX_OUTSIDE = 0.25
MAX_COVERED = 0.19
MAX_SPAN = 100
"""The widest view that is searched, in cell diameters."""

# Guesses at a view's side in cell diameters, the likeliest first.
_TRIAL_SPANS = tuple(300 / 22 * share for share in (1, 1 / 2, 2, 1 / 4, 4))
_FAMILIAR = (12 / 22, 38 / 22)  # The cells that a finder knows, in its own diameters.
_GLIMPSED_CELLS, _GLIMPSE_TOLERANCE = 12, 0.12
_SAME_CELL = 0.42
_UPPER_QUARTILE = 1.02  # Of the cells' diameters, over that of a typical whole one.
_BAND, _MAX_TILE = 128, 720


@dataclass(frozen=True)
class Suspicion:
    """A map of a parasite's log-odds. A `block`'s width and height are in the view's pixels."""

    odds: Array
    block: Array

    def at(self, points: Array, values: Array) -> Array:
        """From `values`, which has the map's shape, at `points` (n, 2) of the view."""
        last = np.subtract(values.shape[::-1], 1)
        columns, rows = (points / self.block).astype(int).clip(0, last).T
        return values[rows, columns].astype(np.float64)


@dataclass(frozen=True)
class FoundCells:
    """Outlines in the view's pixels, including those of cells that its edge cuts."""

    outlines: Outlines
    confidence: Array
    share_inside: Array
    explained: float  # Sure cells' area over the stained area.
    suspicion: Suspicion | None

    @cached_property
    def diameter(self) -> float:
        """A typical cell's. Where cells overlap, their parts would drag a median down."""
        sure = self.outlines.diameters[self.confidence > SURE]
        return float(quantile(sure, 0.75)) / _UPPER_QUARTILE if len(sure) else 0.0

    @cached_property
    def in_view(self) -> Array:
        """A cut cell's outline is a guess, so it is taken to be no smaller than a typical one."""
        size = (self.outlines.diameters / max(self.diameter, 1)).clip(max=1) ** 2
        return (self.share_inside >= 1 - 1e-9) | (self.share_inside * size >= 1 - MAX_OUTSIDE)

    @property
    def unobscured(self) -> Array:
        """Whether enough of a cell is clear of the edge, and of surer cells, to call it healthy."""
        covered = np.zeros(len(self.outlines))
        rays, diameters = self.outlines.rays, self.outlines.diameters
        for weaker, surer, offsets in rivals(self.outlines, self.confidence, 1.5):
            ray = np.rint(np.angle(offsets) / (2 * np.pi) * RAYS).astype(int)
            depth = (
                rays[weaker, ray % RAYS] + rays[surer, (ray + RAYS // 2) % RAYS] - np.abs(offsets)
            )
            # The lens that two circles share, as a part of one of them.
            np.add.at(covered, weaker, 1.2 * (depth.clip(0) / diameters[weaker]) ** 1.5)
        return covered / MAX_COVERED + (1 - self.share_inside) / MAX_OUTSIDE <= 1


class CellFinder:
    """Fields are resized until their typical cell is `diameter` pixels across."""

    def __init__(self, model: bytes, diameter: int, min_confidence: float = MIN_CONFIDENCE) -> None:
        self.network, self.diameter = Network(model), diameter
        self._scout = Network(model)  # Changing an input's size is slow, so trials get their own.
        self._min_confidence = min_confidence

    def __call__(self, view: LitView, expected: float | None = None) -> FoundCells:
        """Find the cells at the size that suits the network, trying an `expected` one first."""
        if diameter := expected or self._glimpse(view):
            zoom = self._zoom_for(diameter)
            found = self._find_at(self.network, view, zoom)
            if self._is_convincing(found, zoom):
                return self._refitted(view, found, zoom, _GLIMPSE_TOLERANCE)
        return self._search(view)

    def _glimpse(self, view: LitView) -> float | None:
        """The middle of an ordinary field tells its magnification, for a quarter of the work."""
        zoom = _TRIAL_SPANS[0] * self.diameter / view.side
        found = self._find_at(self._scout, view.middle(), zoom)
        enough = (found.confidence > SURE).sum() >= _GLIMPSED_CELLS
        return found.diameter if enough and self._is_convincing(found, zoom) else None

    def _search(self, view: LitView) -> FoundCells:
        """Try the whole view at one size after another."""
        side = view.side
        trials: list[tuple[float, float, FoundCells]] = []
        for span in _TRIAL_SPANS:
            zoom = span * self.diameter / side
            if trials and zoom > 2:
                continue
            found = self._find_at(self._scout, view, zoom)
            merit = found.explained * (1 if self._is_familiar(found, zoom) else 0.3)
            trials.append((merit, zoom, found))
            if self._is_convincing(found, zoom):
                break
        _, zoom, found = max(trials, key=lambda trial: trial[0])
        return self._refitted(view, found, zoom, 0.03)

    def _refitted(self, view: LitView, found: FoundCells, zoom: float, first: float) -> FoundCells:
        """Look again, at most twice, if the cells were further from the network's size than so."""
        for tolerance in (first, 0.15):
            if not found.diameter or view.side / found.diameter > MAX_SPAN:
                break
            if self._misfit(found, zoom) > tolerance:
                zoom = self._zoom_for(found.diameter)
                found = self._find_at(self.network, view, zoom)
        return found

    def _find_at(self, network: Network, view: LitView, zoom: float) -> FoundCells:
        height, width = view.pixels.shape[:2]
        size = (max(STRIDE, round(width * zoom)), max(STRIDE, round(height * zoom)))
        # Bare glass all round gives cells at the edge a centre, and makes the sides even.
        margin = GRAIN
        right, bottom = (margin + -side % margin for side in size)
        margins, stretch = (margin, bottom, margin, right), np.divide((width, height), size)
        if network.output_size > 3 + RAYS:
            levels, table = relative_light(view, size, margins)
            light = cv2.LUT(levels, network.quantised(table))
            maps = in_tiles(lambda tile: network(paired(tile)), light, STRIDE, _MAX_TILE)
            odds = cv2.blur(maps[..., -1] * np.float32(ODDS_SCALE * TEMPERATURE), (SMOOTHING,) * 2)
            rows, columns = (slice(margin // STRIDE, (margin + x) // STRIDE) for x in size[::-1])
            suspicion = Suspicion(odds[rows, columns], STRIDE * stretch)
        else:
            density = cv2.copyMakeBorder(view.density(size), *margins, cv2.BORDER_CONSTANT)
            maps, suspicion = in_tiles(network, density, STRIDE), None
        outlines, confidence = read_peaks(maps, self.diameter, self._min_confidence)
        apart = distinct(outlines, confidence, _SAME_CELL)
        outlines, confidence = outlines[apart], confidence[apart]
        outlines = Outlines(outlines.centres - margin, outlines.rays)
        mask = view.mask(size)
        inside = outlines.share_inside(mask)
        sure_area = (outlines.areas * inside)[confidence > SURE].sum()
        explained = sure_area / max(1, view.stained * cv2.countNonZero(mask))
        outlines = Outlines(outlines.centres * stretch, outlines.rays / zoom)
        return FoundCells(outlines, confidence, inside, explained, suspicion)

    def _is_familiar(self, found: FoundCells, zoom: float) -> bool:
        return _FAMILIAR[0] < found.diameter * zoom / self.diameter < _FAMILIAR[1]

    def _is_convincing(self, found: FoundCells, zoom: float) -> bool:
        return self._is_familiar(found, zoom) and found.explained > 0.5

    def _misfit(self, found: FoundCells, zoom: float) -> float:
        return float(abs(np.log(found.diameter * zoom / self.diameter)))

    def _zoom_for(self, diameter: float) -> float:
        """Steps keep the result the same when a file is saved again in another format."""
        return 2 ** (round(np.log2(self.diameter / diameter) * 8) / 8)


def read_peaks(maps: Array, diameter: int, min_confidence: float) -> tuple[Outlines, Array]:
    """Outlines and confidences at the local maxima of the network's output."""
    odds = np.ascontiguousarray(maps[..., 0]) * ODDS_SCALE
    peaks = odds >= cv2.dilate(odds, np.ones((3, 3), np.uint8))
    rows, columns = np.nonzero(peaks & (odds > np.log(min_confidence / (1 - min_confidence))))
    values = maps[rows, columns].astype(np.float64)
    centres = (np.stack([columns, rows], axis=1) + 0.5 + values[:, 1:3]) * STRIDE
    outlines = Outlines(centres, np.exp(values[:, 3 : 3 + RAYS]) * diameter / 2)
    return outlines, 1 / (1 + np.exp(-odds[rows, columns]))


def distinct(outlines: Outlines, confidence: Array, reach: float) -> Array:
    """Whether each has no surer one within `reach` diameters."""
    keep = np.ones(len(outlines), bool)
    for weaker, _, _ in rivals(outlines, confidence, reach):
        keep[weaker] = False
    return keep


def rivals(
    outlines: Outlines, confidence: Array, reach: float
) -> Iterator[tuple[Array, Array, Array]]:
    """Pairs of cells within `reach` diameters: the less sure, the surer, and the way between them.

    Cells are taken a band at a time, to avoid comparing every pair.
    """
    places = (outlines.centres @ np.array([1, 1j])).astype(np.complex64)
    limits = (reach * outlines.diameters).astype(np.float32)
    rank = np.lexsort((outlines.areas, confidence)).argsort()
    downwards = np.argsort(places.imag)
    for start in range(0, len(places), _BAND):
        band = downwards[start : start + _BAND]
        top, bottom = places.imag[band[0]] - limits.max(), places.imag[band[-1]] + limits.max()
        others = np.flatnonzero((top <= places.imag) & (places.imag <= bottom))
        offsets = places[others] - places[band, None]
        near = np.abs(offsets) < np.maximum(limits[others], limits[band, None])
        rows, columns = np.nonzero(near & (rank[others] > rank[band, None]))
        yield band[rows], others[columns], offsets[rows, columns]
