"""Divide a thick film by its own background, which is stained and uneven, unlike bare glass."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.resizing import resize

BACKGROUND = 180
"""The level that the background gets. It leaves room for brighter gaps in the film."""
DENSITY_OF_LEVEL = -np.log((np.arange(256, dtype=np.float32) + 6) / np.float32(BACKGROUND + 6))
"""The optical density above the background of each flattened level."""
STAIN_OF_LEVEL = (0.75 * np.arcsinh(DENSITY_OF_LEVEL / 0.12)).clip(-3, 3)
"""What networks see: a faint ring and a black nucleus both keep their detail."""
_BLOCK, _BLOCKS_IN_MEDIAN = 8, 11
_RIM = 5  # The edge of a round view is dim and coloured for a few pixels.


def flattened(view: LitView, zoom: float) -> Array:
    """RGB levels of the view, resized. Whatever is outside it becomes background."""
    height, width = view.pixels.shape[:2]
    size = (max(_BLOCK, round(width * zoom)), max(_BLOCK, round(height * zoom)))
    pixels = view.pixels if size == (width, height) else view.picture.resized(size)
    coarse = (size[0] // _BLOCK, size[1] // _BLOCK)
    blocks = resize(pixels, coarse)
    if view.is_round and (lit := cv2.erode(view.mask(coarse), np.ones((3, 3)))).any():
        blocks[lit == 0] = np.median(blocks[lit > 0], axis=0)
    background = cv2.blur(cv2.medianBlur(blocks, _BLOCKS_IN_MEDIAN), (3, 3)).clip(1)
    levels: Array = cv2.divide(pixels, cv2.resize(background, size), scale=BACKGROUND)
    if view.is_round:
        inside = cv2.erode(view.mask(size), np.ones((2 * _RIM + 1, 2 * _RIM + 1)), borderValue=(0,))
        return cv2.copyTo(levels, inside, np.full_like(levels, BACKGROUND))
    for edge in levels, levels[::-1], levels.swapaxes(0, 1), levels.swapaxes(0, 1)[::-1]:
        for line in edge[:_RIM]:  # The last of a black bar.
            if line[::8, 1].mean() > 0.75 * BACKGROUND:
                break
            line[:] = BACKGROUND
    return levels


def levels_of(density: Array) -> Array:
    """The flattened levels that have those densities above the background."""
    return np.rint((BACKGROUND + 6) * np.exp(-density) - 6).clip(0, 255).astype(np.uint8)


def padded_stain(levels: Array, grain: int, table: Array = STAIN_OF_LEVEL) -> Array:
    """A network's input, with background added below and to the right to multiples of `grain`."""
    below, right = (-side % grain for side in levels.shape[:2])
    padded = cv2.copyMakeBorder(
        levels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=3 * (BACKGROUND,)
    )
    return cv2.LUT(padded, table)
