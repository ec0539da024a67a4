"""Find a slim overlap between two fields that were not turned, by sliding one over the other.

A strip one or two cells wide has too few patches for `registration`. But a stage only shifts the
slide, so each pair of landmarks can vote for a shift.
"""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.screening.places import Place, Pose
from device_runtime.screening.registration import as_rows, evidence_of, nearest_of

_OUTERMOST = 100
_BIN = 0.15
_FAVOURITES = 2
_UNMOVED = 1  # Dust in the optics votes for no shift. `registration` finds such overlaps.
_EDGE = 0.3  # A landmark this near to the edge is often missed.
_SAME = 0.2
_BEYOND_CHANCE, _AS_EXPECTED, _CONTRADICTED = 15, 3, -8
_DRIFT = 2


def slid(place: Place, earlier: Place) -> Pose | None:
    """What lays `earlier` on the place, if they share a strip anywhere."""
    scale = earlier.unit / place.unit
    earlier = earlier.moved(Pose(scale))
    shifts = (_outermost(place)[:, None] - _outermost(earlier)).ravel()
    for shift in _favourites(shifts[np.abs(shifts) > _UNMOVED]):
        if _evidence(place, earlier.moved(Pose(1, shift))) >= _BEYOND_CHANCE:
            return Pose(scale, shift)
    return None


def settled(place: Place, earlier: Place, expected: Pose) -> Pose | None:
    """The `expected` pose, corrected by the landmarks. None if those contradict it."""
    laid = earlier.moved(expected)
    mine = place.landmarks[laid.depths(place.landmarks) > -_DRIFT]
    theirs = laid.landmarks[place.depths(laid.landmarks) > -_DRIFT]
    if not (len(mine) and len(theirs)):
        return expected
    shifts = (mine[:: 1 + len(mine) // _OUTERMOST, None] - theirs).ravel()
    for shift in _favourites(shifts[np.abs(shifts) < _DRIFT]):
        if _evidence(place, laid.moved(Pose(1, shift))) >= _AS_EXPECTED:
            return Pose(1, shift).after(expected)
    return None if _evidence(place, laid) < _CONTRADICTED else expected


def _outermost(place: Place) -> Array:
    return place.landmarks[np.argsort(place.depths(place.landmarks))[:_OUTERMOST]]


def _favourites(shifts: Array) -> list[complex]:
    """Those with most votes, above what chance gives to their neighbours."""
    if len(shifts) < 2:
        return []
    points = as_rows(shifts)
    corner = complex(points[:, 0].min(), points[:, 1].min())
    x, y = (as_rows(shifts - corner) / _BIN).astype(int).T
    width, height = x.max() + 2, y.max() + 2
    votes = np.bincount(y * width + x, minlength=width * height).reshape(height, width)
    near = cv2.boxFilter(votes.astype(np.float32), -1, (2, 2), normalize=False, anchor=(0, 0))
    usual = cv2.blur(near, (11, 11))
    surprise, found = (near - usual) / cv2.sqrt(usual + 1), []
    for _ in range(_FAVOURITES):
        column, row = cv2.minMaxLoc(surprise)[3]
        surprise[max(0, row - 2) : row + 3, max(0, column - 2) : column + 3] = 0
        middle = corner + complex(column + 1, row + 1) * _BIN
        if len(voters := as_rows(shifts[np.abs(shifts - middle) < 1.5 * _BIN])):
            found.append(complex(*np.sort(voters, axis=0)[len(voters) // 2]))
    return found


def _evidence(place: Place, laid: Place) -> float:
    depths = laid.depths(place.landmarks)
    if not (near := depths > -_SAME).any():
        return 0
    gaps, _ = nearest_of(place.landmarks[near], laid.landmarks)
    return evidence_of(gaps[(gaps < _SAME) | (depths[near] > _EDGE)], free=1)
