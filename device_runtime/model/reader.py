"""The one way from a view to its objects. A bundle chooses the reader that suits its model."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.outlines import Outlines

Stopwatch = Callable[[str], AbstractContextManager[object]]
"""Given a stage's name, returns the context in which that stage runs."""


class TooCoarseError(Exception):
    """Raised for a view that was reduced too far, and should be given again in more detail."""


@dataclass(frozen=True)
class Circumstances:
    """What a reader is told beside the view."""

    reduction: int = 1  # How many of the picture's pixels lie along one of the view's.
    diameter: float | None = None  # As an earlier field of the slide gave it, in the view's pixels.
    stopwatch: Stopwatch = nullcontext
    threads: int = 1


@dataclass(frozen=True, kw_only=True)
class Findings:
    """A view's objects, in its pixels: a thin film's cells, or a thick film's candidates.

    Boxes are x, y, width, height. A reader that knows no shapes gives `Outlines.discs`.
    """

    outlines: Outlines
    view_boxes: Array
    scores: Array
    classes: Array  # (n, k) by the bundle's classes. k is 0 if it tells none apart.
    diameter: float  # Of a typical cell of the kind by which this film's blood is measured.
    by_white_cells: bool = False  # Those measure the blood, and the objects are few.
    white_view_boxes: Array = field(default_factory=lambda: np.empty((0, 4), int))
    specks: Array = field(default_factory=lambda: np.empty((0, 2)))  # To know the place by.
    crowded: bool = False  # Likely parasites may have been left off the end of a full list.


@dataclass(frozen=True)
class Recalled:
    """Objects as the close look's head sees them. `CellTable` describes the columns."""

    features: Array
    settled: Array
    discount: float = 0

    def at(self, rows: Array, seen: Array) -> "Recalled":
        """What is no longer `seen` ranks last under any head."""
        settled = np.where(seen, self.settled[rows], 0)
        return Recalled(self.features[rows] * seen[:, None], settled, self.discount)


class Reader(Protocol):
    @property
    def working_pixels(self) -> int:
        """A larger picture is first given at a reduced size."""

    def look(self, view: LitView, given: Circumstances) -> Findings:
        """Raises `FieldRejectedError` if a parasite could go unseen there, or `TooCoarseError`."""

    def recall(self, view: LitView, boxes: Array, diameter: float) -> Recalled:
        """What now lies in `boxes`, which any bundle may have found. No view is rejected."""


def box_centres(boxes: Array) -> Array:
    return boxes[:, :2] + boxes[:, 2:] / 2


def nearest_to(boxes: Array, centres: Array, least_reach: float = 0) -> tuple[Array, Array]:
    """For each box, the row of the nearest of `centres`, and whether that lies on it."""
    gaps = np.linalg.norm(box_centres(boxes)[:, None] - centres, axis=2)
    return gaps.argmin(axis=1), gaps.min(axis=1) <= (boxes[:, 2:].max(axis=1) / 2).clip(least_reach)
