"""Run a convolutional network over a picture of any size, in bounded memory."""

from collections.abc import Callable, Iterator

import numpy as np

from device_runtime.array_types import Array

MAX_SIDE = 480
GRAIN = 8
"""The network's coarsest stride. The picture's sides are multiples of it."""
_REACH = 40
"""No output depends on pixels further away than this, so tiles give what the whole would."""


def in_tiles(
    network: Callable[[Array], Array], picture: Array, stride: int, max_side: int = MAX_SIDE
) -> Array:
    """Maps (height / stride, width / stride, k) for a `picture` (height, width, channels)."""
    bands = []
    for rows, kept_rows in _spans(picture.shape[0], stride, max_side):
        tiles = [
            network(picture[None, rows, columns])[0, kept_rows, kept_columns]
            for columns, kept_columns in _spans(picture.shape[1], stride, max_side)
        ]
        bands.append(np.hstack(tiles))
    return np.vstack(bands)


def _spans(side: int, stride: int, max_side: int) -> Iterator[tuple[slice, slice]]:
    """Each tile's pixels, and the part of its output to keep. All are alike in size, for speed."""
    between_ends = side - 2 * _REACH
    count = max(1, -(-between_ends // (max_side - 2 * _REACH)))
    step = -(-between_ends // (count * GRAIN)) * GRAIN
    size, done = step + 2 * _REACH, 0
    for number in range(count):
        start = min(number * step, side - size)
        end = side if number == count - 1 else start + size - _REACH
        yield slice(start, start + size), slice((done - start) // stride, (end - start) // stride)
        done = end
