"""A screened field as a picture for people, with its cells and flags marked."""

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.previews import encode_jpeg, shrink
from device_runtime.screening.field import ScreenedField

OUTLINE, _FLAG, _WHITE = (0, 105, 100), (215, 20, 20), (255, 255, 255)


def field_overlay(field: ScreenedField, longest: int = 900, repeats: Array | None = None) -> bytes:
    """JPEG. Flags differ from other cells in shape and by a number, not just in colour.

    Cells that are `repeats` (n,) of another field's are left unmarked.
    """
    counted = np.ones_like(field.flagged) if repeats is None else ~repeats
    picture = shrink(field.view.pixels, longest)
    zoom = picture.shape[1] / field.view.pixels.shape[1]
    corners = np.rint((field.outlines.scaled(zoom).corners() - 0.5) * 8).astype(np.int32)
    plain = list(corners[counted & ~field.flagged])
    cv2.polylines(picture, plain, True, OUTLINE, 1, cv2.LINE_AA, shift=3)
    boxes = field.view_boxes * zoom
    for index in np.flatnonzero(counted & field.flagged):
        mark_flag(picture, boxes[index], int(index) + 1)
    return encode_jpeg(picture)


def mark_flag(picture: Array, box: Array, number: int) -> None:
    x, y, width, height = np.rint(box).astype(int).tolist()
    for colour, thickness in ((_WHITE, 4), (_FLAG, 2)):
        cv2.rectangle(picture, (x - 4, y - 4), (x + width + 4, y + height + 4), colour, thickness)
    label, corner = str(number), (max(0, x - 5), max(16, y - 6))
    cv2.rectangle(picture, corner, (corner[0] + 11 * len(label) + 4, corner[1] - 16), _FLAG, -1)
    cv2.putText(picture, label, (corner[0] + 2, corner[1] - 3), 0, 0.5, _WHITE, 1, cv2.LINE_AA)
