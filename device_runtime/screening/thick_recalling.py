"""See a thick field's candidates again, as rows of features to fit a head on."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.flattening import flattened
from device_runtime.imaging.illumination import lit_view
from device_runtime.model.bundle import Bundle
from device_runtime.model.cell_table import CellTable
from device_runtime.model.thick_finder import STRIDE, zoom_for
from device_runtime.model.thick_scoring import score_parasites


def candidate_table(
    bundle: Bundle,
    pixels: Array,
    boxes: Array,
    diameter: float,
    known: Array,
    weights: Array,
    group: str,
) -> CellTable:
    """One row for each of `boxes` (n, 4). They and a white cell's `diameter` are in `pixels`.

    A box in which the finder now sees nothing ranks last under any head.
    """
    view, zoom = lit_view(pixels), zoom_for(diameter)
    levels = flattened(view, zoom)
    spots, _ = bundle.thick_finder(levels)
    centres = (boxes[:, :2] + boxes[:, 2:] / 2 - view.origin) * zoom
    gaps = np.linalg.norm(centres[:, None] - spots.centres, axis=2)
    seen = gaps.min(axis=1) <= np.maximum(STRIDE, boxes[:, 2:].max(axis=1) * zoom / 2)
    found, nearest = score_parasites(bundle.scorer, levels, spots), gaps.argmin(axis=1)
    features = found.features[nearest] * seen[:, None]
    settled = np.where(seen, np.where(found.looked_closely, np.nan, found.scores)[nearest], 0)
    return CellTable(
        features, settled, known, weights, np.full(len(boxes), group), np.zeros(len(boxes))
    )
