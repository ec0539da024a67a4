"""Drawn parasites and debris, as density to add to a real cell."""

from dataclasses import dataclass, replace

import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.close_ups import SPAN
from device_runtime.synthetic import distractors, parasites
from device_runtime.synthetic.canvas import (
    Canvas,
    Stain,
    log_uniform,
    point_at,
    point_within,
    wobble,
)
from toolkit.recipes.field.diet import drawn_mimics, drawn_parasites
from toolkit.recipes.field.diet.specimens import SIDE
from toolkit.recipes.shared import drawn_debris

_CELL = Canvas.square(SIDE)
_CANVAS = Canvas(_CELL.x * SPAN, _CELL.y * SPAN, _CELL.pixel * SPAN)


@dataclass(frozen=True)
class Painting:
    """`density` to add to a typical cell, which keeps the share `kept` of its own colour."""

    density: Array
    kept: Array | float = 1
    enlargement: float = 1
    leftover: bool = False  # The finder would give it no outline.


def ring(rng: np.random.Generator) -> Painting:
    """Often small, flattened, or with only a part of its loop stained."""
    shrink, flatten = rng.uniform(1, 1.4), log_uniform(rng, 0.9, 1.6)
    smaller = Canvas(_CANVAS.x * shrink, _CANVAS.y * shrink * flatten, _CANVAS.pixel * shrink)
    uneven = (1 + _CANVAS.texture(rng, 0.35) * rng.uniform(0, 0.45)).clip(0.3)
    return Painting(parasites.ring(smaller, _stain(rng), rng) * uneven * log_uniform(rng, 0.4, 1.5))


