"""Malaria parasites, as optical density to add to a red cell. Sizes are in cell radii."""

import numpy as np

from device_runtime.arrays import Array
from device_runtime.drawing.canvas import (
    Canvas,
    Stain,
    ellipse,
    log_uniform,
    point_at,
    point_within,
    wobble,
)


def ring(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A young trophozoite: a loop of cytoplasm around a vacuole, with one or two chromatin dots."""
    size = rng.uniform(0.17, 0.42)
    centre = point_within(rng, 0.82 - size)
    distance, rim = canvas.polar(
        size * wobble(rng, 0.1) * ellipse(rng, rng.uniform(1, 1.6)), centre
    )
    towards_x, towards_y = point_at(rng, 1)
    along = ((canvas.x - centre[0]) * towards_x + (canvas.y - centre[1]) * towards_y) / size
    # The loop is thickest opposite its dot.
    thickness = rng.uniform(0.03, 0.06) * (1 - rng.uniform(0.2, 0.9) * along.clip(-1, 1))
    loop = canvas.edge(thickness - np.abs(distance - rim), 0.07)
    density = loop * stain.cytoplasm * rng.uniform(0.2, 0.6)
    density -= canvas.edge(rim * 0.8 - distance, 0.12) * stain.chromatin * rng.uniform(0, 0.18)
    reach = size * rng.uniform(0.6, 1)
    dot = (centre[0] + towards_x * reach, centre[1] + towards_y * reach)
    density += canvas.dot(dot, rng.uniform(0.075, 0.14)) * stain.chromatin
    if rng.random() < 0.15:
        density += canvas.dot(point_at(rng, size, centre), 0.08) * stain.chromatin
    return density


def older_stage(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """An amoeboid trophozoite, schizont or gametocyte, with pigment and often stippling."""
    size = rng.uniform(0.45, 0.95)
    centre = point_within(rng, 0.95 - size)
    body = canvas.shape(size * wobble(rng, 0.2 * (1.1 - size)), centre, 0.15)
    mottle = canvas.texture(rng, rng.uniform(0.1, 0.25))
    density = body * stain.cytoplasm * rng.uniform(0, 0.5) * (1 + mottle * rng.uniform(0.2, 0.7))
    density += body * stain.chromatin * canvas.texture(rng, 0.09) * rng.uniform(0.04, 0.16)
    grains = (canvas.texture(rng, rng.uniform(0.06, 0.11)) - rng.uniform(0.4, 1.3)).clip(0, 1)
    density += body * grains * stain.pigment * rng.uniform(0.15, 0.6)
    if rng.random() < 0.25:  # A schizont's merozoites.
        for _ in range(rng.integers(5, 20)):
            merozoite = canvas.dot(point_within(rng, size * 0.9, centre), rng.uniform(0.07, 0.12))
            density += merozoite * stain.chromatin * 0.6
    else:
        nucleus = (
            log_uniform(rng, 0.09, 0.3) * wobble(rng, 0.15) * ellipse(rng, rng.uniform(1, 2.5))
        )
        where = point_within(rng, size * 0.8, centre)
        density += canvas.shape(nucleus, where, 0.12) * stain.chromatin * rng.uniform(0.15, 0.7)
    if rng.random() < 0.5:
        vacuole = canvas.shape(size * 0.4 * wobble(rng, 0.2), point_within(rng, 0.3, centre), 0.15)
        density *= 1 - vacuole * rng.uniform(0.6, 1.3)
    if rng.random() < 0.7:  # Schüffner's dots.
        density += canvas.texture(rng, 0.07).clip(0) * stain.chromatin * rng.uniform(0.05, 0.25)
    return density


def gametocyte(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A P. vivax gametocyte that fills its cell: no clear shape, only mottling and fine pigment."""
    body = canvas.shape(rng.uniform(0.75, 1.15) * wobble(rng, 0.08), point_within(rng, 0.15), 0.35)
    density = stain.chromatin * rng.uniform(0, 0.5) + stain.cytoplasm * rng.uniform(0, 0.08)
    density = density - stain.haemoglobin * rng.uniform(0, 0.8)
    for colour, grain, amount in (
        (stain.chromatin, rng.uniform(0.2, 0.45), rng.uniform(0.01, 0.08)),
        (stain.chromatin, rng.uniform(0.07, 0.14), log_uniform(rng, 0.03, 0.15)),
        (stain.pigment - 0.8 * stain.chromatin, rng.uniform(0.1, 0.4), rng.uniform(0.01, 0.07)),
    ):
        density = density + canvas.texture(rng, grain) * colour * amount
    if rng.random() < 0.6:
        streak = rng.uniform(0.12, 0.25) * wobble(rng, 0.15) * ellipse(rng, rng.uniform(1.5, 6))
        density += (
            canvas.shape(streak, point_within(rng, 0.7), 0.1)
            * stain.chromatin
            * rng.uniform(-0.25, 0.3)
        )
    return body * density
