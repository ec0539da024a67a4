"""Where things lie in one picture, and how one picture is laid on another."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import cv2
import msgspec
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.quantiles import median
from device_runtime.imaging.views import Position
from device_runtime.model.reader import box_centres
from device_runtime.screening.registration import Pattern, as_rows, nearest_of

SPECKS_ACROSS = 10  # Then a thick film has about one landmark to a square unit, as a thin one has.
SAME_WHITE_CELL = 0.3
_SAME_CELL, _SAME_CANDIDATE = 0.4, 0.15
_GRID = 96
_FURTHEST, _MOST_POINTS = 1000, 20_000
_POINTS = "corners", "specks", "flags", "candidates", "white_cells", "marks"


class Pose(NamedTuple):
    """Points are complex numbers. They are perhaps mirrored, then turned and scaled, then moved."""

    turn: complex = 1
    shift: complex = 0
    mirrored: bool = False

    def __call__(self, points: Array) -> Array:
        return self.turn * (np.conj(points) if self.mirrored else points) + self.shift

    def after(self, first: "Pose") -> "Pose":
        turn = self.turn * (first.turn.conjugate() if self.mirrored else first.turn)
        return Pose(turn, complex(self(np.array(first.shift))), self.mirrored != first.mirrored)

    def inverse(self) -> "Pose":
        back = Pose(1 / self.turn, -self.shift / self.turn)
        return Pose(mirrored=self.mirrored).after(back)

    @classmethod
    def fit(cls, source: Array, target: Array) -> "Pose":
        poses = []
        for mirrored in False, True:
            points = np.conj(source) if mirrored else source
            offsets = points - points.mean()
            turn = complex(np.vdot(offsets, target) / np.vdot(offsets, offsets))
            poses.append(cls(turn, complex(target.mean() - turn * points.mean()), mirrored))
        return min(poses, key=lambda pose: np.abs(pose(source) - target).sum())


class _Stored(msgspec.Struct, array_like=True):
    """Version 4 of the records stored the first five, and left the flags out of the candidates."""

    corners: bytes
    specks: bytes
    flags: bytes
    candidates: bytes
    white_cells: bytes
    marks: bytes = b""
    suspects: list[int] = []
    unit: float | None = None
    position: Position | None = None


@dataclass(frozen=True, eq=False)
class Place:
    """Points are complex numbers, from the picture's corner, in steps of `unit` pixels."""

    corners: Array  # Of the part that is counted.
    specks: Array
    flags: Array
    candidates: Array  # All the reader's objects.
    white_cells: Array
    marks: Array  # The darkest speck in each of the `suspects` among the candidates.
    unit: float
    suspects: Array = field(default_factory=lambda: np.empty(0, int))
    position: Position | None = None
    share: float = 1  # Of the field of view, that the corners enclose.

    @classmethod
    def of(cls, unit: float, *pixels: Array) -> Self:
        """From rows of x and y, in the order of the attributes."""
        points = ((part @ np.array([1, 1j]) / unit).astype("<c8") for part in pixels)
        return cls(**dict(zip(_POINTS, points, strict=True)), unit=unit)

    @classmethod
    def of_cells(cls, boxes: Array) -> Self:
        """For a thin film's field that was stored with no place."""
        centres, none = box_centres(boxes), np.empty((0, 2))
        corners = cv2.boxPoints(cv2.minAreaRect(centres.astype(np.float32)))
        return cls.of(typical_size(boxes), corners, none, none, centres, none, none)

    @property
    def landmarks(self) -> Array:
        """A thin film's cells, or a thick film's specks."""
        return self.specks if len(self.specks) else self.candidates

    @property
    def blood_cells(self) -> Array:
        """Those that measure its blood. Unlike specks, they are never dust."""
        return self.white_cells if len(self.specks) else self.candidates

    @property
    def same_within(self) -> float:
        return _SAME_CANDIDATE if len(self.specks) else _SAME_CELL

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern.of(self.landmarks)

    def moved(self, pose: Pose) -> Self:
        points: dict[str, Any] = {name: pose(getattr(self, name)) for name in _POINTS}
        return replace(self, **points)

    def depths(self, points: Array) -> Array:
        """How far inside its corners each point lies. Outside, it is negative."""
        sides = np.roll(self.corners, -1) - self.corners
        inwards = np.sign(np.vdot(self.corners, sides).imag) / np.abs(sides).clip(1e-9)
        across = ((points[:, None] - self.corners) * sides.conj()).imag * inwards
        return across[:, np.abs(sides) > 1e-6].min(axis=1, initial=np.inf)

    def blood_in(self, other: "Place", paired: Array) -> Array:
        """For each of its cells, or else each patch of its area, whether `other` has that too."""
        if not len(self.specks):
            return np.bincount(paired, minlength=len(self.candidates)) > 0
        reach = np.abs(self.corners).max()
        return _covered(other.corners, reach)[_covered(self.corners, reach)]

    def agrees_with(self, other: "Place") -> bool:
        """Dust in the optics makes the same specks in every field, but not the same cells."""
        views = (self, other), (other, self)
        white = [b.has(a.white_cells, b.white_cells, SAME_WHITE_CELL) for a, b in views]
        flags = [b.has(a.flags, b.candidates, self.same_within) for a, b in views]
        return all(
            len(found) < 2 or found.mean() >= 0.5 for found in map(np.concatenate, (white, flags))
        )

    def has(self, points: Array, own: Array, within: float) -> Array:
        """For those `points` that lie well inside it, whether they are among its `own`."""
        inside = points[self.depths(points) > within] if len(points) else points
        return np.bincount(coinciding(inside, own, within)[0], minlength=len(inside)) > 0

    def encode(self) -> bytes:
        points = {name: getattr(self, name).tobytes() for name in _POINTS}
        more = {"suspects": self.suspects.tolist(), "unit": self.unit, "position": self.position}
        return msgspec.msgpack.encode(_Stored(**points, **more))

    @classmethod
    def decode(cls, content: bytes) -> Self:
        """Raises `ValueError` if these are not the bytes of a place."""
        try:
            stored = msgspec.msgpack.decode(content, type=_Stored)
        except msgspec.DecodeError as error:
            raise ValueError(f"not a field's place: {error}") from error
        if stored.unit is None:
            stored.candidates = stored.flags + stored.candidates
        points: dict[str, Any] = {
            name: np.frombuffer(getattr(stored, name), "<c8") for name in _POINTS
        }
        in_range = (
            len(some) <= _MOST_POINTS and (np.abs(some) < _FURTHEST).all()
            for some in points.values()
        )
        if len(points["corners"]) < 3 or not all(in_range):
            raise ValueError("not a field's place: its points are out of range")
        suspects = np.array(stored.suspects, int)
        return cls(**points, unit=stored.unit or 1, suspects=suspects, position=stored.position)


def typical_size(boxes: Array) -> float:
    return float(median(boxes[:, 2:].mean(axis=1))) if len(boxes) else 100


def coinciding(mine: Array, theirs: Array, within: float) -> tuple[Array, Array]:
    """The pairs that are each other's nearest."""
    if not (len(mine) and len(theirs)):
        return np.empty(0, int), np.empty(0, int)
    gaps, nearest = nearest_of(mine, theirs)
    same = (nearest_of(theirs, mine)[1][nearest] == np.arange(len(mine))) & (gaps < within)
    return np.flatnonzero(same), nearest[same]


def _covered(corners: Array, reach: float) -> Array:
    """A coarse mask of the polygon, within a square of that side."""
    points = np.rint(as_rows(corners) * (8 * _GRID / reach)).astype(np.int32)
    return cv2.fillConvexPoly(np.zeros((_GRID, _GRID), np.uint8), points, 1, shift=3) > 0
