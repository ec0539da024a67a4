"""Recognise a field that was counted already, by the pattern that its cells make."""

from collections import Counter
from collections.abc import Hashable
from typing import Generic, TypeVar

import numpy as np

from device_runtime.array_types import Array

Name = TypeVar("Name", bound=Hashable)

_MAX_LANDMARKS = 400
_BIN, _BINS = 0.12, 32
_KEYS = _BINS**4
_CANDIDATES = 6
_TOLERANCE = 0.2
_MIN_SHARED = 5


class SeenFields(Generic[Name]):
    """The small constellations of cells in each field of a slide.

    Positions are in cell diameters, so a resized copy is recognised too. A field is a repeat
    when the share `min_shared` of its cells lie on those of one earlier field, moved by at most
    `max_shift`.
    """

    def __init__(self, max_shift: float = np.inf, min_shared: float = 0.3) -> None:
        self._max_shift, self._min_shared = max_shift, min_shared
        self._fields: dict[Name, tuple[Array, Array]] = {}

    def add(self, name: Name, boxes: Array) -> None:
        if len(boxes) >= _MIN_SHARED:
            points = _landmarks(boxes)
            self._fields[name] = points, _constellations(points)

    def forget(self, name: Name) -> None:
        self._fields.pop(name, None)

    def repeated(self, boxes: Array) -> Name | None:
        """The earlier field that shows these cells, if any. `boxes` is (n, 4): x, y, w, h."""
        if len(boxes) < _MIN_SHARED:
            return None
        points = _landmarks(boxes)
        keys = _constellations(points)
        present = np.zeros(_KEYS, bool)
        present[keys] = True
        votes = Counter(
            {
                name: np.count_nonzero(present[known]) / len(known)
                for name, (_, known) in self._fields.items()
            }
        )
        for name, vote in votes.most_common(_CANDIDATES):
            earlier, known = self._fields[name]
            if vote and self._lies_on(points, earlier, *np.nonzero(keys[:, None] == known)):
                return name
        return None

    def _lies_on(self, points: Array, earlier: Array, mine: Array, theirs: Array) -> bool:
        mine, theirs = mine[:_MAX_LANDMARKS], theirs[:_MAX_LANDMARKS]
        shifts = earlier[theirs] - points[mine]
        agree = np.abs(shifts[:, None] - shifts) < 0.6
        best = agree[agree.sum(axis=1).argmax()]
        if best.sum() < 2:
            return False
        # The two fields' estimates of a cell's diameter differ a little, so fit a scale too.
        source, target = points[mine[best]], earlier[theirs[best]]
        scale = np.clip(target.std() / max(source.std(), 1e-9), 0.95, 1.05)
        shift = np.mean(target - scale * source)
        gaps = np.abs((scale * points + shift)[:, None] - earlier).min(axis=1)
        shared = int((gaps < _TOLERANCE).sum())
        enough = max(_MIN_SHARED, self._min_shared * len(points))
        return bool(shared >= enough and abs(shift) <= self._max_shift)


def _landmarks(boxes: Array) -> Array:
    """Centres as complex numbers. A very wide field is known by its middle."""
    centres = (boxes[:, :2] + boxes[:, 2:] / 2) @ np.array([1, 1j])
    middle_first = np.argsort(np.abs(centres - centres.mean()))
    return (centres[middle_first[:_MAX_LANDMARKS]] / np.mean(boxes[:, 2:])).astype(np.complex64)


def _constellations(points: Array) -> Array:
    """For each cell, a number below `_KEYS` for the way to its two nearest neighbours."""
    offsets = points[None] - points[:, None]
    nearest = np.take_along_axis(offsets, np.argsort(np.abs(offsets), axis=1)[:, 1:3], axis=1)
    bins = np.rint(np.hstack([nearest.real, nearest.imag]) / _BIN).astype(np.int64) % _BINS
    return (bins @ _BINS ** np.arange(4)).astype(np.int32)
