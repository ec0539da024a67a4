"""Refuse a bundle that loads, yet could never find a parasite."""

import numpy as np

from device_runtime.errors import BundleError, FieldRejectedError
from device_runtime.model.bundle import Bundle
from device_runtime.screening.field import screen_field
from device_runtime.synthetic.fields import Look, draw_field

# These are far below what a useful model does, since a laboratory's own may know no drawings.
_LEAST_FOUND = 0.5
_LEAST_CAUGHT = 0.05
_LEAST_GAIN = 0.1
"""How much more often parasites must be flagged than other cells, on the bundle's test data."""
_SIZE = (480, 360)


def require_alive(bundle: Bundle) -> None:
    """Raises `BundleError` unless it works on drawn fields, and did on its own test data."""
    if fault := _fault_in_tests(bundle) or _fault_on_drawings(bundle):
        raise BundleError(
            f"{bundle.name} would miss malaria: {fault}. Train it again, or for longer"
        )


def _fault_in_tests(bundle: Bundle) -> str | None:
    if not (test := bundle.manifest.test):
        return None
    caught, false = test.cells.sensitivity, test.cells.false_flag_rate
    if caught is not None and caught - (false or 0) < _LEAST_GAIN:
        return f"it flagged {caught:.0%} of its test parasites, and {false or 0:.0%} of the rest"
    fields = list(test.laboratories.values())
    if fields and not any(one.cells_counted for one in fields):
        return "it found no cells in its own test fields"
    if (caught_in := [one.sensitivity for one in fields if one.parasitized_labelled]) and not any(
        caught_in
    ):
        return "it flagged no parasite in its own test fields"
    return None


def _fault_on_drawings(bundle: Bundle) -> str | None:
    cells = found = parasites = caught = flags = 0
    for seed, older_stages in enumerate((0, 0.6)):
        drawn = draw_field(seed, _SIZE, 0.25, Look(older_stages=older_stages))
        cells += int(np.sum(drawn.outlines.share_inside(np.ones(_SIZE[::-1])) > 0.9))
        parasites += int(drawn.parasitized.sum())
        try:
            screened = screen_field(bundle, drawn.pixels)
        except FieldRejectedError:
            continue
        flagged = screened.outlines.centres[screened.flagged] + screened.view.origin
        gaps = np.linalg.norm(drawn.outlines.centres[drawn.parasitized, None] - flagged, axis=2)
        found, flags = found + len(screened.scores), flags + len(flagged)
        caught += int((gaps < Look.diameter / 2).any(axis=1).sum())
    if found < _LEAST_FOUND * cells:
        return f"it finds {found} of {cells} cells in drawn fields"
    if caught < _LEAST_CAUGHT * parasites:
        return f"it flags {caught} of {parasites} drawn parasites"
    if flags == found:
        return "it flags every drawn cell alike"
    return None
