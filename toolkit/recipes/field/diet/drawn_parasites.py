"""Stages that the real data holds few of, as optical density. Sizes are in cell radii."""

import numpy as np

from device_runtime.array_types import Array
from device_runtime.synthetic.canvas import (
    ANGLES,
    Canvas,
    Stain,
    ellipse,
    log_uniform,
    meander,
    point_at,
    point_within,
    wobble,
)
from device_runtime.synthetic.parasites import pigment, stippling


def _broken_loop(
    canvas: Canvas, rng: np.random.Generator, outwards: Array, width: float, whole: float
) -> Array:
    """Coverage of a line where `outwards` is zero. The less `whole`, the more of it is missing."""
    unevenness = 0.6 * canvas.texture(rng, rng.uniform(0.2, 0.4))
    return canvas.edge(width - np.abs(outwards), 0.08) * (whole + unevenness).clip(0, 1.6)


def plump_ring(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """An older ring, as a good lens shows it: thick, broken arcs, and a dot or a bar or two."""
    size = rng.uniform(0.18, 0.38)
    radii = size * wobble(rng, 0.13) * ellipse(rng, rng.uniform(1, 1.9))
    distance, rim = canvas.polar(radii)
    loop = _broken_loop(canvas, rng, distance - rim, rng.uniform(0.03, 0.075), rng.uniform(0.5, 1))
    density = loop * stain.cytoplasm * rng.uniform(0.25, 0.7)
    inside = canvas.edge(0.8 * rim - distance, 0.12)
    density -= inside * stain.haemoglobin * rng.uniform(0, 0.5)
    chromatin = stain.chromatin + (stain.cytoplasm - stain.chromatin) * rng.uniform(0, 0.8)
    for _ in range(1 if rng.random() < 0.6 else 2):
        dot = rng.uniform(0.055, 0.11) * ellipse(rng, log_uniform(rng, 1, 2.5))
        place = point_at(rng, size * rng.uniform(0.6, 1))
        density += canvas.shape(dot, place, 0.08) * chromatin * rng.uniform(0.5, 1.1)
    return density


def bare_ring(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """After a short or acid stain: a dense dot or arc of chromatin, and hardly any cytoplasm."""
    size = rng.uniform(0.13, 0.34)
    distance, rim = canvas.polar(size * wobble(rng, 0.1) * ellipse(rng, rng.uniform(1, 1.5)))
    loop = _broken_loop(canvas, rng, distance - rim, rng.uniform(0.02, 0.05), rng.uniform(0.4, 1))
    density = loop * stain.cytoplasm * log_uniform(rng, 0.02, 0.25)
    density -= canvas.edge(0.9 * rim - distance, 0.15) * stain.haemoglobin * rng.uniform(0.1, 0.6)
    nuclei = []
    for _ in range(1 if rng.random() < 0.75 else 2):
        if rng.random() < 0.75:
            dot = rng.uniform(0.08, 0.17) * ellipse(rng, log_uniform(rng, 1, 1.8))
            nuclei.append(canvas.shape(dot, point_at(rng, size * rng.uniform(0.7, 1.1)), 0.1))
        else:
            arc = np.exp(1j * (rng.uniform(0, 7) + np.linspace(0, rng.uniform(0.8, 2.4), 4)))
            path = 0.9 * size * np.column_stack([arc.real, arc.imag])
            nuclei.append(canvas.strand(path, rng.uniform(0.055, 0.1)))
    return density + np.max(nuclei, axis=0) * stain.chromatin * log_uniform(rng, 0.5, 1.6)


def open_ring(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A young P. vivax or P. ovale: a wide, faint loop, with its chromatin drawn out along it."""
    size = rng.uniform(0.2, 0.5)
    centre = point_within(rng, 0.85 - size)
    radii = size * wobble(rng, 0.12) * ellipse(rng, rng.uniform(1, 1.6))
    distance, rim = canvas.polar(radii, centre)
    loop = _broken_loop(canvas, rng, distance - rim, rng.uniform(0.02, 0.055), 0.8)
    density = loop * stain.cytoplasm * rng.uniform(0.08, 0.3)
    density -= canvas.edge(rim - distance, 0.15) * stain.haemoglobin * rng.uniform(0, 0.7)
    if rng.random() < 0.6:
        on_loop = (rng.integers(len(ANGLES)) + np.arange(4) * rng.integers(2, 6)) % len(ANGLES)
        path = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])[on_loop] * radii[on_loop, None]
        chromatin = canvas.strand(centre + 0.85 * path, rng.uniform(0.04, 0.08))
    else:
        chromatin = canvas.dot(point_at(rng, 0.8 * size, centre), rng.uniform(0.09, 0.17))
    return density + chromatin * stain.chromatin * rng.uniform(0.35, 0.85)


def amoeboid(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A growing P. vivax: a chromatin dot, with faint, wandering strands of cytoplasm."""
    density = stippling(canvas, stain, rng) * rng.uniform(0, 0.6)
    for _ in range(1 if rng.random() < 0.8 else 2):
        dot = point_within(rng, 0.7)
        strands = [
            canvas.strand(
                meander(rng, dot, rng.uniform(0.4, 1.3), rng.uniform(1.5, 5)),
                rng.uniform(0.025, 0.06),
            )
            for _ in range(rng.integers(1, 3))
        ]
        uneven = (1 + 0.5 * canvas.texture(rng, 0.2)).clip(0)
        density += np.max(strands, axis=0) * uneven * stain.cytoplasm * rng.uniform(0.06, 0.25)
        size = rng.uniform(0.065, 0.12)
        vacuole = canvas.dot(point_at(rng, 1.8 * size, dot), rng.uniform(0.1, 0.22))
        density -= vacuole * stain.chromatin * rng.uniform(0, 0.3)
        chromatin = canvas.shape(size * ellipse(rng, rng.uniform(1, 2.2)), dot, 0.08)
        density += chromatin * stain.chromatin * rng.uniform(0.25, 0.8)
    return density


def half_grown(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A ring that has filled in. Its blue body, red nucleus and brown pigment lie side by side."""
    size = rng.uniform(0.24, 0.55)
    centre = point_within(rng, 0.95 - size)
    radii = size * wobble(rng, 0.12) * ellipse(rng, rng.uniform(1, 1.8))
    mottle = (1 + canvas.clouds(rng, 0.4) * rng.uniform(0.1, 0.35)).clip(0)
    density = canvas.shape(radii, centre, rng.uniform(0.06, 0.2)) * mottle * stain.cytoplasm
    density *= log_uniform(rng, 0.25, 0.9)
    if rng.random() < 0.6:
        vacuole = size * rng.uniform(0.25, 0.55) * wobble(rng, 0.15)
        density *= 1 - canvas.shape(vacuole, point_within(rng, 0.6 * size, centre), 0.12)
    for _ in range(1 if rng.random() < 0.75 else 2):
        nucleus = rng.uniform(0.07, 0.16) * ellipse(rng, log_uniform(rng, 1, 2.5))
        place = point_at(rng, size * rng.uniform(0.4, 0.95), centre)
        density += canvas.shape(nucleus, place, 0.1) * stain.chromatin * rng.uniform(0.3, 0.9)
    heap = point_within(rng, 0.6 * size, centre)
    for _ in range(rng.integers(1, 7)):
        grain = canvas.dot(point_within(rng, 0.4 * size, heap), log_uniform(rng, 0.04, 0.12))
        density += grain * stain.pigment * rng.uniform(0.15, 0.7)
    if rng.random() < 0.4:  # Maurer's clefts.
        density += _coarse_dots(canvas, rng, 1.3, 2) * stain.chromatin * rng.uniform(0.1, 0.4)
    return density


def condensed(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A grown P. falciparum: a small, dense body with all its pigment in one lump."""
    size = log_uniform(rng, 0.22, 0.65)
    centre = point_within(rng, 0.95 - size)
    radii = size * wobble(rng, 0.1) * ellipse(rng, rng.uniform(1, 1.6))
    mottle = (1 + canvas.texture(rng, rng.uniform(0.12, 0.35)) * rng.uniform(0.05, 0.4)).clip(0.1)
    colour = stain.cytoplasm + (stain.chromatin - stain.cytoplasm) * rng.uniform(0, 0.6)
    body = canvas.shape(radii, centre, 0.1) * mottle * colour * log_uniform(rng, 0.5, 2.2)
    lump = size * rng.uniform(0.25, 0.5) * wobble(rng, 0.2)
    cover = canvas.shape(lump, point_within(rng, 0.8 * size, centre), 0.1)
    return body * (1 - 0.4 * cover) + cover * stain.pigment * rng.uniform(0.6, 2)


def coarsely_stippled(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """P. ovale, or P. vivax after a long stain: a compact parasite among dots that stand apart."""
    size = rng.uniform(0.3, 0.8)
    centre = point_within(rng, 1 - size)
    body = canvas.shape(size * wobble(rng, 0.16), centre, rng.uniform(0.08, 0.25))
    mottle = (1 + canvas.texture(rng, rng.uniform(0.12, 0.35)) * rng.uniform(0.15, 0.6)).clip(0)
    inside = mottle * stain.cytoplasm * log_uniform(rng, 0.12, 0.7)
    inside += pigment(canvas, stain, rng) * rng.uniform(0, 1.3)
    for _ in range(1 if rng.random() < 0.7 else rng.integers(2, 12)):
        nucleus = log_uniform(rng, 0.08, 0.22) * wobble(rng, 0.15)
        place = point_within(rng, 0.8 * size, centre)
        inside += canvas.shape(nucleus, place, 0.1) * stain.chromatin * rng.uniform(0.25, 0.8)
    dots = _coarse_dots(canvas, rng, -0.3, 0.9) * (1 - body * rng.uniform(0, 1))
    return body * inside + dots * stain.chromatin * log_uniform(rng, 0.1, 0.5)


def _coarse_dots(canvas: Canvas, rng: np.random.Generator, least: float, most: float) -> Array:
    """Over the whole cell, where noise exceeds a level between those two."""
    dots = (canvas.texture(rng, rng.uniform(0.06, 0.12)) - rng.uniform(least, most)).clip(0, 1.2)
    return dots * canvas.shape(np.full(len(ANGLES), 0.95), soft=0.1)


def segmenter(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A ripe schizont: packed merozoites, as dense as a nucleus, round one lump of pigment."""
    size, dot = rng.uniform(0.5, 0.95), rng.uniform(0.08, 0.14)
    merozoites = [
        canvas.dot(point_within(rng, size - dot), dot * rng.uniform(0.8, 1.2))
        for _ in range(int(rng.uniform(0.35, 0.9) * (size / dot) ** 2))
    ]
    colour = stain.chromatin + (stain.cytoplasm - stain.chromatin) * rng.random()
    density = np.max(merozoites, axis=0) * colour * rng.uniform(0.4, 1.1)
    body = canvas.shape(size * wobble(rng, 0.07), soft=0.15)
    lump = canvas.shape(rng.uniform(0.1, 0.26) * wobble(rng, 0.2), point_within(rng, size / 2), 0.1)
    density += body * stain.cytoplasm * log_uniform(rng, 0.1, 0.9)
    return density * (1 - 0.6 * lump) + lump * stain.pigment * rng.uniform(0.5, 1.6)


def compact(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """P. malariae or P. knowlesi in a cell of normal size: a band, a dense body or a rosette."""
    form, centre = rng.random(), point_within(rng, 0.3)
    if form < 0.4:
        radii = rng.uniform(0.4, 0.62) * ellipse(rng, rng.uniform(2, 4.5)) * wobble(rng, 0.08)
    else:
        radii = rng.uniform(0.28, 0.8) * ellipse(rng, rng.uniform(1, 1.6)) * wobble(rng, 0.1)
    body = canvas.shape(radii, centre, rng.uniform(0.08, 0.25))
    mottle = (1 + canvas.clouds(rng, 0.35) * rng.uniform(0.15, 0.45)).clip(0)
    density = mottle * stain.cytoplasm * rng.uniform(0.15, 0.55) + pigment(canvas, stain, rng)
    if form > 0.75:
        count, reach = rng.integers(6, 13), radii.mean() * 0.7
        for angle in np.arange(count) * 2 * np.pi / count + rng.normal(0, 0.15, count):
            place = (centre[0] + reach * np.cos(angle), centre[1] + reach * np.sin(angle))
            density += canvas.dot(place, rng.uniform(0.09, 0.14)) * stain.chromatin * 0.6
        return body * density + canvas.dot(centre, rng.uniform(0.12, 0.25)) * stain.pigment * 0.6
    path = meander(rng, point_within(rng, radii.min(), centre), log_uniform(rng, 0.05, 0.6), 1)
    chromatin = canvas.strand(path, rng.uniform(0.07, 0.13)) * rng.uniform(0.25, 0.7)
    return body * (density + chromatin * stain.chromatin)


def deeply_stained(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A grown parasite after a long stain: as dense as a nucleus, but with clumps of pigment."""
    purple = rng.uniform(0, 0.7)
    colour = purple * stain.cytoplasm + (1 - purple) * stain.chromatin
    mottle = (1 + canvas.clouds(rng, rng.uniform(0.3, 0.9), 0.7) * rng.uniform(0.15, 0.4)).clip(0.1)
    density = mottle * colour * log_uniform(rng, 0.2, 1.6)
    reach, centre = rng.uniform(0.3, 0.85), point_within(rng, 0.3)
    for _ in range(rng.integers(4, 25)):
        clump = log_uniform(rng, 0.035, 0.11) * ellipse(rng, rng.uniform(1, 2.5))
        grain = canvas.shape(clump, point_within(rng, reach, centre))
        density += grain * stain.pigment * rng.uniform(0.4, 1.3)
    for _ in range(rng.integers(0, 3)):
        nucleus = canvas.shape(
            rng.uniform(0.08, 0.25) * wobble(rng, 0.2), point_within(rng, 0.7), 0.1
        )
        density += nucleus * stain.chromatin * rng.uniform(0.3, 1)
    return density


def distended(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    """A grown P. vivax in a cell that has lost its colour: vacuoles, and a few lumps of pigment."""
    blue = rng.uniform(0.2, 0.9)
    colour = blue * stain.cytoplasm + (1 - blue) * stain.chromatin
    body = canvas.shape(rng.uniform(0.35, 0.8) * wobble(rng, 0.2), point_within(rng, 0.6), 0.3)
    mottle = (1 + canvas.clouds(rng, 0.7) * rng.uniform(0.15, 0.4)).clip(0.1)
    density = mottle * colour * (log_uniform(rng, 0.15, 0.7) + body * log_uniform(rng, 0.1, 1.3))
    for _ in range(rng.integers(0, 3)):
        vacuole = rng.uniform(0.12, 0.4) * wobble(rng, 0.15)
        density *= 1 - canvas.shape(vacuole, point_within(rng, 0.7), 0.12) * rng.uniform(0.5, 0.9)
    for _ in range(rng.integers(3, 14)):
        lump = log_uniform(rng, 0.035, 0.11) * ellipse(rng, rng.uniform(1, 2))
        density += canvas.shape(lump, point_within(rng, 0.85)) * stain.pigment * rng.uniform(0.6, 2)
    nucleus = canvas.shape(rng.uniform(0.07, 0.17) * wobble(rng, 0.15), point_within(rng, 0.7), 0.1)
    return density + nucleus * stain.chromatin * rng.uniform(0.3, 1.2)
