"""Count each place of a thick film once, in whichever fields it is seen.

White cells are too few to recognise a place by, so fields are laid on one another by their specks.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

import cv2
import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.illumination import LitView
from device_runtime.screening.registration import FieldRegister, Overlap, Pattern

LANDMARKS = 90
_UNITS_ACROSS = 10  # Then there is about one landmark to a square unit, as there is one red cell.
_SAME_CANDIDATE, _SAME_WHITE_CELL = 0.15, 0.3
_LEAST_SHARE_NEW = 0.05
_GRID = 96
_MAX_POINTS = 1000


@dataclass(frozen=True, eq=False)
class Place:
    """Where things lie in one field, as complex numbers, in tenths of the view's side."""

    corners: Array
    landmarks: Array
    flags: Array  # The first candidates,
    others: Array  # and the rest.
    white_cells: Array

    @classmethod
    def of(cls, view: LitView, specks: Array, boxes: Array, flags: int, white_boxes: Array) -> Self:
        candidates, white = (some[:, :2] + some[:, 2:] / 2 for some in (boxes, white_boxes))
        corners = view.hull * view.pixels.shape[1::-1]
        unit = np.array([1, 1j]) * _UNITS_ACROSS / view.side
        parts = corners, specks, candidates[:flags], candidates[flags:], white
        return cls(*((points @ unit).astype("<c8") for points in parts))

    @property
    def candidates(self) -> Array:
        return np.concatenate([self.flags, self.others])

    @cached_property
    def pattern(self) -> Pattern:
        corners = _as_rows(self.landmarks) - 0.5
        return Pattern.of(np.hstack([corners, np.ones_like(corners)]))

    def encode(self) -> bytes:
        return msgspec.msgpack.encode([getattr(self, part.name).tobytes() for part in fields(self)])

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Raises `ValueError` if these are not the bytes of a place."""
        try:
            parts = msgspec.msgpack.decode(content, type=tuple[bytes, bytes, bytes, bytes, bytes])
        except msgspec.DecodeError as error:
            raise ValueError(f"not a field's place: {error}") from error
        points = [np.frombuffer(part, "<c8") for part in parts]
        if len(points[0]) < 3 or not all(
            len(some) <= _MAX_POINTS and (np.abs(some) < _MAX_POINTS).all() for some in points
        ):
            raise ValueError("not a field's place: its points are out of range")
        return cls(*points)


@dataclass(frozen=True)
class Identified:
    """A field's candidates and white cells by their numbers on the slide, in two series.

    `new_share` of its area is in no earlier field. One that adds nothing is a `repeat_of` another.
    """

    candidates: Array
    white_cells: Array
    new_share: float
    repeat_of: int | None


class PlaceNumbers:
    """An object's number is the place of its first sighting among all those of its kind."""

    def __init__(self) -> None:
        self._register = FieldRegister()
        self._fields: dict[int, tuple[Place, Identified]] = {}
        self._candidates = self._white_cells = 0

    def identify(self, place: Place) -> Identified:
        """Nothing is remembered until `add`."""
        candidates = self._candidates + np.arange(len(place.candidates))
        white_cells = self._white_cells + np.arange(len(place.white_cells))
        reach = np.abs(place.corners).max()
        whole = _covered(place.corners, reach)
        new, most_shared = whole.copy(), None
        flagged_before = np.zeros(len(place.flags), bool)
        for overlap in reversed(self._register.overlaps(place.pattern)):
            earlier, numbers = self._fields[overlap.field]
            earlier = _laid_on(place, earlier, overlap)
            if not _agree(place, earlier):
                continue
            mine, theirs = _coinciding(place.candidates, earlier.candidates, _SAME_CANDIDATE)
            candidates[mine] = numbers.candidates[theirs]
            mine, theirs = _coinciding(place.white_cells, earlier.white_cells, _SAME_WHITE_CELL)
            white_cells[mine] = numbers.white_cells[theirs]
            flagged_before[_coinciding(place.flags, earlier.flags, _SAME_CANDIDATE)[0]] = True
            new &= ~_covered(earlier.corners, reach)
            most_shared = overlap.field
        share = float(new.sum() / max(1, whole.sum()))
        adds_nothing = share < _LEAST_SHARE_NEW and flagged_before.all()
        return Identified(candidates, white_cells, share, most_shared if adds_nothing else None)

    def add(self, field: int, place: Place, seen: Identified) -> None:
        self._register.add(field, place.pattern)
        self._fields[field] = place, seen
        self._candidates += len(seen.candidates)
        self._white_cells += len(seen.white_cells)


def _as_rows(points: Array) -> Array:
    return np.column_stack([points.real, points.imag])


def _covered(corners: Array, reach: float) -> Array:
    """A coarse mask of the polygon, within a square of that side."""
    points = np.rint(_as_rows(corners) * (8 * _GRID / reach)).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((_GRID, _GRID), np.uint8), points, 1, shift=3) > 0


def _laid_on(place: Place, earlier: Place, overlap: Overlap) -> Place:
    """`earlier`, turned, shifted and perhaps mirrored onto `place`."""
    source, target = earlier.landmarks[overlap.theirs], place.landmarks[overlap.mine]
    fits = []
    for mirror in (np.positive, np.conj):
        terms = np.column_stack([mirror(source), np.ones_like(source)])
        turn, shift = np.linalg.lstsq(terms, target, rcond=None)[0]
        moved = (turn * mirror(getattr(earlier, part.name)) + shift for part in fields(earlier))
        fits.append((np.abs(terms @ (turn, shift) - target).sum(), Place(*moved)))
    return min(fits, key=lambda fit: fit[0])[1]


def _coinciding(mine: Array, theirs: Array, within: float) -> tuple[Array, Array]:
    """The pairs that are each other's nearest."""
    if not (len(mine) and len(theirs)):
        return np.empty(0, int), np.empty(0, int)
    gaps = np.abs(mine[:, None] - theirs)
    nearest = gaps.argmin(axis=1)
    same = (gaps.argmin(axis=0)[nearest] == np.arange(len(mine))) & (gaps.min(axis=1) < within)
    return np.flatnonzero(same), nearest[same]


def _agree(one: Place, other: Place) -> bool:
    """Dust in the optics makes the same specks in every field, but not the same cells."""
    views = (one, other), (other, one)
    white = [_found_again(a.white_cells, b.white_cells, b, _SAME_WHITE_CELL) for a, b in views]
    flags = [_found_again(a.flags, b.candidates, b, _SAME_CANDIDATE) for a, b in views]
    return all(
        len(found) < 2 or found.mean() >= 0.5 for found in map(np.concatenate, (white, flags))
    )


def _found_again(mine: Array, theirs: Array, there: Place, within: float) -> Array:
    """For those of `mine` that lie well inside `there`, whether it has them too."""
    outline = _as_rows(there.corners).astype(np.float32)
    depths = [cv2.pointPolygonTest(outline, xy, True) for xy in _as_rows(mine).tolist()]
    inside = mine[np.greater(depths, within)]
    return np.isin(np.arange(len(inside)), _coinciding(inside, theirs, within)[0])
