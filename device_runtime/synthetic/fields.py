"""Draw a whole field of a thin smear, and say where its cells are."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.imaging.outlines import RAYS, Outlines
from device_runtime.synthetic import distractors, parasites
from device_runtime.synthetic.canvas import ANGLES, Canvas, Stain, ellipse, point_within, wobble


@dataclass(frozen=True)
class Look:
    """How a slide was made and photographed. The defaults give a good, Giemsa-stained film."""

    diameter: float = 56  # Of a red cell, in pixels.
    coverage: float = 0.36
    spacing: float = 1.02  # Least distance between centres, in diameters. Below 1, cells touch.
    pressed: bool = False  # Whether touching cells flatten each other instead of overlapping.
    clumping: float = 0
    size_spread: float = 0.05
    distortion: float = 0.1
    pallor: float = 0.4
    stain: Stain = field(default_factory=Stain.giemsa)
    lamp: tuple[float, float, float] = (232, 226, 228)
    blur: float = 0.012  # Gaussian deviation, in diameters.
    noise: float = 1.5
    white_cells: float = 0.003  # This and the next two are per red cell.
    platelets: float = 0.04
    dirt: float = 0
    older_stages: float = 0  # The share of parasites that are past the ring stage.


@dataclass(frozen=True)
class DrawnField:
    """RGB `pixels`, every red cell's outline, and which of the cells are `parasitized`."""

    pixels: Array
    outlines: Outlines
    parasitized: Array


