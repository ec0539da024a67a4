"""A screened field, and its cells, as pictures for people."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.previews import close_up, encode_jpeg, enlarged, shrink
from device_runtime.screening.field import ScreenedField

_OUTLINE, _FLAG, _WHITE, _SIGHTS = (0, 105, 100), (215, 20, 20), (255, 255, 255), (20, 20, 20)
_LONGEST = 900
_CLOSE_UP_SPAN = 2.5  # In white cells' diameters.


def field_overlay(field: ScreenedField, repeats: Array, white_repeats: Array) -> bytes:
    """JPEG. The cells that measure the blood are outlined, and flags get numbered squares.

    What is among the `repeats` (n,) or `white_repeats` (m,) of another field's is left unmarked.
    """
    picture = shaded(field, shrink(field.view.pixels, _LONGEST))
    zoom = picture.shape[1] / field.view.pixels.shape[1]
    if not field.by_white_cells:
        corners = field.outlines[~repeats & ~field.flagged].scaled(zoom).corners()
        plain = list(np.rint((corners - 0.5) * 8).astype(np.int32))
        cv2.polylines(picture, plain, True, _OUTLINE, 1, cv2.LINE_AA, shift=3)
    else:
        for x, y, width, height in (field.white_view_boxes[~white_repeats] * zoom).tolist():
            centre, radius = (round(x + width / 2), round(y + height / 2)), 0.6 * max(width, height)
            cv2.circle(picture, centre, round(radius) + 2, _OUTLINE, 2, cv2.LINE_AA)
    for index in np.flatnonzero(field.flagged & ~repeats):
        _mark_flag(picture, field.view_boxes[index] * zoom, int(index) + 1)
    return encode_jpeg(picture)


def shaded(field: ScreenedField, picture: Array) -> Array:
    """A `picture` of the field, in which the part that is too blurred to count is darkened."""
    if field.sharp_share == 1:
        return picture
    zoom = picture.shape[1] / field.view.pixels.shape[1]
    corners = np.rint(field.corners * zoom).astype(np.int32)
    mask = cv2.fillConvexPoly(np.zeros(picture.shape[:2], np.uint8), corners, 1)
    # A cell that counts may reach past the outline.
    cv2.polylines(mask, [corners], True, 1, round(field.diameter * zoom))
    return cv2.copyTo(picture, mask, picture // 4)


def _mark_flag(picture: Array, box: Array, number: int) -> None:
    x, y, width, height = np.rint(box).astype(int).tolist()
    for colour, thickness in ((_WHITE, 4), (_FLAG, 2)):
        cv2.rectangle(picture, (x - 4, y - 4), (x + width + 4, y + height + 4), colour, thickness)
    label, corner = str(number), (max(0, x - 5), max(16, y - 6))
    cv2.rectangle(picture, corner, (corner[0] + 11 * len(label) + 4, corner[1] - 16), _FLAG, -1)
    cv2.putText(picture, label, (corner[0] + 2, corner[1] - 3), 0, 0.5, _WHITE, 1, cv2.LINE_AA)


def cell_close_up(field: ScreenedField, index: int) -> bytes:
    white_diameter = field.diameter if field.by_white_cells else 0
    return box_close_up(field.view.pixels, field.view_boxes[index], white_diameter)


def box_close_up(pixels: Array, box: Array, white_diameter: float) -> bytes:
    return thick_close_up(pixels, box, white_diameter) if white_diameter else close_up(pixels, box)


def thick_close_up(pixels: Array, box: Array, diameter: float, side: int = 256) -> bytes:
    """JPEG of a candidate among its surroundings, at one scale for all, and between four ticks."""
    x, y, width, height = map(float, box)
    span = max(_CLOSE_UP_SPAN * diameter, 1.5 * max(width, height))
    picture = enlarged(pixels, (x + width / 2, y + height / 2), span, side)
    clear = min(0.6 * max(width, height) * side / span + side / 16, side / 4)
    for way in np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]):
        ends = np.rint(side / 2 + np.outer((clear, clear + side / 16), way)).astype(int).tolist()
        cv2.line(picture, ends[0], ends[1], _SIGHTS, 2)
    return encode_jpeg(picture, 90)
