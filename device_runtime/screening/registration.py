"""Find where a field overlaps earlier ones, from the pattern that its cells make.

Two neighbouring triangles of cell centres form a patch whose shape survives shifts, turns and
zooms. Patches are looked up by shape, so the work hardly grows with the number of earlier fields.
Each match proposes a way to lay one field on another, and the favourites are tried on every cell.
"""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from device_runtime.array_types import Array

# Lengths are in typical cell diameters, and points are complex numbers.
_SHAPE_BIN, _SIZE_BIN, _BINS = 0.09, 0.25, 32
_MAX_SCALE_ERROR = 0.15
_TURNS, _SHIFT_BIN = 12, 4
_CANDIDATES = 8
_SAME_CELL = 0.4
_ERRORS, _ERROR_SHARES = np.array([0.03, 0.1]), np.array([0.6, 0.25])
"""How far apart two views put a cell's centre, and how often. In the rest, one view misses it."""
_LEAST_EVIDENCE = 12
_PATCH = np.dtype([("key", "i4"), ("field", "i4"), ("middle", "c8"), ("edge", "c8")])


@dataclass(frozen=True)
class Overlap:
    """Cell `mine[i]` of the new field is cell `theirs[i]` of the earlier `field`."""

    field: int
    mine: Array
    theirs: Array


@dataclass(frozen=True)
class Pattern:
    """A field's cell centres (n,), and its patches (m, 4) as four corners."""

    points: Array
    patches: Array

    @classmethod
    def of(cls, points: Array) -> Self:
        """`points` lie about one to a square unit."""
        if len(points) < 4:
            return cls(np.zeros(len(points), np.complex64), np.zeros((0, 4), np.complex64))
        points = (points - points.mean()).astype(np.complex64)
        return cls(points, _patches(points))


