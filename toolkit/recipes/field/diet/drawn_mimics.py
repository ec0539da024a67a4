"""What blood itself holds that passes for a parasite, as density. Sizes are in cell radii."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.synthetic.canvas import (
    Canvas,
    Stain,
    ellipse,
    log_uniform,
    point_at,
    point_within,
    wobble,
)


def granular_platelet(
    canvas: Canvas, stain: Stain, rng: np.random.Generator, size: float, centre: tuple[float, float]
) -> Array:
    """Granules of one colour in a pale body: no pigment, and no single dot with a loop."""
    radii = size * wobble(rng, 0.09) * ellipse(rng, rng.uniform(1, 1.5))
    body = canvas.shape(radii * rng.uniform(1, 1.3), centre, 0.12)
    heap = canvas.shape(radii, centre, rng.uniform(0.05, 0.2))
    granules = 1 + canvas.texture(rng, rng.uniform(0.07, 0.14)) * rng.uniform(0.2, 0.7)
    density = heap * granules.clip(0.1, 2) * stain.chromatin * log_uniform(rng, 0.25, 1)
    return density + body * stain.cytoplasm * rng.uniform(0, 0.12)


def white_cell_cytoplasm(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """Granules and vacuoles, with the nucleus off to one side."""
    way = np.array(point_at(rng, 1))
    size, reach = rng.uniform(0.7, 1.2), rng.uniform(0.3, 0.9)
    radii = rng.uniform(1.4, 2.1) * wobble(rng, 0.1)
    body = canvas.shape(radii, tuple(way * rng.uniform(0.5, 1.1)), 0.12)
    nucleus = canvas.shape(size * wobble(rng, 0.15), tuple(way * (size + reach)), 0.08)
    blue = rng.random()
    density = (blue * stain.cytoplasm + (1 - blue) * stain.chromatin) * log_uniform(rng, 0.1, 0.6)
    density = density * (1 + canvas.clouds(rng, 0.5) * rng.uniform(0.05, 0.3)).clip(0)
    granules = (canvas.texture(rng, rng.uniform(0.06, 0.13)) - rng.uniform(0, 1.5)).clip(0, 1.5)
    density += granules * stain.chromatin * log_uniform(rng, 0.05, 0.5)
    for _ in range(rng.integers(2, 9) * (rng.random() < 0.3)):
        density *= 1 - 0.8 * canvas.dot(point_within(rng, 1), rng.uniform(0.08, 0.2))
    clumps = 1 + canvas.texture(rng, 0.2) * rng.uniform(0.03, 0.15)
    colour = (stain.chromatin + stain.cytoplasm * rng.uniform(0, 0.6)) * rng.uniform(0.9, 1.7)
    return body * density * (1 - nucleus) + nucleus * clumps * colour


def inclusions(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """Pappenheimer bodies, which are a few angular grains together, or basophilic stippling."""
    colour = stain.cytoplasm + rng.uniform(0, 0.8) * stain.pigment
    colour = colour / colour[1]
    if rng.random() < 0.25:
        dots = (canvas.texture(rng, rng.uniform(0.06, 0.1)) - rng.uniform(0.5, 1.5)).clip(0, 1)
        return canvas.shape(0.85 * wobble(rng, 0.03)) * dots * colour * log_uniform(rng, 0.08, 0.4)
    place, spread = point_within(rng, 0.75), log_uniform(rng, 0.08, 0.35)
    grains = [
        canvas.shape(rng.uniform(0.025, 0.07) * wobble(rng, 0.25), point_within(rng, spread, place))
        * rng.uniform(0.4, 1)
        for _ in range(rng.integers(1, 3 + int(20 * spread)))
    ]
    return np.max(grains, axis=0) * colour * log_uniform(rng, 0.2, 0.9)


def smudge(canvas: Canvas, rng: np.random.Generator) -> Array:
    """Grit on the film, a little out of focus. It is slate, grey or brown, and never magenta."""
    colour = rng.uniform((0.85, 1, 0.35), (1.6, 1, 1.1)).astype(np.float32)
    place, soft = point_within(rng, 1.1), log_uniform(rng, 0.08, 0.25)
    density = canvas.blank()
    for _ in range(1 if rng.random() < 0.55 else rng.integers(2, 7)):
        size = log_uniform(rng, 0.04, 0.19)
        grain = size * wobble(rng, 0.2) * ellipse(rng, log_uniform(rng, 1, 3))
        density += canvas.shape(grain, place, soft) * colour * rng.uniform(0.4, 1)
        if rng.random() < 0.35:  # It bends some light aside.
            glint = canvas.shape(size * wobble(rng, 0.2), point_at(rng, 1.6 * size, place), soft)
            density -= glint * np.float32(rng.uniform(0.1, 0.4))
        place = point_within(rng, 0.3, place)
    return density * log_uniform(rng, 0.12, 0.9)


def fringed_pits(canvas: Canvas, rng: np.random.Generator) -> Array:
    """Hollows seen through a simple lens, which gives each a soft purple lip and a yellow glow."""
    purple = rng.uniform((0.3, 1, -0.3), (0.9, 1, 0.4)).astype(np.float32)
    glow = rng.uniform((0.5, 1, -0.6), (1.2, 1, 0.8)).astype(np.float32)
    density, soft = canvas.blank(), rng.uniform(0.08, 0.18)
    for _ in range(1 if rng.random() < 0.35 else rng.integers(2, 6)):
        size, place = log_uniform(rng, 0.05, 0.27), point_within(rng, 0.8)
        radii = size * wobble(rng, 0.12) * ellipse(rng, log_uniform(rng, 1, 2.2))
        aside = point_at(rng, rng.uniform(0.02, 0.1), place)
        lip = canvas.shape(radii + 0.04, place, soft) - canvas.shape(0.9 * radii, aside, soft)
        density += lip.clip(0) * purple * log_uniform(rng, 0.12, 0.55)
        density -= canvas.shape(0.8 * radii, aside, soft) * glow * np.float32(rng.uniform(0, 0.25))
        halo = canvas.shape(radii + 0.2, place, 0.2) - canvas.shape(radii + 0.06, place, soft)
        density -= halo.clip(0) * glow * np.float32(rng.uniform(0, 0.1))
    return density
