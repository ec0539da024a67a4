"""Malaria parasites, as optical density to add to a red cell. Sizes are in cell radii."""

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


def mature(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A late trophozoite, gametocyte or schizont, in what is left of a stippled cell."""
    size = rng.uniform(0.45, 1)
    radii = size * wobble(rng, 0.08) * ellipse(rng, rng.uniform(1, 1.8))
    centre = point_within(rng, 1.1 - size)
    distance, rim = canvas.polar(radii, centre)
    ragged = canvas.clouds(rng, 0.5)[..., 0] * rng.uniform(0.03, 0.2)
    body = canvas.edge(rim - distance + ragged, rng.uniform(0.08, 0.4))
    strength = log_uniform(rng, 0.6, 2.1)

    inside = stain.cytoplasm * log_uniform(
        rng, 0.01, 0.35
    ) * strength - stain.haemoglobin * rng.uniform(0, 0.25)
    tint = rng.uniform(0.4, 1)
    colour = tint * stain.chromatin + (1 - tint) * stain.cytoplasm
    mottle = canvas.clouds(rng, rng.uniform(0.15, 0.45), rng.uniform(0.6, 1.1))
    inside = inside + mottle * colour * rng.uniform(0.05, 0.11) * strength
    # Pigment is golden where it is fine, and lies in drifts.
    golden = stain.pigment - rng.uniform(0, 0.55) * stain.chromatin
    grains = canvas.texture(rng, rng.uniform(0.05, 0.1)) + canvas.texture(rng, 0.4) * 0.8
    inside += (
        (grains - rng.uniform(-0.3, 1)).clip(0, 2)
        * golden
        * log_uniform(rng, 0.03, 0.18)
        * strength
    )
    density = body * inside + stippling(canvas, stain, rng) * strength * (1 - 0.8 * body)

    if rng.random() < 0.15:
        dot = rng.uniform(0.06, 0.12)
        merozoites = [
            canvas.dot(point_within(rng, size * 0.9, centre), dot * rng.uniform(0.8, 1.2))
            for _ in range(rng.integers(6, 32))
        ]
        heap = canvas.dot(point_within(rng, size / 2, centre), rng.uniform(0.1, 0.3))
        density += heap * (1 + 0.3 * grains) * golden * rng.uniform(0, 0.5) * strength
        return density + np.max(merozoites, axis=0) * stain.chromatin * 0.4 * strength
    for amount in (
        *rng.uniform(0.08, 0.35, rng.integers(0, 3)),
        *rng.uniform(-0.2, 0, rng.integers(3)),
    ):
        # Bands of chromatin, and the pale clefts and vacuoles beside them.
        path = meander(rng, point_within(rng, 0.8 * size, centre), log_uniform(rng, 0.1, 1.1), 1.2)
        band = canvas.strand(path, log_uniform(rng, 0.04, 0.16)) * (1 + 0.3 * mottle)
        density += band * stain.chromatin * np.float32(amount * strength)
    return density


def crescent(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A P. falciparum gametocyte: a bent sausage, with its chromatin and pigment in the middle."""
    along_x, along_y = point_at(rng, 1)
    along, across = canvas.x * along_x + canvas.y * along_y, canvas.y * along_x - canvas.x * along_y
    length, width = rng.uniform(1.05, 1.55), rng.uniform(0.27, 0.48)
    across = across + rng.uniform(0, 0.4) * (along**2 - length**2 / 4)
    taper = (1 - np.abs(along / length) ** rng.uniform(2, 5)).clip(0) ** 0.5
    body = canvas.edge(width * taper - np.abs(across) - 0.05, 0.1)
    middle = np.exp(-((along / rng.uniform(0.3, 0.7)) ** 2))[..., None]
    pink = rng.uniform(0, 0.7)
    colour = (pink * stain.chromatin + (1 - pink) * stain.cytoplasm) * rng.uniform(0.3, 0.8)
    nucleus = stain.chromatin * rng.uniform(0, 0.4) + pigment(canvas, stain, rng) * 2
    return body * (colour * (1 + 0.12 * canvas.clouds(rng, 0.4)) + middle * nucleus)


def pigment(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """Coarse, dark grains."""
    grains = (canvas.texture(rng, rng.uniform(0.07, 0.14)) - rng.uniform(0, 0.9)).clip(0, 1.5)
    return grains * stain.pigment * rng.uniform(0.1, 0.4)


def stippling(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """Schüffner's dots, too fine to tell apart, which turn the cell a grainy pink."""
    dots = canvas.clouds(rng, rng.uniform(0.1, 0.3), 1.1) * rng.uniform(0.04, 0.09)
    return (dots + rng.uniform(0, 0.25)) * stain.chromatin
