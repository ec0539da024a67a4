"""A screened thick field, and its candidates, as pictures for people."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.previews import encode_jpeg, enlarged, shrink
from device_runtime.screening.overlay import OUTLINE, mark_flag
from device_runtime.screening.thick_field import ScreenedThickField

_CLOSE_UP_SPAN = 2.5  # In white cells' diameters.
_SIGHTS = (20, 20, 20)


def thick_overlay(
    field: ScreenedThickField,
    longest: int = 900,
    repeats: Array | None = None,
    white_repeats: Array | None = None,
) -> bytes:
    """JPEG. White cells are circled, and the likely candidates get numbered squares.

    What is among the `repeats` (n,) or `white_repeats` (m,) of another field's is left unmarked.
    """
    picture = shrink(field.view.pixels, longest)
    zoom = picture.shape[1] / field.view.pixels.shape[1]
    white = field.white_view_boxes[slice(None) if white_repeats is None else ~white_repeats]
    for x, y, width, height in (white * zoom).tolist():
        centre, radius = (round(x + width / 2), round(y + height / 2)), 0.6 * max(width, height)
        cv2.circle(picture, centre, round(radius) + 2, OUTLINE, 2, cv2.LINE_AA)
    for index in np.flatnonzero(field.flagged if repeats is None else field.flagged & ~repeats):
        mark_flag(picture, field.view_boxes[index] * zoom, int(index) + 1)
    return encode_jpeg(picture)


def thick_close_up(pixels: Array, box: Array, diameter: float, side: int = 256) -> bytes:
    """JPEG of a candidate among its surroundings, at one scale for all, and between four ticks."""
    x, y, width, height = map(float, box)
    span = max(_CLOSE_UP_SPAN * diameter, 1.5 * max(width, height))
    picture = enlarged(pixels, (x + width / 2, y + height / 2), span, side)
    clear = 0.6 * max(width, height) * side / span + side / 16
    for way in np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]):
        ends = np.rint(side / 2 + np.outer((clear, clear + side / 16), way)).astype(int).tolist()
        cv2.line(picture, ends[0], ends[1], _SIGHTS, 2)
    return encode_jpeg(picture, 90)
