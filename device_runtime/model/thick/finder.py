"""Propose the parasites and white cells of a thick film, with a small convolutional network.

For each 4 × 4 block of pixels the network gives the odds that a parasite is centred there, the
same for a white cell, the offset to that centre, and the logarithm of the object's size.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.flattening import STAIN_OF_LEVEL, padded_stain
from device_runtime.model.network import ODDS_SCALE, Network, paired
from device_runtime.model.thick.rules import ThickRules
from device_runtime.model.thick.scout import Scout
from device_runtime.model.tiling import GRAIN, in_tiles

DIAMETER = 32
"""Fields are resized until their typical white cell is about this many pixels across."""
STRIDE = 4
USUAL_SIZE = 16
PARASITE, WHITE_CELL = 0, 1
_MAX_TILE = 720


@dataclass(frozen=True)
class Spots:
    """`centres` (n, 2) and `sizes` (n,) in pixels, and the finder's log-odds by kind (n, 2)."""

    centres: Array
    sizes: Array
    odds: Array

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, rows: Array | slice) -> Self:
        return type(self)(self.centres[rows], self.sizes[rows], self.odds[rows])

    def boxes(self, zoom: float, width: int, height: int) -> Array:
        """(n, 4) as x, y, width, height within a picture that was resized by `zoom`."""
        half = self.sizes[:, None] / 2
        first = np.rint((self.centres - half) / zoom).clip(0, (width - 1, height - 1))
        last = np.rint((self.centres + half) / zoom).clip(first + 1, (width, height))
        return np.hstack([first, last - first]).astype(int)


class ThickFinder:
    def __init__(self, model: bytes, scout: bytes, rules: ThickRules | None = None) -> None:
        self.network, self.scout, self.rules = Network(model), Scout(scout), rules or ThickRules()

    def __call__(self, levels: Array) -> tuple[Spots, Spots]:
        """What may be parasites, and what may be white cells, in a flattened picture."""
        maps = self.maps(levels)
        return read_spots(maps, PARASITE, self.rules), read_spots(maps, WHITE_CELL, self.rules)

    def maps(self, levels: Array) -> Array:
        stain = padded_stain(levels, GRAIN, self.network.quantised(STAIN_OF_LEVEL))
        return in_tiles(lambda tile: self.network(paired(tile)), stain, STRIDE, _MAX_TILE)


def zoom_for(diameter: float) -> float:
    """Steps keep the result the same when a file is saved again. Resizing costs some sharpness."""
    octaves = np.log2(DIAMETER / diameter)
    return 1.0 if abs(octaves) < 0.3 else 2 ** (round(octaves * 6) / 6)


def read_spots(maps: Array, kind: int, rules: ThickRules) -> Spots:
    """The local maxima of one kind, the likeliest first. There is always a possible parasite."""
    odds = np.ascontiguousarray(maps[..., kind]) * ODDS_SCALE
    least = min(rules.least_odds[kind], odds.max()) if kind == PARASITE else rules.least_odds[kind]
    peaks = (odds >= cv2.dilate(odds, np.ones((3, 3), np.uint8))) & (odds >= least)
    rows, columns = np.nonzero(peaks)
    most = 4 * rules.most_spots if least == rules.least_odds[kind] else 1
    order = np.argsort(-odds[peaks], kind="stable")[:most]
    rows, columns = rows[order], columns[order]
    values = maps[rows, columns].astype(np.float64)
    sizes = USUAL_SIZE * np.exp(values[:, 4])
    centres = (np.column_stack([columns, rows]) + 0.5) * STRIDE + values[:, 2:4] * sizes[
        :, None
    ] / 2
    spots = Spots(centres, sizes, values[:, :2] * ODDS_SCALE)
    return spots[distinct(spots, rules.same_spot[kind])[: rules.most_spots]]


def distinct(spots: Spots, reach: float) -> Array:
    """The rows that lie on no earlier one that is kept."""
    places, free, kept = spots.centres @ np.array([1, 1j]), np.ones(len(spots), bool), []
    for row in range(len(spots)):
        if free[row]:
            kept.append(row)
            free &= np.abs(places - places[row]) > max(STRIDE, reach * spots.sizes[row])
    return np.array(kept, int)
