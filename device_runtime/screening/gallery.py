"""The most suspicious cells of a slide, whose close-ups are cut while their field is at hand."""

import heapq
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.census import Census, Sightings


@dataclass(frozen=True)
class ShownCell:
    """A suspicious cell's close-up. Fields and cells are numbered from 1."""

    score: float
    flagged: bool
    field: int
    cell: int
    picture: bytes = b""

    @property
    def order(self) -> tuple[bool, float, int, int]:
        """Sorts as the review's ranking does."""
        return not self.flagged, -float(np.float32(self.score)), self.field, self.cell


class Gallery:
    """Holds the `least` highest cells, and further flags up to `most` in all."""

    def __init__(self, census: Census, least: int, most: int) -> None:
        self.cells: list[ShownCell] = []
        self._census, self._least, self._most = census, least, most
        self._numbers: dict[int, Array] = {}

    def add(self, field: int, seen: Sightings, close_up_of: Callable[[int], bytes]) -> None:
        """The census has just taken this field, which may have taken over some earlier cells."""
        self._numbers[field] = seen.cells
        cells = [
            one
            for one in self.cells
            if self._census.place(self._numbers[one.field][one.cell - 1])[0] != field
        ] + [
            ShownCell(float(seen.scores[index]), bool(seen.flagged[index]), field, index + 1)
            for index in np.flatnonzero(~self._census.repeats(field, seen.cells)).tolist()
        ]
        count = max(self._least, min(self._most, sum(one.flagged for one in cells)))
        self.cells = [
            one if one.picture else replace(one, picture=close_up_of(one.cell - 1))
            for one in heapq.nsmallest(count, cells, key=lambda one: one.order)
        ]
