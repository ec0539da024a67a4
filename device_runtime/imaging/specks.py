"""The small dark things that every thick film has: parasites, platelets, nuclei and deposits."""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from device_runtime.array_types import Array

_LEAST_DEPTH = 1.5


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
