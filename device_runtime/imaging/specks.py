"""The small dark things that every thick film has: parasites, platelets, nuclei and deposits."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from device_runtime.array_types import Array

_LEAST_DEPTH = 1.5
_SQUARE = 25


@dataclass(frozen=True)
class Specks:
    """`centres` (n, 2), the most distinct first, and how many levels darker than its ground."""

    centres: Array
    depths: Array

    @classmethod
    def of(cls, levels: Array, most: int) -> Self:
        """Those of a flattened picture."""
        green = cv2.pyrDown(cv2.extractChannel(levels, 1)).astype(np.float32)
        near = cv2.GaussianBlur(green, (5, 5), 1)
        depth = cv2.blur(near, (7, 7)) - near
        peaks = (depth >= cv2.dilate(depth, np.ones((7, 7), np.uint8))) & (depth > _LEAST_DEPTH)
        places = np.argwhere(peaks[1:-1, 1:-1]) + 1
        depths = depth[tuple(places.T)]
        order = np.argsort(-depths, kind="stable")[:most]
        return cls(places[order, ::-1] * 2 + 0.5, depths[order])


def edge_width(levels: Array, centres: Array) -> float:
    """How soft the sharper of these specks are, in pixels, and in the worst of four directions.

    A width is a speck's depth over its steepest slope, which does not depend on the stain.
    """
    green = cv2.extractChannel(levels, 1)
    squares = [cv2.getRectSubPix(green, (_SQUARE, _SQUARE), xy) for xy in np.rint(centres).tolist()]
    smooth = cv2.GaussianBlur(np.vstack(squares).astype(np.float32), (0, 0), 0.8)
    inner = smooth.reshape(-1, _SQUARE, _SQUARE)[:, 3:-3, 3:-3]
    depths = np.quantile(inner, 0.8, axis=(1, 2)) - inner.min(axis=(1, 2))
    slopes = [
        np.abs(one - other).max(axis=(1, 2)) / step
        for one, other, step in (
            (inner[:, :, 2:], inner[:, :, :-2], 2),
            (inner[:, 2:], inner[:, :-2], 2),
            (inner[:, 2:, 2:], inner[:, :-2, :-2], 8**0.5),
            (inner[:, 2:, :-2], inner[:, :-2, 2:], 8**0.5),
        )
    ]
    return float(np.quantile(depths / np.maximum(slopes, 0.01), 0.25, axis=1).max())