def draw_field(
    seed: int,
    size: tuple[int, int] = (1024, 768),
    parasitaemia: float = 0,
    look: Look | None = None,
) -> DrawnField:
    """Draw a field of `size` (width, height), with the share `parasitaemia` of cells infected."""
    look = look or Look()
    rng = np.random.default_rng(seed)
    radius = look.diameter / 2
    count = int(look.coverage * size[0] * size[1] / (np.pi * radius**2))
    density = np.zeros((size[1], size[0], 3), np.float32)

    whites = rng.uniform((0, 0), size, (rng.poisson(look.white_cells * count), 2))
    centres = _scatter(rng, size, count, look, whites)
    wholly_inside = (np.abs(centres - np.divide(size, 2)) < np.divide(size, 2) - radius).all(axis=1)
    infected = rng.permutation(np.flatnonzero(wholly_inside))[: round(parasitaemia * len(centres))]
    parasitized = np.isin(np.arange(len(centres)), infected)
    older = parasitized & (rng.random(len(centres)) < look.older_stages)
    radii = np.array([_cell_radii(rng, look, enlarged) for enlarged in older]).reshape(-1, 64)
    if look.pressed and len(centres) > 1:
        radii = _press(centres / radius, radii, gap=rng.uniform(0, 0.07))

    stacking = rng.uniform(0.3, 1)  # Overlapping cells darken each other less than fully.
    for centre, shape, has_parasite, is_older in zip(
        centres, radii, parasitized, older, strict=True
    ):
        for patch, canvas in _patch(
            density, centre, radius * shape.mean(), shape.max() / shape.mean()
        ):
            cell = _red_cell(canvas, rng, look, shape / shape.mean(), has_parasite, is_older)
            patch += cell - (1 - stacking) * np.minimum(patch, cell)
    for draw, places in (
        (distractors.white_cell, whites),
        (
            distractors.platelets,
            rng.uniform((0, 0), size, (rng.poisson(look.platelets * count), 2)),
        ),
        (distractors.dirt, rng.uniform((0, 0), size, (rng.poisson(look.dirt * count), 2))),
    ):
        for place in places:
            beside_cells = not len(centres) or np.hypot(*(centres - place).T).min() > 1.3 * radius
            if beside_cells or look.dirt or draw is distractors.white_cell:
                for patch, canvas in _patch(density, place, radius, 2.6):
                    patch += draw(canvas, look.stain, rng)

    light: Array = np.exp(-density) * np.array(look.lamp, np.float32)
    light = cv2.GaussianBlur(light, (0, 0), max(0.3, look.blur * look.diameter))
    light = light + rng.standard_normal(light.shape, np.float32) * look.noise
    outlines = Outlines(centres, radii[:, :: len(ANGLES) // RAYS] * radius)
    return DrawnField(light.clip(0, 255).astype(np.uint8), outlines, parasitized)


def _scatter(
    rng: np.random.Generator, size: tuple[int, int], count: int, look: Look, whites: Array
) -> Array:
    """Up to `count` centres at least `look.spacing` apart. Some lie just outside the picture."""
    margin = 0.4 * look.diameter
    places = rng.uniform(-margin, np.add(size, margin), (count * 30, 2))
    for white in whites:
        places = places[np.hypot(*(places - white).T) > 1.15 * look.diameter]
    waves = rng.normal(0, 0.6 / look.diameter, (2, 4))
    crowd = np.cos(places @ waves + rng.uniform(0, 7, 4)).sum(axis=1)
    places = places[np.argsort(look.clumping * crowd + rng.normal(size=len(places)))]
    centres: list[Array] = []
    while len(places) and len(centres) < count:
        centres.append(places[0])
        places = places[
            ((places - places[0]) ** 2).sum(axis=1) > (look.spacing * look.diameter) ** 2
        ]
    return np.array(centres).reshape(-1, 2)


def _cell_radii(rng: np.random.Generator, look: Look, enlarged: bool) -> Array:
    elongation = min(4, 1 + rng.exponential(look.distortion))
    radii = ellipse(rng, elongation) * wobble(rng, 0.012 + 0.05 * min(look.distortion, 0.7))
    if rng.random() < look.distortion * 0.2:  # A teardrop.
        radii *= 1 + rng.uniform(0.2, 0.6) * np.exp(12 * (np.cos(ANGLES - rng.uniform(0, 7)) - 1))
    if rng.random() < look.distortion * 0.2 + 0.15 * enlarged:  # Crenation.
        radii *= 1 + 0.06 * np.cos(rng.integers(8, 15) * ANGLES + rng.normal(0, 0.5, len(ANGLES)))
    size = rng.uniform(0.95, 1.55) if enlarged else np.exp(rng.normal(0, look.size_spread))
    return radii * size


def _press(centres: Array, radii: Array, gap: float) -> Array:
    """Cut each cell at the lines that divide it from its nearest neighbours."""
    offsets = centres[None] - centres[:, None]
    nearest = np.argsort((offsets**2).sum(axis=2), axis=1)[:, 1:7]
    offsets = np.take_along_axis(offsets, nearest[..., None], axis=1)
    distance = np.hypot(offsets[..., 0], offsets[..., 1])
    size = radii.mean(axis=1)
    limit = distance * size[:, None] / (size[:, None] + size[nearest]) - gap
    facing = np.cos(ANGLES - np.arctan2(offsets[..., 1], offsets[..., 0])[..., None])
    cut = np.minimum(radii, (limit[..., None] / facing.clip(1e-3)).min(axis=1))
    return np.mean([np.roll(cut, shift, axis=1) for shift in range(-2, 3)], axis=0)


def _patch(
    density: Array, centre: Array, radius: float, reach: float
) -> Iterator[tuple[Array, Canvas]]:
    """The view of `density` within `reach` radii of `centre`, if any of it is in the picture."""
    limits = density.shape[1::-1]
    left, top = np.clip(centre - radius * reach - 2, 0, limits).astype(int)
    right, bottom = np.clip(centre + radius * reach + 3, 0, limits).astype(int)
    if right > left and bottom > top:
        x = ((np.arange(left, right) + 0.5 - centre[0]) / radius).astype(np.float32)
        y = ((np.arange(top, bottom) + 0.5 - centre[1]) / radius).astype(np.float32)
        yield density[top:bottom, left:right], Canvas(x[None, :], y[:, None], float(1 / radius))


def _red_cell(
    canvas: Canvas, rng: np.random.Generator, look: Look, radii: Array, infected: bool, older: bool
) -> Array:
    distance, rim = canvas.polar(radii)
    outward = (distance / rim)[..., None]
    pale, _ = canvas.polar(radii, point_within(rng, 0.18))
    hollow = np.exp(-((pale / rim / rng.uniform(0.35, 0.7)) ** rng.uniform(2, 5)))[..., None]
    if rng.random() < look.distortion * 0.3:  # A target cell.
        hollow *= 1 - np.exp(-((outward / 0.28) ** 2))
    thickness = 1 - min(0.95, look.pallor * rng.uniform(0.3, 1.3)) * hollow
    thickness *= (1 - 0.25 * outward**8).clip(0) * (1 + 0.025 * canvas.texture(rng, 0.4))
    density = thickness * look.stain.haemoglobin * rng.uniform(0.85, 1.15)
    if older:
        density *= 1 - rng.uniform(0, 0.75) * np.exp(-((outward / rng.uniform(0.7, 1.4)) ** 4))
        stage = parasites.older_stage if rng.random() < 0.5 else parasites.mature
        density += stage(canvas, look.stain, rng) * rng.uniform(0.6, 1.5)
    elif infected:
        density += parasites.ring(canvas, look.stain, rng)
    return density.clip(0) * canvas.edge(rim - distance)
