"""Dust in the optics stays where it is in the picture while the slide moves beneath it.

A cell under it may look infected. Its darkest speck then lies where that of other suspects did.
"""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.screening.places import SAME_WHITE_CELL, Place, coinciding

_SPECK, _GROUND = 0.03, 0.35  # Smoothings, in cell diameters.
_SAME_SPOT, _AROUND = 0.05, 0.6  # In a place's units.
_LEAST_OTHERS, _LATEST = 2, 20
_MARK = np.dtype([("pixel", "c8"), ("cell", "i4"), ("field", "i4")])


def darkest_specks(pixels: Array, boxes: Array, diameter: float) -> Array:
    """(n, 2): where each box is most darker than its surroundings."""
    specks, ground = np.empty((len(boxes), 2)), (round(diameter * _GROUND) | 1,) * 2
    for speck, (x, y, width, height) in zip(specks, boxes.tolist(), strict=True):
        green = pixels[y : y + height, x : x + width, 1].astype(np.float32)
        fine, coarse = cv2.GaussianBlur(green, (0, 0), diameter * _SPECK), cv2.blur(green, ground)
        speck[:] = np.add(cv2.minMaxLoc(fine - coarse)[2], (x, y))
    return specks


class Dust:
    def __init__(self) -> None:
        self._marks = np.empty(0, _MARK)
        self._places: dict[int, Place] = {}

    def add(self, field: int, place: Place, cells: Array) -> None:
        new = np.empty(len(place.marks), _MARK)
        new["pixel"], new["cell"] = place.marks * place.unit, cells[place.suspects]
        new["field"], self._places[field] = field, place
        self._marks = np.append(self._marks, new)

    def cells_under(self, place: Place, cells: Array) -> list[int]:
        """The numbers of the cells, here or in earlier fields, that this one shows to be dusty."""
        found: set[int] = set()
        for mark, cell in zip(place.marks, cells[place.suspects].tolist(), strict=True):
            gaps = np.abs(self._marks["pixel"] / place.unit - mark)
            same = self._marks[(gaps < _SAME_SPOT) & (self._marks["cell"] != cell)]
            # A microscopist may put one parasite after another in the middle of the view.
            if len(same) >= max(_LEAST_OTHERS, np.sum(gaps < _AROUND) / 2):
                same = same[-_LATEST:]
                moved = [x for x in same["field"].tolist() if _has_moved(place, self._places[x])]
                others = len(set(same["cell"][np.isin(same["field"], moved)].tolist()))
                if others >= _LEAST_OTHERS:
                    found |= {cell, *same["cell"].tolist()}
        return sorted(found)


def _has_moved(place: Place, earlier: Place) -> bool:
    """A slide that has stood still must not lose its parasites, even if the map has missed that."""
    mine, theirs = place.blood_cells, earlier.blood_cells
    same = coinciding(mine, theirs * earlier.unit / place.unit, SAME_WHITE_CELL / 2)[0]
    return 2 * len(same) < max(len(mine), len(theirs))
