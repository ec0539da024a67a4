"""The small dark things that every thick film has: parasites, platelets, nuclei and deposits."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import green_of

_LEAST_DEPTH = 1.5
_SQUARE = 25


@dataclass(frozen=True)
class Specks:
    """`centres` (n, 2), the most distinct first, and how many levels darker than its ground."""

    centres: Array
    depths: Array

    @classmethod
    def of(cls, levels: Array, most: int | None = None) -> Self:
        """Those of a flattened picture."""
        green = cv2.pyrDown(green_of(levels)).astype(np.float32)
        near = cv2.GaussianBlur(green, (5, 5), 1)
        depth = cv2.blur(near, (7, 7)) - near
        peaks = (depth >= cv2.dilate(depth, np.ones((7, 7), np.uint8))) & (depth > _LEAST_DEPTH)
        places = np.argwhere(peaks[1:-1, 1:-1]) + 1
        depths = depth[tuple(places.T)]
        order = np.argsort(-depths, kind="stable")[:most]
        return cls(places[order, ::-1] * 2 + 0.5, depths[order])


def edge_widths(levels: Array, centres: Array, groups: Array) -> Array:
    """How soft the sharper specks of each group (groups, n) of rows in `centres` are.

    That is in pixels, and in the worst of four directions.
    A width is a speck's depth over its steepest slope, which does not depend on the stain.
    """
    rows, members = np.unique(groups, return_inverse=True)
    places = np.rint(centres[rows]).tolist()
    squares = [cv2.getRectSubPix(levels, (_SQUARE, _SQUARE), xy) for xy in places]
    smooth = cv2.GaussianBlur(green_of(np.vstack(squares)).astype(np.float32), (0, 0), 0.8)
    inner = smooth.reshape(-1, _SQUARE, _SQUARE)[:, 3:-3, 3:-3]
    ordered = np.sort(inner.reshape(len(rows), -1))
    depths = ordered[:, int(0.8 * ordered.shape[1])] - ordered[:, 0]
    slopes = [
        np.abs(one - other).max(axis=(1, 2)) / step
        for one, other, step in (
            (inner[:, :, 2:], inner[:, :, :-2], 2),
            (inner[:, 2:], inner[:, :-2], 2),
            (inner[:, 2:, 2:], inner[:, :-2, :-2], 8**0.5),
            (inner[:, 2:, :-2], inner[:, :-2, 2:], 8**0.5),
        )
    ]
    widths = depths / np.maximum(slopes, 0.01)
    return np.quantile(widths[:, members.reshape(groups.shape)], 0.25, axis=2).max(axis=0)
