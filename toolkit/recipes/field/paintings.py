"""Drawn parasites and debris, ready to be added to a real cell."""

from dataclasses import dataclass, field

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.cell_differences import MIN_DENSITY, WHITE_CELL_DENSITY
from device_runtime.synthetic import distractors, parasites
from device_runtime.synthetic.canvas import (
    Canvas,
    Stain,
    log_uniform,
    point_at,
    point_within,
    wobble,
)
from toolkit.recipes.field.photographing import SIDE

_CANVAS = Canvas.square(SIDE)
_MIDDLE = slice(SIDE // 5, -SIDE // 5)


@dataclass(frozen=True)
class Painting:
    """`density` to add to a cell, once its own shading is reduced to the share `kept`.

    The density's `level`, which is its median, sets the cell apart from its field by `difference`.
    """

    density: Array
    kept: float = 1
    level: Array = field(default_factory=lambda: np.zeros(3, np.float32))
    difference: Array = field(default_factory=lambda: np.zeros(4))


def ring(rng: np.random.Generator) -> Painting:
    return Painting(parasites.ring(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.35, 1.1))


def amoeboid(rng: np.random.Generator) -> Painting:
    stain = _stain(rng)
    density = parasites.amoeboid(_CANVAS, stain, rng) * log_uniform(rng, 0.7, 1.4)
    return _whole_cell(density, stain, rng.uniform(0.4, 1), rng.uniform(0, 0.25))


def older_stage(rng: np.random.Generator) -> Painting:
    stain = _stain(rng)
    density = parasites.older_stage(_CANVAS, stain, rng) * log_uniform(rng, 0.5, 1.3)
    if rng.random() < 0.5:  # It has eaten the haemoglobin.
        eaten = _CANVAS.shape(rng.uniform(0.6, 1.1) * wobble(rng, 0.08), soft=0.5)
        density -= eaten * stain.haemoglobin * rng.uniform(0, 0.3)
    return _whole_cell(density, stain, rng.uniform(0.1, 0.9), rng.uniform(0, 0.45))


def mature(rng: np.random.Generator) -> Painting:
    stain = _stain(rng)
    density = parasites.mature(_CANVAS, stain, rng)
    if rng.random() < 0.3:  # A pale body within a dark rim.
        radii = rng.uniform(0.55, 0.9) * wobble(rng, 0.08)
        body = _CANVAS.shape(radii, point_within(rng, 0.25), rng.uniform(0.15, 0.4))
        density -= body * stain.chromatin * rng.uniform(0.1, 0.5)
    # Where the stain is dense, the cells that keep their haemoglobin are the darker ones.
    density -= stain.haemoglobin * rng.uniform(0, 0.5) * (stain.haemoglobin[1] > 0.6)
    return _whole_cell(density, stain, rng.uniform(0, 0.7), rng.uniform(0, 0.4))


def white_cell(rng: np.random.Generator) -> Painting:
    """Only one that is clearly denser than its field. A paler one could as well be a gametocyte."""
    while True:
        stain, size = _stain(rng), rng.uniform(0.9, 1.6)
        wider = Canvas(_CANVAS.x * size, _CANVAS.y * size, _CANVAS.pixel * size)
        density = distractors.white_cell(wider, stain, rng) - stain.haemoglobin
        painting = _whole_cell(density, stain, rng.uniform(0.1, 0.9), np.log(size))
        if painting.difference[1] > WHITE_CELL_DENSITY:
            return painting


def debris(rng: np.random.Generator) -> Painting:
    stain = _stain(rng)
    if rng.random() < 0.6:
        return Painting(distractors.dirt(_CANVAS, stain, rng) * log_uniform(rng, 0.4, 1.4))
    centre = point_at(rng, rng.uniform(0.9, 1.25))
    return Painting(distractors.platelet(_CANVAS, stain, rng, centre) * log_uniform(rng, 0.25, 1.3))


def precipitate(rng: np.random.Generator) -> Painting:
    draw = distractors.precipitate if rng.random() < 0.75 else distractors.threads
    return Painting(draw(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.35, 1.3))


def overlap(rng: np.random.Generator) -> Painting:
    stain = _stain(rng)
    density = distractors.overlap(_CANVAS, stain, rng) * log_uniform(rng, 0.5, 1.6)
    return _whole_cell(density, stain, rng.uniform(0.4, 1), rng.uniform(-0.05, 0.3))


def _whole_cell(density: Array, stain: Stain, kept: float, log_size: float) -> Painting:
    level = np.median(density[_MIDDLE, _MIDDLE], axis=(0, 1)).astype(np.float32)
    difference = np.append(level / max(stain.haemoglobin[1], MIN_DENSITY), log_size)
    return Painting(density, kept, level, difference)


def _stain(rng: np.random.Generator) -> Stain:
    """Mostly the magenta that real chromatin has, or colour would give the drawings away."""
    stain = Stain.at_random(rng)
    if rng.random() < 0.3:
        return stain
    chromatin, haemoglobin = rng.uniform(
        [(0.08, 1, 0.12), (0.2, 1, 0.3)], [(0.5, 1, 0.5), (0.6, 1, 0.75)]
    )
    cytoplasm = (stain.cytoplasm + chromatin) / 2
    return Stain(haemoglobin * stain.haemoglobin[1], chromatin, cytoplasm, stain.pigment)
