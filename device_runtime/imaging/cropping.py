"""Cut each found cell out of its field and set it on black, as NIH's single cells are."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import BLACK
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.outlines import Outlines

_RIM_MARGIN = 1.02  # Rings often sit on the very rim of a cell.
_SUBPIXEL_BITS = 4
_BATCH = 64


def cut_cells(view: LitView, outlines: Outlines) -> list[Array]:
    """RGB uint8 pictures at the field's resolution. Only what is outside a cell is pure black."""
    height, width = view.pixels.shape[:2]
    widened = Outlines(outlines.centres, outlines.rays * _RIM_MARGIN)
    boxes = widened.boxes(width, height)
    lit = None if view.is_all_lit else view.mask((width, height))
    # numpy compares with a row far faster than with a number.
    lifted = np.maximum(view.pixels, np.full((width, 3), BLACK + 1, np.uint8))
    cells = []
    for start in range(0, len(boxes), _BATCH):
        batch = np.arange(len(boxes))[start : start + _BATCH]
        masks = _masks(widened[batch], boxes[batch])
        for (x, y, w, h), mask in zip(boxes[batch].tolist(), masks, strict=True):
            box = np.s_[y : y + h, x : x + w]
            if lit is not None:
                mask &= lit[box]
            cells.append(cv2.copyTo(lifted[box], mask))
    return cells


def _masks(outlines: Outlines, boxes: Array) -> list[Array]:
    """Drawn on one sheet, one below the other: each call to OpenCV makes threads change places."""
    # The tiles are larger than the boxes, which the picture's edge may have cut.
    tile = 2 * int(outlines.rays.max()) + 6
    origins = outlines.centres.astype(int) - tile // 2
    on_sheet = np.outer(np.arange(len(boxes)), (0, tile))
    polygons = (outlines.corners() + (on_sheet - origins - 0.5)[:, None]) * 2**_SUBPIXEL_BITS
    sheet = np.zeros((len(boxes) * tile, tile), np.uint8)
    cv2.fillPoly(sheet, list(np.rint(polygons).astype(np.int32)), 255, shift=_SUBPIXEL_BITS)
    places = (boxes[:, :2] - origins).clip(0, tile - boxes[:, 2:]) + on_sheet
    return [
        sheet[y : y + h, x : x + w] for x, y, w, h in np.hstack([places, boxes[:, 2:]]).tolist()
    ]
