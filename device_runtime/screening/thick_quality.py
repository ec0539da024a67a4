"""Reject thick fields in which a parasite could go unseen, since they would count as read."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.errors import FieldRejectedError
from device_runtime.imaging.illumination import LitView
from device_runtime.imaging.specks import Specks, edge_widths
from device_runtime.model.thick_scout import Glance
from device_runtime.rejections import Reason

MIN_DIAMETER = 20  # A ring is then about 6 pixels across.
MAX_SPAN = 60
"""The widest view that is searched, in white cells' diameters."""
MIN_DEPTH = 8
MAX_EDGE_WIDTH = 5.5  # In the finder's pixels.
MAX_EDGE_WIDTH_IN_A_HALF = 6.3  # Half a field has fewer distinct specks to show its focus.
MAX_CLIPPED = 0.5
_SPECKS = 12
_SURELY_THIN, _SURELY_FOREIGN = 0.5, 2  # Log-odds.


def check_glance(view: LitView, glance: Glance, reduction: int) -> None:
    """The checks on what the scout saw. Raises `FieldRejectedError`."""
    if glance.thin > max(_SURELY_THIN, glance.foreign):
        raise FieldRejectedError(Reason.THIN_FILM)
    if glance.foreign > _SURELY_FOREIGN or glance.thin > _SURELY_THIN:
        raise FieldRejectedError(Reason.NO_THICK_FILM)
    if (diameter := round(glance.diameter * reduction)) < MIN_DIAMETER:
        raise FieldRejectedError(Reason.CELLS_TOO_SMALL, diameter=diameter, needed=MIN_DIAMETER)
    if view.side > MAX_SPAN * glance.diameter:
        raise FieldRejectedError(Reason.VIEW_TOO_WIDE, limit=MAX_SPAN)


def has_specks(specks: Specks) -> bool:
    return bool(specks.depths.max(initial=0) >= MIN_DEPTH)


def check_detail(view: LitView, levels: Array, specks: Specks) -> None:
    """The checks on the flattened picture. Raises `FieldRejectedError`."""
    if not has_specks(specks):
        bright = view.brightness >= 254
        raise FieldRejectedError(Reason.OVEREXPOSED_OR_BLANK if bright else Reason.BLANK)
    if np.mean(view.pixels[::8, ::8, 1] >= 254) > MAX_CLIPPED:
        raise FieldRejectedError(Reason.OVEREXPOSED)
    if _is_blurred(levels, specks.centres):
        raise FieldRejectedError(Reason.BLURRED)


def _is_blurred(levels: Array, centres: Array) -> bool:
    """As a whole, or in one half, as a tilted slide is."""
    across, down = (centres / levels.shape[1::-1]).T
    parts = np.array([across >= 0, across < 0.45, across > 0.55, down < 0.45, down > 0.55])
    if not parts.any(axis=1).all():
        return True
    deepest = np.array([np.resize(np.flatnonzero(part), _SPECKS) for part in parts])
    whole, *halves = edge_widths(levels, centres, deepest)
    return bool(whole > MAX_EDGE_WIDTH or max(halves) > MAX_EDGE_WIDTH_IN_A_HALF)
