"""Deposits of stain that pass for parasites, as optical density. Sizes are in cell radii."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.synthetic.canvas import (
    Canvas,
    Stain,
    ellipse,
    log_uniform,
    meander,
    point_at,
    point_within,
    wobble,
)


def precipitate(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """Crystals of stain: sharp needles and angular grains, with no loop of cytoplasm."""
    crystals, place = [], point_within(rng, 0.85)
    for _ in range(rng.integers(1, 4)):
        if rng.random() < 0.55:
            along_x, along_y = point_at(rng, 1)
            x, y = canvas.x - place[0], canvas.y - place[1]
            along = (x * along_x + y * along_y).clip(0, log_uniform(rng, 0.1, 0.5))
            aside = np.hypot(x - along * along_x, y - along * along_y)
            crystals.append(canvas.edge(rng.uniform(0.018, 0.05) - aside))
        else:
            grain = rng.uniform(0.04, 0.1) * wobble(rng, 0.3) * ellipse(rng, rng.uniform(1, 3))
            crystals.append(canvas.shape(grain, place))
        place = point_within(rng, 0.12, place) if rng.random() < 0.5 else point_within(rng, 0.95)
    grey = rng.uniform(0, 0.3)
    return np.max(crystals, axis=0) * (grey * stain.pigment + (1 - grey) * stain.chromatin)


def threads(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """Stain that dried in a crease: a lumpy line of one colour throughout."""
    path = meander(rng, point_within(rng, 0.7), log_uniform(rng, 0.3, 1.1), rng.uniform(0.3, 2))
    line = canvas.strand(path + rng.normal(0, 0.025, path.shape), rng.uniform(0.03, 0.075))
    lumps = (1 + canvas.texture(rng, rng.uniform(0.1, 0.3)) * rng.uniform(0.1, 0.45)).clip(0)
    return line * lumps * stain.chromatin * 0.5


def crenation(canvas: Canvas, rng: np.random.Generator) -> Array:
    """How a shrunken cell's thickness varies, as a share of it: spicules and the dips between."""
    grain = rng.uniform(0.16, 0.4)
    if rng.random() < 0.5:
        return canvas.clouds(rng, grain, 0.4) * log_uniform(rng, 0.05, 0.25)
    size = rng.uniform(0.08, 0.17)
    spicules = [canvas.dot(point_within(rng, 1), size) for _ in range(rng.integers(4, 22))]
    return (np.max(spicules, axis=0) - 0.25) * log_uniform(rng, 0.12, 0.6) * rng.choice([1, 1, -1])
