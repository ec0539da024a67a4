"""Cut each found cell out of its field and set it on black, as NIH's single cells are."""

import cv2
import numpy as np

from device_runtime.arrays import Array
from device_runtime.illumination import LitView
from device_runtime.outlines import Outlines
from device_runtime.preprocessing import BLACK

_RIM_MARGIN = 1.02  # Rings often sit on the very rim of a cell.
_SUBPIXEL_BITS = 4


def cut_cells(view: LitView, outlines: Outlines) -> list[Array]:
    """RGB uint8 pictures at the field's resolution. Only what is outside a cell is pure black."""
    height, width = view.pixels.shape[:2]
    widened = Outlines(outlines.centres, outlines.rays * _RIM_MARGIN)
    boxes = widened.boxes(width, height)
    corners = widened.corners() - boxes[:, None, :2] - 0.5
    polygons = np.rint(corners * 2**_SUBPIXEL_BITS).astype(np.int32)
    lit = view.mask((width, height))
    # OpenCV compares with an array far faster than with a number.
    darkest = np.full((*boxes[:, :1:-1].max(axis=0, initial=0), 3), BLACK + 1, np.uint8)
    cells = []
    for (x, y, w, h), polygon in zip(boxes.tolist(), polygons, strict=True):
        mask = cv2.fillPoly(np.zeros((h, w), np.uint8), [polygon], 255, shift=_SUBPIXEL_BITS)
        patch = cv2.max(view.pixels[y : y + h, x : x + w], darkest[:h, :w])
        cells.append(cv2.copyTo(patch, mask & lit[y : y + h, x : x + w]))
    return cells
