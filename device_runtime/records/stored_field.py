"""A screened field as the records keep it: one JPEG, its cells, and close-ups of its flags."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.outlines import RAYS, Outlines
from device_runtime.imaging.pictures import read_picture
from device_runtime.imaging.previews import close_up, encode_jpeg, shrink
from device_runtime.screening.field import ScreenedField

_STORED_DIAMETER = 72  # Enough to see a ring, and to train on.
_MAX_SIDE = 3000


@dataclass(frozen=True)
class CellMap:
    """The counted cells of a stored picture, in its pixels."""

    width: int
    height: int
    scores: Array
    outlines: Outlines

    def as_row(self) -> dict[str, Any]:
        table = np.column_stack([self.scores, self.outlines.centres, self.outlines.rays])
        return {"width": self.width, "height": self.height, "cells": table.astype("<f4").tobytes()}

    @classmethod
    def from_row(cls, width: int, height: int, cells: bytes) -> Self:
        table = np.frombuffer(cells, "<f4").reshape(-1, 3 + RAYS).astype(float)
        return cls(width, height, table[:, 0], Outlines(table[:, 1:3], table[:, 3:]))

    @property
    def boxes(self) -> Array:
        return self.outlines.boxes(self.width, self.height)

    def cell_at(self, x: float, y: float) -> int | None:
        reach = np.hypot(*(self.outlines.centres - (x, y)).T) / self.outlines.diameters
        return int(reach.argmin()) if reach.min() < 0.6 else None


@dataclass(frozen=True)
class Mark:
    cell: int
    x: float
    y: float
    diameter: float
    score: float | None
    flagged: bool
    jpeg: bytes


@dataclass(frozen=True)
class StoredField:
    jpeg: bytes
    cells: CellMap
    flags: list[Mark]

    @classmethod
    def of(cls, field: ScreenedField) -> Self:
        pixels = field.view.pixels
        longest = max(pixels.shape[:2]) * _STORED_DIAMETER / np.median(field.outlines.diameters)
        stored = shrink(pixels, min(_MAX_SIDE, int(longest)))
        height, width = stored.shape[:2]
        cells = CellMap(width, height, field.scores, field.outlines.scaled(width / pixels.shape[1]))
        boxes = field.view_boxes
        flags = [
            _mark(cells, cell, close_up(pixels, boxes[cell]), flagged=True)
            for cell in np.flatnonzero(field.flagged).tolist()
        ]
        return cls(encode_jpeg(stored, 88), cells, flags)


def _mark(cells: CellMap, cell: int, jpeg: bytes, *, flagged: bool) -> Mark:
    x, y = cells.outlines.centres[cell].tolist()
    diameter, score = float(cells.outlines.diameters[cell]), float(cells.scores[cell])
    return Mark(cell, x, y, diameter, score, flagged, jpeg)


def mark_cell(field_jpeg: bytes, cells: CellMap, cell: int, point: tuple[float, float]) -> Mark:
    """The operator's mark on a counted cell or, with `cell` past the end, at `point`."""
    pixels = read_picture(field_jpeg).pixels
    if cell < len(cells.scores):
        return _mark(cells, cell, close_up(pixels, cells.boxes[cell]), flagged=False)
    size = float(np.median(cells.outlines.diameters))
    box = np.array([point[0] - size / 2, point[1] - size / 2, size, size])
    return Mark(cell, *point, size, None, False, close_up(pixels, box))