def plump_ring(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.plump_ring(_CANVAS, _stain(rng), rng)
    return Painting(density * log_uniform(rng, 0.7, 1.6))


def blue_ring(rng: np.random.Generator) -> Painting:
    """An alkaline stain leaves even the chromatin blue, so only its shape tells it from grit."""
    blue = rng.uniform((0.9, 1, 0), (1.5, 1, 0.5))
    stain = replace(_stain(rng), chromatin=blue, cytoplasm=blue + np.array([0.2, 0, 0]))
    shrink = rng.uniform(1, 1.5)
    smaller = Canvas(_CANVAS.x * shrink, _CANVAS.y * shrink, _CANVAS.pixel * shrink)
    return Painting(drawn_parasites.plump_ring(smaller, stain, rng) * log_uniform(rng, 0.5, 1.2))


def bare_ring(rng: np.random.Generator) -> Painting:
    return Painting(drawn_parasites.bare_ring(_CANVAS, _stain(rng, magenta=0.8), rng))


def open_ring(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.open_ring(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.7, 1.4)
    return Painting(density, rng.uniform(0.8, 1), rng.uniform(0.98, 1.2))


def amoeboid(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.amoeboid(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.7, 1.4)
    return Painting(density, rng.uniform(0.6, 1), rng.uniform(1, 1.25))


def half_grown(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.half_grown(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.7, 1.4)
    return Painting(density, rng.uniform(0.7, 1))


def condensed(rng: np.random.Generator) -> Painting:
    """In culture, or after a delay, its cell may have faded or burst."""
    density = drawn_parasites.condensed(_CANVAS, _stain(rng), rng)
    return Painting(density, 0, leftover=True) if rng.random() < 0.2 else Painting(density)


def coarsely_stippled(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.coarsely_stippled(_CANVAS, _stain(rng), rng)
    return Painting(density, rng.uniform(0.4, 1), rng.uniform(1.02, 1.45))


def segmenter(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.segmenter(_CANVAS, _stain(rng), rng)
    return Painting(density, rng.uniform(0.1, 0.9), rng.uniform(0.95, 1.4))


def mature(rng: np.random.Generator) -> Painting:
    stain = _stain(rng)
    density = parasites.mature(_CANVAS, stain, rng)
    if rng.random() < 0.3:  # A pale body within a dark rim.
        radii = rng.uniform(0.55, 0.9) * wobble(rng, 0.08)
        body = _CANVAS.shape(radii, point_within(rng, 0.25), rng.uniform(0.15, 0.4))
        density -= body * stain.chromatin * rng.uniform(0.1, 0.3)
    return Painting(density, rng.uniform(0.3, 1), rng.uniform(0.95, 1.55))


def deeply_stained(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.deeply_stained(_CANVAS, _stain(rng), rng)
    return Painting(density, rng.uniform(0, 0.6), rng.uniform(1, 1.7))


def distended(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.distended(_CANVAS, _stain(rng), rng)
    return Painting(density, rng.uniform(0, 0.35), rng.uniform(1.1, 1.7))


def crenation(rng: np.random.Generator) -> Painting:
    """Its density is a share of the cell's own."""
    return Painting(drawn_debris.crenation(_CANVAS, rng).repeat(3, axis=2))


def compact(rng: np.random.Generator) -> Painting:
    density = drawn_parasites.compact(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.6, 1.5)
    return Painting(density, rng.uniform(0.6, 1), rng.uniform(0.9, 1.1))


def crescent(rng: np.random.Generator) -> Painting:
    """Often off the middle, since the finder may split one in two."""
    x, y = point_within(rng, 0.7 * (rng.random() < 0.4))
    aside = Canvas(_CANVAS.x - x, _CANVAS.y - y, _CANVAS.pixel)
    density = parasites.crescent(aside, _stain(rng), rng) * log_uniform(rng, 0.6, 1.5)
    return Painting(density, rng.uniform(0, 0.25))


def white_cell(rng: np.random.Generator) -> Painting:
    return Painting(distractors.white_cell(_CANVAS, _stain(rng), rng), 0)


def dirt(rng: np.random.Generator) -> Painting:
    return Painting(distractors.dirt(_CANVAS, _stain(rng), rng) * log_uniform(rng, 0.4, 1.4))


def smudge(rng: np.random.Generator) -> Painting:
    return Painting(drawn_mimics.smudge(_CANVAS, rng))


def platelet(rng: np.random.Generator) -> Painting:
    centre = point_at(rng, rng.uniform(0.85, 1.25))
    density = distractors.platelet(_CANVAS, _stain(rng), rng, centre)
    return Painting(density * log_uniform(rng, 0.25, 1.3))


def platelet_on_cell(rng: np.random.Generator) -> Painting:
    """It presses the haemoglobin aside, which leaves a pale halo that no parasite has."""
    size = log_uniform(rng, 0.11, 0.32)
    centre = point_within(rng, 0.9 - size)
    density = drawn_mimics.granular_platelet(_CANVAS, _stain(rng), rng, size, centre)
    radii = (size + rng.uniform(0.07, 0.2)) * wobble(rng, 0.06)
    halo = _CANVAS.shape(radii, centre, rng.uniform(0.1, 0.25))
    return Painting(density, 1 - halo * np.float32(rng.uniform(0.5, 1)))


def free_platelet(rng: np.random.Generator) -> Painting:
    size, centre = log_uniform(rng, 0.25, 0.65), point_within(rng, 0.15)
    density = drawn_mimics.granular_platelet(_CANVAS, _stain(rng), rng, size, centre)
    return Painting(density, 0, leftover=True)


def white_cell_cytoplasm(rng: np.random.Generator) -> Painting:
    return Painting(drawn_mimics.white_cell_cytoplasm(_CANVAS, _stain(rng), rng), 0, leftover=True)


def inclusions(rng: np.random.Generator) -> Painting:
    return Painting(drawn_mimics.inclusions(_CANVAS, _stain(rng), rng))


def precipitate(rng: np.random.Generator) -> Painting:
    draw = drawn_debris.precipitate if rng.random() < 0.65 else drawn_debris.threads
    # Dried stain keeps its azure. Drawn in magenta, it would teach that a bare ring is debris.
    stain = replace(_stain(rng), chromatin=rng.uniform((0.45, 1, 0.1), (1.1, 1, 0.6)))
    return Painting(draw(_CANVAS, stain, rng) * log_uniform(rng, 0.35, 1.3))


def magenta_crystals(rng: np.random.Generator) -> Painting:
    density = drawn_debris.precipitate(_CANVAS, _stain(rng, magenta=1), rng)
    return Painting(density * log_uniform(rng, 0.3, 1))


def drying_marks(rng: np.random.Generator) -> Painting:
    return Painting(drawn_debris.drying_marks(_CANVAS, _stain(rng), rng))


def refractile_pits(rng: np.random.Generator) -> Painting:
    draw = drawn_debris.refractile_pits if rng.random() < 0.4 else drawn_mimics.fringed_pits
    return Painting(draw(_CANVAS, rng))


def _stain(rng: np.random.Generator, magenta: float = 0.5) -> Stain:
    """Often the magenta that real chromatin has, or colour would give the drawings away."""
    stain = Stain.at_random(rng)
    haemoglobin = stain.haemoglobin / stain.haemoglobin[1] * rng.uniform(0.2, 0.6)
    if rng.random() > magenta:
        return Stain(haemoglobin, stain.chromatin, stain.cytoplasm, stain.pigment)
    chromatin = rng.uniform((0.08, 1, 0.12), (0.5, 1, 0.5))
    return Stain(haemoglobin, chromatin, (stain.cytoplasm + chromatin) / 2, stain.pigment)
