"""How each cell differs from the typical cell of its field.

Older parasites enlarge their cell and change its colour, and a white cell is far denser than its
neighbours. Neither shows in a cell that is seen alone.
"""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.density import OPTICAL_DENSITY
from device_runtime.imaging.illumination import LitView, sample_at
from device_runtime.imaging.outlines import RAYS, Outlines, directions

MIN_DENSITY = 0.2
"""The palest stain that differences are measured against, so that noise is not magnified."""


WHITE_CELL_DENSITY = 1.1
"""What is denser than its field by more than this is seldom a healthy red cell."""


def against_field(view: LitView, cells: Outlines) -> Array:
    """(n, 4): RGB density above the typical cell's, over its green, and log relative size."""
    if not len(cells):
        return np.empty((0, 4))
    density = cell_densities(view, cells)
    typical = np.median(density, axis=0)
    size = np.log(cells.diameters / np.median(cells.diameters))
    return np.column_stack([(density - typical) / max(typical[1], MIN_DENSITY), size])


def cell_densities(view: LitView, cells: Outlines) -> Array:
    """Each cell's median RGB density above the glass beneath it."""
    spokes = cells.rays[..., None] * directions(RAYS)
    points = cells.centres[:, None] + np.hstack([0.45 * spokes, 0.72 * spokes])
    inside = np.median(OPTICAL_DENSITY[sample_at(view.pixels, points)], axis=1)
    return inside - glass_beneath(view, cells)


def glass_beneath(view: LitView, cells: Outlines) -> Array:
    """(n, 3): the optical density that bare glass would have at each cell."""
    on_grid = cells.centres[:, None] / view.pixels.shape[1::-1] * view.glass.shape[1::-1]
    return sample_at(view.glass, on_grid)[:, 0]
