"""Screen one field of either film: decode it, check the light, and hand it to the reader."""

from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace

import numpy as np

from device_runtime.array_types import Array
from device_runtime.counting.clarity import Clarity
from device_runtime.counting.rates import log_odds
from device_runtime.errors import FieldRejectedError, RejectionError
from device_runtime.imaging.colour_order import may_be_swapped
from device_runtime.imaging.files.pictures import PictureSource, read_picture
from device_runtime.imaging.focus import Focus
from device_runtime.imaging.illumination import LitView, lit_view
from device_runtime.imaging.views import Position
from device_runtime.model.bundle import Bundle
from device_runtime.model.cell_classes import Classes
from device_runtime.model.reader import (
    Circumstances,
    Findings,
    Stopwatch,
    TooCoarseError,
    box_centres,
)
from device_runtime.rejections import Reason
from device_runtime.screening.clarity import measure_clarity
from device_runtime.screening.dust import darkest_specks
from device_runtime.screening.places import SPECKS_ACROSS, Place, typical_size
from device_runtime.screening.quality import (
    check_lamp,
    check_stain,
    counted_part,
    off_the_rim,
    within,
)

WORKING_PIXELS = 4_200_000
"""No reader starts from more."""
WIDEST = 60
"""A picture with more cells across is better read in tiles."""
_MOST_PIXELS = 28_000_000
_SUSPECT = 0.5


@dataclass(frozen=True, kw_only=True)
class ScreenedField(Findings):
    """An accepted field. Lengths are in the pixels of `view`, which may be cropped and reduced."""

    view: LitView
    reduction: int
    flagged: Array
    kinds: Classes
    clarity: Clarity
    corners: Array  # Of the part that is counted,
    sharp_share: float  # which is this much of the field of view.
    white_cut: Array  # Whether the edge cuts each white cell.

    @property
    def boxes(self) -> Array:
        """(n, 4) in the upright picture at its full size."""
        return self._in_picture(self.view_boxes)

    @property
    def white_boxes(self) -> Array:
        return self._in_picture(self.white_view_boxes)

    @property
    def picture_corners(self) -> Array:
        return self._at_full_size(self.corners)

    def _at_full_size(self, points: Array) -> Array:
        return (points + self.view.origin) * self.reduction

    def _in_picture(self, boxes: Array) -> Array:
        return (boxes + np.array([*self.view.origin, 0, 0])) * self.reduction

    def place(self, position: Position | None = None) -> Place:
        suspects = np.flatnonzero(self.flagged | (self.scores >= _SUSPECT))
        marks = darkest_specks(self.view.pixels, self.view_boxes[suspects], self.diameter)
        boxes, side = self.boxes, self.view.side * self.reduction
        unit = side / SPECKS_ACROSS if self.by_white_cells else typical_size(boxes)
        centres, specks = box_centres(boxes), self._at_full_size(self.specks)
        points = self.picture_corners, specks, centres[self.flagged], centres
        place = Place.of(unit, *points, box_centres(self.white_boxes), self._at_full_size(marks))
        return replace(place, suspects=suspects, share=self.sharp_share, position=position)


def screen_field(
    bundle: Bundle,
    source: "PictureSource | RejectionError",
    stopwatch: Stopwatch = nullcontext,
    threads: int = 1,
    diameter: float | None = None,
) -> ScreenedField:
    """Screen a picture file, its bytes, or RGB pixels.

    `diameter` is what an earlier field of the slide gave, at full size.
    Raises `PictureError` if it cannot be read and `FieldRejectedError` if it cannot be trusted.
    """
    if isinstance(source, RejectionError):
        raise source
    max_pixels = bundle.reader.working_pixels
    while True:
        with stopwatch("decode"):
            picture = read_picture(source, max_pixels=max_pixels)
        with stopwatch("quality"):
            view, reduction = lit_view(picture.pixels), picture.reduction
            del picture
            check_lamp(view)
        given = Circumstances(reduction, diameter and diameter / reduction, stopwatch, threads)
        try:
            seen, found = _in_true_colours(bundle, view, given)
        except TooCoarseError:
            if view.pixels[..., 0].size > _MOST_PIXELS / 4:
                raise FieldRejectedError(Reason.VIEW_TOO_WIDE, limit=WIDEST) from None
            max_pixels *= 4
            continue
        with stopwatch("quality"):
            return _counted(bundle, seen, reduction, found, swapped=seen is not view)


def _in_true_colours(
    bundle: Bundle, view: LitView, given: Circumstances
) -> tuple[LitView, Findings]:
    """Where red and blue may be swapped, both orders are read. That which shows more stands."""
    readings = [(view, bundle.reader.look(view, given))]
    if not bundle.by_white_cells and may_be_swapped(view):
        other = view.with_red_and_blue_swapped()
        with suppress(FieldRejectedError):
            readings.append((other, bundle.reader.look(other, given)))
    # Scores near 1 hardly differ, and their odds do.
    return max(readings, key=lambda one: log_odds(one[1].scores).clip(0).sum())


def _counted(
    bundle: Bundle, view: LitView, reduction: int, found: Findings, *, swapped: bool
) -> ScreenedField:
    focus = Focus(view, found.diameter)
    clarity = measure_clarity(view, focus, swapped)
    if found.by_white_cells:
        check_stain(clarity)
    flags = found.outlines.centres[found.scores >= bundle.threshold]
    corners, share = counted_part(view, focus.sharp_part(), flags)
    found, cut = off_the_rim(found if share == 1 else within(found, corners), view)
    return ScreenedField(
        **vars(found),
        view=view,
        reduction=reduction,
        flagged=found.scores >= bundle.threshold,
        kinds=bundle.classes,
        clarity=clarity,
        corners=corners,
        sharp_share=share,
        white_cut=cut,
    )
