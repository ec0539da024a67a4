"""What holds for either film: the checks on a field, and which part of it counts."""

from dataclasses import replace

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.clarity import Clarity
from device_runtime.errors import FieldRejectedError
from device_runtime.imaging.files.pictures import is_grey
from device_runtime.imaging.illumination import LitView
from device_runtime.model.reader import Findings, box_centres
from device_runtime.rejections import Reason

MIN_BRIGHTNESS = 60
_ANY_STAIN = 0.1
_LEAST_SHARP_SHARE = 0.12
_TELLING_FLAGS, _AS_THICKLY, _OUTNUMBERING = 8, 0.6, 3
_ON_THE_RIM, _CUT = 0.2, 0.48  # How far inside a white cell's centre lies, in its own size.


def check_lamp(view: LitView) -> None:
    """Raises `FieldRejectedError`."""
    if view.brightness < MIN_BRIGHTNESS:
        raise FieldRejectedError(Reason.TOO_DARK)
    if is_grey(view.pixels):  # A camera's frame has not been through `read_picture`.
        raise FieldRejectedError(Reason.GREY)


def check_stain(clarity: Clarity) -> None:
    """Dust on bare glass has specks, as a thick film has, but no stain."""
    if clarity.stain < _ANY_STAIN:
        raise FieldRejectedError(Reason.BLANK)


def counted_part(view: LitView, sharp: Array | None, flags: Array) -> tuple[Array, float]:
    """The outline of what is lit and `sharp`, in the view's pixels, and its share of the lit.

    If the `flags` (n, 2) lie mostly, or nearly as thickly, in the rest, parasites do show there.
    """
    lit = view.hull.astype(np.float32)
    if sharp is None:
        return view.hull * view.picture.size, 1
    area, both = cv2.intersectConvexConvex(lit, sharp) if len(sharp) > 2 else (0, sharp)
    share, outline = area / cv2.contourArea(lit), np.reshape(both if area else lit, (-1, 2))
    inside = np.sum(depths_in(outline, flags / view.picture.size) >= 0) if area else 0
    outside = len(flags) - inside
    as_thickly = outside * share >= _AS_THICKLY * inside * (1 - share)
    if outside >= _TELLING_FLAGS and (as_thickly or outside >= _OUTNUMBERING * inside):
        return view.hull * view.picture.size, 1
    if share < _LEAST_SHARP_SHARE:
        raise FieldRejectedError(Reason.BLURRED)
    return outline * view.picture.size, share


def depths_in(outline: Array, points: Array) -> Array:
    """How far inside the outline each of `points` (n, 2) lies. Outside, it is negative."""
    corners = outline.astype(np.float32)
    return np.array([cv2.pointPolygonTest(corners, xy, True) for xy in points.tolist()])


def within(found: Findings, outline: Array) -> Findings:
    """Blood where a parasite would not show must not count, and so neither may its parasites."""
    if not (kept := depths_in(outline, found.outlines.centres) >= 0).any():
        raise FieldRejectedError(Reason.BLURRED)
    white = found.white_view_boxes[depths_in(outline, box_centres(found.white_view_boxes)) >= 0]
    columns = ("outlines", "view_boxes", "scores", "classes")
    return replace(found, **{x: getattr(found, x)[kept] for x in columns}, white_view_boxes=white)


def off_the_rim(found: Findings, view: LitView) -> tuple[Findings, Array]:
    """Without the white cells on the view's dark rim, and which of the rest its edge cuts."""
    white = found.white_view_boxes
    depths = depths_in(view.hull * view.picture.size, box_centres(white)) / white[:, 2:].max(axis=1)
    kept = depths >= _ON_THE_RIM
    return replace(found, white_view_boxes=white[kept]), depths[kept] < _CUT
