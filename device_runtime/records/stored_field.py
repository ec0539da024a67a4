"""A screened field as the records keep it: one JPEG, its cells, and close-ups of its flags."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.outlines import RAYS, Outlines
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

    def mark_row(self, cell: int) -> dict[str, Any]:
        """The columns that a mark takes from its cell."""
        x, y = self.outlines.centres[cell].tolist()
        diameter, score = float(self.outlines.diameters[cell]), float(self.scores[cell])
        return {"cell": cell, "x": x, "y": y, "diameter": diameter, "score": score}


@dataclass(frozen=True)
class StoredField:
    """`boxes` (n, 4) are in the picture as it was given. `close_ups` are the flags', by index."""

    jpeg: bytes
    cells: CellMap
    boxes: Array
    flagged: Array
    close_ups: dict[int, bytes]

    @classmethod
    def of(cls, field: ScreenedField) -> Self:
        pixels = field.view.pixels
        longest = max(pixels.shape[:2]) * _STORED_DIAMETER / np.median(field.outlines.diameters)
        stored = shrink(pixels, min(_MAX_SIDE, int(longest)))
        height, width = stored.shape[:2]
        cells = CellMap(width, height, field.scores, field.outlines.scaled(width / pixels.shape[1]))
        boxes, flags = field.view_boxes, np.flatnonzero(field.flagged).tolist()
        close_ups = {cell: close_up(pixels, boxes[cell]) for cell in flags}
        return cls(encode_jpeg(stored, 88), cells, field.boxes, field.flagged, close_ups)
