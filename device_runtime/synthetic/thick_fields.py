"""Draw a field of a thick film, and say where its parasites and white cells are."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from device_runtime.array_types import Array
from device_runtime.synthetic import distractors, parasites
from device_runtime.synthetic.canvas import Canvas, Stain

Brush = Callable[[Canvas, Stain, np.random.Generator], Array]
_REACH = 2.5  # Of a drawing, in its own radii.
_LAMP = np.array((236, 226, 230), np.float32)


@dataclass(frozen=True)
class DrawnThickField:
    """RGB `pixels`, and boxes (n, 4) as x, y, width, height."""

    pixels: Array
    parasites: Array
    white_cells: Array


def draw_thick_field(
    seed: int,
    size: tuple[int, int] = (640, 480),
    parasites: int = 6,
    white_cells: int = 8,
    diameter: float = 32,
    stain: Stain | None = None,
) -> DrawnThickField:
    """A field of `size` (width, height), whose white cells are about `diameter` across."""
    rng, stain = np.random.default_rng(seed), stain or Stain.giemsa()
    x, y = (np.arange(side, dtype=np.float32) / np.float32(diameter) for side in size)
    clouds = Canvas(x[None], y[:, None], 1 / diameter).clouds(rng, 4, 0.55)
    density = (0.3 + 0.07 * clouds).clip(0) * stain.haemoglobin
    area = size[0] * size[1] / diameter**2
    taken = np.empty((0, 3))
    boxes = []
    for brush, count, radius, room in (
        (_white_cell, white_cells, 0.33, 0.75),
        (_ring, parasites, 0.5, 0.3),
        (_platelets, rng.poisson(0.06 * area), 0.4, 0.3),
        (_dirt, rng.poisson(0.05 * area), 0.3, 0.2),
    ):
        drawn = []
        for _ in range(count):
            places = rng.uniform(0.6 * diameter, np.subtract(size, 0.6 * diameter), (20, 2))
            gaps = np.linalg.norm(places[:, None] - taken[:, :2], axis=2) - taken[:, 2]
            place = places[gaps.min(axis=1, initial=room * diameter).argmax()]
            taken = np.vstack([taken, (*place, room * diameter)])
            patch, box = draw_object(brush, stain, rng, radius * diameter)
            corner = np.rint(place - box[:2] - box[2:] / 2).astype(int)
            add_patch(density, patch, corner)
            drawn.append(box + np.append(corner, (0, 0)))
        boxes.append(np.rint(drawn).astype(int).reshape(-1, 4))
    light: Array = cv2.GaussianBlur(np.exp(-density) * _LAMP, (0, 0), max(0.3, 0.02 * diameter))
    light += rng.standard_normal(light.shape, np.float32) * 1.2
    return DrawnThickField(light.clip(0, 255).astype(np.uint8), boxes[1], boxes[0])


def draw_object(
    brush: Brush, stain: Stain, rng: np.random.Generator, radius: float
) -> tuple[Array, Array]:
    """Its density in a square of its own, and the box of what is stained there."""
    side = 2 * int(_REACH * radius)
    axis = (np.arange(side, dtype=np.float32) + 0.5 - side / 2) / np.float32(radius)
    patch = brush(Canvas(axis[None], axis[:, None], 1 / radius), stain, rng).astype(np.float32)
    stained = patch[..., 1] >= 0.12 * patch[..., 1].max()
    return patch, np.array(cv2.boundingRect(stained.astype(np.uint8)), float)


def add_patch(density: Array, patch: Array, corner: Array) -> None:
    """Add whatever part of `patch` is in the picture, with its first pixel at `corner` (x, y)."""
    left, top = np.maximum(corner, 0)
    right, bottom = np.minimum(corner + patch.shape[1::-1], density.shape[1::-1])
    if right > left and bottom > top:
        part = patch[top - corner[1] : bottom - corner[1], left - corner[0] : right - corner[0]]
        density[top:bottom, left:right] += part


def _white_cell(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    return distractors.white_cell(canvas, stain, rng) * 1.6


def _ring(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    return parasites.ring(canvas, stain, rng).clip(0) * 0.9


def _platelets(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    return distractors.platelets(canvas, stain, rng) * 0.5


def _dirt(canvas: Canvas, stain: Stain, rng: np.random.Generator) -> Array:
    return distractors.dirt(canvas, stain, rng) * 0.5