class FieldRegister:
    """The patterns of a slide's fields, by field number."""

    def __init__(self) -> None:
        self._fields: dict[int, Array] = {}
        self._latest = -1
        self._keys, self._rows = np.empty(0, np.int32), np.empty(0, np.int32)
        self._patches = np.empty(1024, _PATCH)

    def add(self, number: int, pattern: Pattern) -> None:
        self._fields[number], self._latest = pattern.points, number
        new = _described(pattern.patches, number)
        new = new[np.argsort(new["key"], kind="stable")]
        start, end = len(self._keys), len(self._keys) + len(new)
        if end > len(self._patches):
            self._patches = np.resize(self._patches, end + end // 4)
        self._patches[start:end] = new
        places = np.searchsorted(self._keys, new["key"])
        self._keys = np.insert(self._keys, places, new["key"])
        self._rows = np.insert(self._rows, places, np.arange(start, end))

    def overlaps(self, pattern: Pattern) -> list[Overlap]:
        """Those that share most cells come first."""
        found: dict[int, Overlap] = {}
        least = _LEAST_EVIDENCE + math.log1p(len(pattern.patches))  # Each patch is one more try.
        for field, mirrored, turn, shift in self._proposals(pattern.patches):
            if field not in found:
                points = pattern.points.conj() if mirrored else pattern.points
                if pairs := _pairs(turn * points + shift, self._fields[field], least):
                    found[field] = Overlap(field, *pairs)
        return sorted(found.values(), key=lambda overlap: (-len(overlap.mine), overlap.field))

    def _proposals(self, patches: Array) -> list[tuple[int, bool, complex, complex]]:
        """An earlier field, whether to mirror the new one, and how then to turn and shift it."""
        mirrored = patches[:, [0, 1, 3, 2]].conj()
        ways = [
            side[:, order] for side in (patches, mirrored) for order in ([0, 1, 2, 3], [1, 0, 3, 2])
        ]
        mine = _described(np.concatenate(ways))
        starts, ends = (
            np.searchsorted(self._keys, mine["key"], side) for side in ("left", "right")
        )
        counts = ends - starts
        which = np.repeat(np.arange(len(mine)), counts)
        theirs = self._patches[self._rows[np.arange(len(which)) + (ends - counts.cumsum())[which]]]
        turns = theirs["edge"] / mine["edge"][which]
        fitting = np.abs(np.abs(turns) - 1) < _MAX_SCALE_ERROR
        which, theirs, turns = which[fitting], theirs[fitting], turns[fitting]
        middles, is_mirrored = mine["middle"][which], which >= 2 * len(patches)
        shifts = theirs["middle"] - turns * middles

        ballots = theirs["field"].astype(np.int64) * 2 + is_mirrored
        ballots = (
            ballots * _TURNS + np.rint(np.angle(turns) / math.tau * _TURNS).astype(int) % _TURNS
        )
        for distance in shifts.real, shifts.imag:
            ballots = ballots * _BINS + np.rint(distance / _SHIFT_BIN).astype(int) % _BINS
        names, one_voter, votes = np.unique(ballots, return_index=True, return_counts=True)
        votes += theirs["field"][one_voter] == self._latest  # A slim overlap is likeliest there.
        favourites = np.argsort(-votes, kind="stable")[:_CANDIDATES]
        least_votes = 3 if len(patches) > 30 else 1
        proposals = []
        for name in names[favourites[votes[favourites] >= least_votes]]:
            voters = np.flatnonzero(ballots == name)
            # The voter that best predicts the others is not one that strayed in by chance.
            some = voters[:: 1 + len(voters) // 30]
            misses = turns[some, None] * middles[some] + shifts[some, None] - theirs["middle"][some]
            best = some[np.minimum(np.abs(misses), 1).sum(axis=1).argmin()]
            field = int(theirs["field"][best])
            proposals.append((field, bool(is_mirrored[best]), turns[best], shifts[best]))
        return proposals


def as_rows(points: Array) -> Array:
    return points.astype(np.complex64).view(np.float32).reshape(-1, 2)


def _patches(points: Array) -> Array:
    """For each inner edge of the Delaunay triangles: its ends, and the corners to either side."""
    reach = int(np.abs(points).max()) + 2
    mesh = cv2.Subdiv2D((-reach, -reach, 2 * reach, 2 * reach))
    mesh.insert(as_rows(points).tolist())
    triangles = np.array(mesh.getTriangleList(), np.float32).reshape(-1, 6).view(np.complex64)
    start, end, apex = (np.roll(triangles, -corner, axis=1).ravel() for corner in range(3))
    order = np.argsort(start + end)  # The two triangles on an edge agree on its middle.
    shared = np.flatnonzero(np.diff((start + end)[order]) == 0)
    one, other = order[shared], order[shared + 1]
    patches = np.column_stack([start[one], end[one], apex[one], apex[other]])
    clockwise = ((apex[one] - start[one]) / (end[one] - start[one])).imag < 0
    return np.where(clockwise[:, None], patches[:, [0, 1, 3, 2]], patches)


def _described(patches: Array, field: int = 0) -> Array:
    rows = np.empty(len(patches), _PATCH)
    rows["field"], rows["middle"] = field, (patches[:, 0] + patches[:, 1]) / 2
    rows["edge"] = edges = patches[:, 1] - patches[:, 0]
    apexes = (patches[:, 2:] - rows["middle"][:, None]) / edges[:, None]
    apexes /= np.sqrt(np.abs(apexes).mean(axis=1, keepdims=True) + 0.2)
    shape = [apexes.real / _SHAPE_BIN, apexes.imag / _SHAPE_BIN]
    bins = np.rint(np.column_stack([*shape, np.log(np.abs(edges)) / _SIZE_BIN])).astype(int)
    rows["key"] = (bins % _BINS) @ _BINS ** np.arange(5)
    return rows


def nearest_of(points: Array, others: Array) -> tuple[Array, Array]:
    gaps, nearest = cv2.batchDistance(as_rows(points), as_rows(others), cv2.CV_32F, K=1)
    return gaps.ravel(), nearest.ravel()


def _pairs(points: Array, earlier: Array, least_evidence: float) -> tuple[Array, Array] | None:
    """The cells that coincide once `points` are settled onto `earlier`, if beyond chance."""
    for tolerance in (0.3, 0.3, 0.2, 0.15):
        gaps, nearest = nearest_of(points, earlier)
        if (close := gaps < tolerance).sum() < 4:
            return None
        source, target = points[close], earlier[nearest[close]]
        offsets = source - source.mean()
        turn = np.vdot(offsets, target) / np.vdot(offsets, offsets)
        points = turn * (points - source.mean()) + target.mean()
    gaps, nearest = nearest_of(points, earlier)
    mutual = nearest_of(earlier, points)[1][nearest] == np.arange(len(points))
    same = mutual & (gaps < _SAME_CELL)
    if evidence_of(gaps[same | _within(points, earlier)], free=2) < least_evidence:
        return None
    return np.flatnonzero(same), nearest[same]


def _within(points: Array, others: Array) -> Array:
    """Whether each point lies in the convex hull of the others."""
    hull = cv2.convexHull(as_rows(others)).reshape(-1, 2).view(np.complex64).ravel()
    return ((points[:, None] - hull) * (np.roll(hull, -1) - hull).conj()).imag.min(axis=1) >= 0


def evidence_of(gaps: Array, free: int) -> float:
    """The log of how much likelier these gaps are for one place than for two crowded ones.

    `free` of them could have been made to coincide, and say nothing.
    """
    near = np.exp(-0.5 * (gaps[:, None] / _ERRORS) ** 2) / (2 * np.pi * _ERRORS**2)
    each = np.log(near @ _ERROR_SHARES + 1 - _ERROR_SHARES.sum())
    return float(np.sort(each)[:-free].sum())
